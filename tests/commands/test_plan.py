"""`bughunt plan`: its formats, and the hardening loop."""

import json
import shutil
import subprocess
import sys

import pytest
from project import ROOT

SHOP = {
    "shop/__init__.py": "",
    "shop/orders.py": "RATE = 1\n",
    "migrations/001_init.sql": "CREATE TABLE orders (id serial PRIMARY KEY, note text);",
}
CHECKED = "Run `pytest`; it must pass."
BLOCKED = f"# Plan\n\n## Phase 1: Tax\n\nModify `shop/order.py`. {CHECKED}\n"
WARNED = f"# Plan\n\n## Phase 1: Tax\n\nAlert when the error rate is high. {CHECKED}\n"
FIXABLE = f"""\
# Plan

## Phase 1: Notes

1. Create `shop/notes.py`:

   ```python
   def notes(cur, ids):
       marks = ",".join(["%s"] * len(ids))
       cur.execute("SELECT note FROM orders WHERE id IN (" + marks + ")", ids)
       return cur.fetchall()
   ```

{CHECKED}
"""
INJECTED = f"""\
# Plan

{CHECKED} In `shop/orders.py`:

```diff
+def find_by_note(cur, note):
+    cur.execute(f"SELECT id FROM orders WHERE note = '{{note}}'")
```
"""


@pytest.fixture
def shop(project):
    project.commit(SHOP)
    return project


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def passes(out):
    return json.loads((out / "ledger.json").read_text())["passes"]


def opinion(*severities):
    finding = {"target_phase": "plan.md", "rationale": "It breaks.", "suggested_fix": "Mend it."}
    return json.dumps(
        {"persona": "security", "findings": [finding | {"title": f"A {s}", "severity": s} for s in severities]}
    )


def test_a_folder_is_reported_in_the_reliability_shape_and_nothing_is_written(shop):
    shop.write({"p/plan.md": "# Plan\n\nTax.\n", "p/phase-01-tax.md": BLOCKED, "p/notes.md": "Modify `shop/gone.py`."})
    before = shop.contents()
    done = shop.run("plan", "p", "--format", "reliability")
    assert (done.returncode, done.stderr, shop.contents()) == (1, "", before)
    assert json.loads(done.stdout) == {
        "persona": "reliability",
        "findings": [
            {
                "title": "`shop/order.py` does not exist",
                "severity": "High",
                "target_phase": "phase-01-tax.md",
                "rationale": "Phase 1 relies on `shop/order.py`, which is not in the repository and which no phase creates (phase-01-tax.md:5).",
                "suggested_fix": "Did you mean `shop/orders.py`?",
            }
        ],
    }


@pytest.mark.parametrize("content", [b"", b"# Title\n", b"\0\1\2", b"# Plan\n\n```python\nx = 1\n", b"words"])
def test_an_empty_or_malformed_plan_gives_one_medium_finding(shop, content):
    shop.write({"idea.md": content})
    done = shop.run("plan", "idea.md", "--format", "reliability")
    [finding] = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["severity"], finding["target_phase"]) == (0, "Medium", "plan.md")


def test_a_missing_plan_cannot_be_checked(shop):
    done = shop.run("plan", "gone.md")
    assert (done.returncode, done.stdout) == (2, "")
    assert "gone.md" in done.stderr


def test_the_report_shows_fifteen_findings_and_counts_the_rest(shop):
    shop.write({"plan.md": BLOCKED + "".join(f"\nModify `shop/part{n}.py`.\n" for n in range(17))})
    text = shop.run("plan", "plan.md").stdout
    assert (text.count("[missing-file"), "And 3 more" in text) == (15, True)
    assert "- plan.md:5 — `shop/order.py` does not exist" in text


def test_a_long_plan_committed_with_its_code_draws_no_finding_on_what_has_moved(shop):
    plan = "# Plan\n\n" + "It matters. " * 300 + f"\n\nEdit `shop/orders.py`. Edit `shop/order.py`. {CHECKED}\n"
    shop.commit({"plans/alone.md": plan})
    assert "`shop/order.py` does not exist" in shop.run("plan", "plans/alone.md", "--format", "reliability").stdout
    shop.commit({"plans/with-code.md": plan, "shop/orders.py": "RATE = 2\n"})
    assert json.loads(shop.run("plan", "plans/with-code.md", "--format", "reliability").stdout)["findings"] == []
    assert "seems to have been carried out" in shop.run("plan", "plans/with-code.md").stdout


def test_an_open_finding_is_not_resolved_by_a_longer_plan(shop, out):
    brief = f"# Plan\n\n## Phase 1: Tax\n\nCall the Stripe API. {CHECKED}\n"
    for text in (brief, brief + "\nIt matters." * 300):
        shop.write({"plan.md": text})
        shop.run("plan", "plan.md", "--out", out)
    assert [[each["check"] for each in one["open"]] for one in passes(out)] == [["outside-call-unguarded"]] * 2


def test_windows_text_gives_the_same_findings(shop):
    shop.write({"a/plan.md": FIXABLE, "b/plan.md": b"\xef\xbb\xbf" + FIXABLE.replace("\n", "\r\n").encode()})
    unix, windows = (shop.run("plan", each, "--format", "reliability").stdout for each in "ab")
    assert unix == windows
    assert json.loads(unix)["findings"]


def test_a_blocker_is_mended_in_the_next_version_with_a_test_that_passes(shop, out):
    shop.write({"plan.md": FIXABLE})
    assert shop.run("plan", "plan.md", "--out", out).returncode == 1
    assert shop.run("plan", out / "v2", "--out", out).returncode == 0
    first, second = passes(out)
    assert [each["check"] for each in second["resolved"]] == ["empty-in-list"]
    assert (first["fixed"], second["outcome"], second["version"]) == ([first["open"][0]["id"]], "clean", 2)
    _, code, between, test, _ = (out / "v2/plan.md").read_text().split("```")
    test_path = between.split("`")[1]
    shop.write({"shop/notes.py": code.removeprefix("python\n"), test_path: test.removeprefix("python\n")})
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", test_path], cwd=shop.root).returncode == 0


def test_warnings_fold_in_with_no_bump_and_no_version_is_overwritten(shop, out):
    shop.write({"plan.md": WARNED, "PLAN-TEMPLATE.md": "# Name\n\n## Goal\n\n## Phase N: <name>\n"})
    shop.write({"plan.md": WARNED + "\n## Goal\n\nTax.\n\n> Reviewer: why?\n\n## Review notes\n\nHm.\n"})
    (out / "v1").mkdir(parents=True)
    (out / "v1/plan.md").write_text("mine")
    done = shop.run("plan", "plan.md", "--out", out)
    assert "review of the folded edits found 0" in done.stdout
    assert "## Necessity audit" in done.stdout
    assert [(each["outcome"], each["version"], each["wrote"]) for each in passes(out)] == [("folded", 1, "v1.1")]
    assert (out / "v1/plan.md").read_text() == "mine"
    assert [line for line in (out / "v1.1/plan.md").read_text().split("\n") if line.startswith(("#", ">"))] == [
        "# Plan",
        "## Goal",
        "## Phase 1: Tax",
    ]


def test_a_finding_that_survives_three_passes_stops_the_loop_until_it_is_accepted(shop, out):
    shop.write({"plan.md": BLOCKED})
    reports = [shop.run("plan", "plan.md", "--out", out, "--handoff") for _ in range(3)]
    assert [each["outcome"] for each in passes(out)] == ["blocked", "blocked", "stopped"]
    assert "a person must decide" in reports[2].stdout
    assert not [*out.glob("handoff*"), *out.glob("v4")]
    key = passes(out)[0]["open"][0]["id"]
    assert shop.run("plan", "plan.md", "--out", out, "--accept", key).returncode == 2
    assert shop.run("plan", "plan.md", "--out", out, "--accept", key, "--because", "Made elsewhere").returncode == 0
    assert shop.run("plan", "plan.md", "--out", out).returncode == 0
    assert [each["because"] for each in passes(out)[-1]["accepted"]] == ["Made elsewhere"]


def test_imported_findings_block_or_warn_and_stand_until_their_reviewer_drops_them(shop, out):
    shop.write(
        {
            "plan.md": WARNED,
            "all.json": opinion("BLOCKER", "MAJOR", "MINOR", "NIT"),
            "rest.json": opinion("MAJOR", "NIT"),
        }
    )
    assert shop.run("plan", "plan.md", "--out", out, "--import", "all.json").returncode == 1
    ids = {each["title"]: each["id"] for each in passes(out)[0]["open"]}
    assert shop.run("plan", "plan.md", "--out", out, "--accept", ids["A BLOCKER"], "--because", "x").returncode == 2
    assert shop.run("plan", "plan.md", "--out", out, "--accept", ids["A MAJOR"], "--because", "x").returncode == 1
    assert shop.run("plan", "plan.md", "--out", out, "--import", "rest.json").returncode == 0
    assert [each["title"] for each in passes(out)[-1]["resolved"]] == ["A BLOCKER", "A MINOR"]


@pytest.mark.parametrize("text", ["[", "[]", opinion("GRAVE"), opinion("NIT").replace("plan.md", "gone.md")])
def test_a_bad_import_changes_nothing(shop, out, text):
    shop.write({"plan.md": WARNED, "other.json": text})
    done = shop.run("plan", "plan.md", "--out", out, "--import", "other.json")
    assert (done.returncode, "other.json" in done.stderr, out.exists()) == (2, True, False)


def test_an_acceptance_lapses_when_its_finding_grows_worse(shop, out):
    plan = f"# Plan\n\n## Phase 1: Tax\n\n{CHECKED}\n\n```sql\nALTER TABLE orders ADD COLUMN tax int;\n```\n"
    shop.write({"plan.md": plan})
    shop.run("plan", "plan.md", "--out", out)
    [key] = (each["id"] for each in passes(out)[0]["open"])
    shop.run("plan", "plan.md", "--out", out, "--accept", key, "--because", "It is nullable")
    shop.write({"plan.md": plan + "\n```sql\nALTER TABLE orders DROP COLUMN note;\n```\n"})
    assert shop.run("plan", "plan.md", "--out", out).returncode == 1
    assert [[each["id"] for each in one["open"]] for one in passes(out)] == [[key], [], [key]]


def test_a_loops_folder_in_the_repository_changes_no_finding(shop):
    shop.write({"plan.md": INJECTED})
    before = shop.run("plan", "plan.md", "--format", "reliability").stdout
    shop.run("plan", "plan.md", "--out", "reviews")
    assert shop.run("plan", "plan.md", "--format", "reliability").stdout == before
    assert '"High"' in before


def test_an_unchanged_blocker_stays_one_when_its_rule_would_now_grade_it_lower(shop, out):
    shop.write({"plan.md": INJECTED})
    assert shop.run("plan", "plan.md", "--out", out).returncode == 1
    shop.write({"jobs.json": '{"run": "find_by_note"}'})
    assert shop.run("plan", "plan.md").returncode == 0
    assert shop.run("plan", "plan.md", "--out", out).returncode == 1


@pytest.mark.parametrize(
    ("severity", "verdict", "code"), [("MAJOR", "Accept", 0), ("BLOCKER", "Accept", 1), ("BLOCKER", "Reject", 0)]
)
def test_a_review_row_meets_an_import_before_and_after_the_revision_removes_it(shop, out, severity, verdict, code):
    review = f"\n## Red Team Review\n\n| Finding | Disposition |\n|---|---|\n| A {severity} | {verdict} |\n"
    shop.write({"plan.md": WARNED + review, "other.json": opinion(severity)})
    assert shop.run("plan", "plan.md", "--import", "other.json").returncode == code
    shop.run("plan", "plan.md", "--out", out)
    assert shop.run("plan", out / "v1", "--out", out, "--import", "other.json").returncode == code


def test_an_imported_finding_keeps_the_reliability_shape(shop, out):
    wordy = opinion("MAJOR").replace("It breaks.", "It breaks. " * 5).replace("Mend it.", "Mend `a. B`. " * 3)
    shop.write({"plan.md": WARNED, "tax.md": WARNED, "other.json": wordy})
    shop.run("plan", "plan.md", "--out", out, "--import", "other.json")
    finding = json.loads(shop.run("plan", "tax.md", "--out", out, "--format", "reliability").stdout)["findings"][0]
    assert (finding["target_phase"], finding["suggested_fix"]) == ("tax.md", "Mend `a. B`. Mend `a. B`.")
    assert finding["rationale"] == "It breaks. It breaks. It breaks (tax.md:1)."


def test_the_next_command_names_a_file_that_a_folder_would_not_bring_in(shop, out):
    shop.write({"plan.txt": BLOCKED})
    assert f"bughunt plan {out / 'v2/plan.txt'} --out" in shop.run("plan", "plan.txt", "--out", out).stdout


def test_the_report_names_the_files_of_a_folder_that_were_not_read(shop):
    shop.write({"p/plan.md": WARNED, "p/02-tax.md": BLOCKED})
    assert "Not checked: `02-tax.md`." in shop.run("plan", "p").stdout


@pytest.mark.parametrize("arguments", [("",), ("plan.md", "--out", "")])
def test_an_empty_path_cannot_be_checked(shop, arguments):
    shop.write({"plan.md": WARNED})
    assert shop.run("plan", *arguments).returncode == 2


def test_a_stopped_pass_names_the_brief_that_it_writes(shop, out):
    shop.write({"plan.md": WARNED})
    for _ in range(2):
        shop.run("plan", "plan.md", "--out", out)
    report = shop.run("plan", "plan.md", "--out", out, "--handoff").stdout
    assert "a person must decide" in report
    assert "handoff-v1.md" in report


@pytest.mark.parametrize(("entry", "is_kept"), [("v2: mended after review", False), ("Added refunds", True)])
def test_the_handoff_drops_the_plans_own_changelog_alone(shop, out, entry, is_kept):
    shop.write({"plan.md": f"{WARNED}\n## Changelog\n\n- {entry}\n"})
    shop.run("plan", "plan.md", "--out", out, "--handoff")
    assert (entry in (out / "handoff-v1.md").read_text()) == is_kept


def test_the_handoff_has_gates_and_flags_and_no_history(shop, out):
    review = "## Red Team Review\n\n| Finding | Disposition |\n|---|---|\n| No rollback | Accepted |\n"
    shop.write({"plan.md": f"{WARNED}\n## Phase 2: Tidy\n\nDrop the `note` column. {CHECKED}\n\n{review}"})
    assert shop.run("plan", "plan.md", "--out", out, "--handoff").returncode == 0
    brief = (out / "handoff-v1.md").read_text()
    marks = [
        "## Rules",
        "## Phase 1",
        "STOP gate after phase 1",
        "## Phase 2",
        "**IRREVERSIBLE**",
        "STOP gate after phase 2",
    ]
    assert sorted(marks, key=brief.index) == marks
    assert "Red Team" not in brief
    assert shop.run("plan", out / "v1", "--out", out).returncode == 0  # The ledger keeps the decision.


def test_a_ledger_of_version_1_is_continued_with_nothing_lost(shop, out):
    out.mkdir()
    shutil.copy(ROOT / "tests/frozen/ledger-v1.json", out / "ledger.json")
    stored = passes(out)
    shop.write({"plan.md": BLOCKED})
    assert shop.run("plan", "plan.md", "--out", out).returncode == 0
    *kept, added = passes(out)
    assert kept == stored
    assert (added["number"], added["version"], added["accepted"]) == (3, 2, stored[-1]["accepted"])
    assert [each["title"] for each in added["open"]] == ["A NIT"]


@pytest.mark.parametrize("text", ["", "{}", '{"version": 2, "passes": []}', '{"version": 1, "passes": [{}]}'])
def test_a_ledger_that_cannot_be_read_is_left_alone(shop, out, text):
    out.mkdir()
    (out / "ledger.json").write_text(text)
    shop.write({"plan.md": BLOCKED})
    assert shop.run("plan", "plan.md", "--out", out).returncode == 2
    assert {each.name: each.read_text() for each in out.iterdir()} == {"ledger.json": text}


def test_diff_loads_nothing_of_it(shop):
    loaded = shop.run("diff", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "bughunt.engine" in loaded
    assert "planning" not in loaded
    assert "markdown_it" not in loaded
