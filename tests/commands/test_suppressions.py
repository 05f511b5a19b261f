import pytest
from sources import FINE, PAGING, paged

MARK = f"bughunt: ignore[{PAGING}] a debug page"
QUERY = "SELECT id FROM orders LIMIT 20 OFFSET"
SILENCED = paged(comment=f"  # {MARK}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", SILENCED),
        ("a.py", paged().replace("\n", f"\n    # {MARK}\n", 1)),
        ("a.py", paged(comment=f"  # noqa; BugHunt: Ignore[other, {PAGING.upper()}] a debug page")),
        (
            "a.py",
            f'def page(db, n):\n    return db.execute(\n        f"""\n        {QUERY} {{int(n)}}\n        """,\n    )  # {MARK}\n',
        ),
        ("a.ts", f"export function page(db, n) {{\n  // {MARK}\n  return db.query('{QUERY} $1', [n]);\n}}\n"),
        ("a.js", f"export const page = (db, n) => db.query('{QUERY} $1', [n]); /* {MARK} */\n"),
        ("a.sql", f"-- {MARK}\nSELECT id FROM orders\nWHERE paid_at = NULL;\n".replace(PAGING, "null-comparison")),
    ],
)
def test_a_comment_silences_its_statement_and_is_counted_and_listed(project, name, text):
    project.write({name: text})
    report = project.report("diff", "--rule", PAGING, "--rule", "null-comparison")
    assert (report["findings"], report["suppressed"]) == ([], 1)
    assert [(each["path"], each["reason"]) for each in report["suppressions_added"]] == [(name, "a debug page")]


@pytest.mark.parametrize(
    "text",
    [
        paged(comment="  # bughunt: ignore[other] no"),
        f"# {MARK}\n\n" + paged(),
        paged().replace(":\n", f":\n    x = 1  # {MARK}\n"),
    ],
)
def test_a_comment_for_another_rule_or_statement_silences_nothing(project, text):
    project.write({"a.py": text})
    assert len(project.found("diff")) == 1


def test_removing_a_suppression_brings_its_finding_in(project):
    project.commit({"a.py": SILENCED})
    project.write({"a.py": paged()})
    assert project.found("diff") == [(PAGING, "a.py", 2)]


def test_only_the_suppressions_that_the_change_adds_are_listed(project):
    project.commit({"a.py": SILENCED})
    project.write({"a.py": None, "b.py": paged("users", comment=f"  # {MARK}") + FINE + SILENCED})
    shown = project.run("diff").stdout
    assert f"SUPPRESSIONS ADDED\n  b.py:2 — ignore[{PAGING}]: a debug page\n\n" in shown
    assert "2 suppressed." in shown


def test_an_old_comment_put_in_front_of_a_new_bug_is_listed(project):
    project.commit({"a.py": SILENCED})
    project.write({"a.py": paged("users", comment=f"  # {MARK}")})
    assert [each["line"] for each in project.report("diff")["suppressions_added"]] == [2]
