"""A shape that is a fault in a short example needs more evidence in a grown project."""

import pytest
from sql_claims import SCHEMA

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

GROWN = {f"shop/part_{n}.py": "" for n in range(20)}
CALLER = {"shop/views.py": "from .store import run\n\n\ndef view(cur, row):\n    return run(cur, row.load())\n"}
JOINED = "FROM users u LEFT JOIN orders o ON o.user_id = u.id"
BADGES = "CREATE TABLE badges (id int PRIMARY KEY, user_id int REFERENCES users (id));"


def sent(*statements):
    return "\n    ".join(f'cur.execute(f"{each}")' for each in statements)


def rating(rule, body, others):
    source = f"from . import part_1\n\n\ndef run(cur, value):\n    {body}\n"
    change = Change(None, Snapshot.of_texts({"schema.sql": SCHEMA + BADGES, "shop/store.py": source, **others}))
    outcome = Hunt(change, [each for each in built_in_rules() if each.name == rule]).run()
    assert not outcome.crashes
    return {"low" if each.severity.label == "low" else "firm" for each in outcome.findings}


# fmt: off
CASES = [
    ("left-join-undone", sent(f"SELECT u.id {JOINED} WHERE o.state = 'paid'"), {"low"}),
    ("left-join-undone", sent(f"SELECT u.id, count(o.id) {JOINED} WHERE o.state = 'paid' GROUP BY u.id"), {"firm"}),
    ("nulls-sort-first", sent("SELECT id FROM users ORDER BY score DESC LIMIT 1"), {"low"}),
    ("nulls-sort-first", sent("SELECT id FROM users ORDER BY score DESC LIMIT 1", "SELECT id FROM users ORDER BY score DESC NULLS LAST"), {"firm"}),
    ("join-fan-out", sent("SELECT sum(u.score) FROM users u JOIN orders o ON o.state = u.name"), {"low"}),
    ("join-fan-out", sent("SELECT sum(u.score) FROM users u JOIN orders o ON o.user_id = u.id AND o.state = 'open'"), {"low"}),
    ("join-fan-out", sent("SELECT sum(u.score) FROM users u JOIN orders o ON o.user_id = u.id"), {"firm"}),
    ("join-fan-out", sent("SELECT avg(u.score) FROM users u JOIN orders o ON o.user_id = u.id"), {"low"}),
    ("join-fan-out", sent("SELECT sum(u.score) FROM users u JOIN badges b ON b.user_id = u.id"), {"low"}),
    ("rejected-sql", sent("SELECT i.indisprimary, count(*) FROM pg_index i GROUP BY i.indexrelid"), set()),
    ("sql-injection", sent("SELECT id FROM users WHERE name = '{value}'"), {"low"}),
    ("empty-in-list", sent("SELECT id FROM users WHERE id IN ({','.join(value)})"), {"low"}),
    ("and-or-precedence", sent("SELECT id FROM orders WHERE user_id = 1 AND (state = 'a' OR state = 'b' AND total > 5)"), {"low"}),
    ("and-or-precedence", sent("SELECT id FROM orders WHERE user_id = 1 AND state = 'a' OR state = 'b'"), {"firm"}),
    ("null-in-aggregate", sent(f"SELECT array_agg(o.id) {JOINED} GROUP BY u.id"), {"low"}),
    ("unstable-rank", sent("SELECT row_number() OVER (ORDER BY total) FROM orders"), {"low"}),
    ("empty-in-list", "ids = [each for each in value if each]\n    " + sent("SELECT id FROM users WHERE id IN ({','.join(ids)})"), {"low"}),
    ("empty-not-in-write", "cur.execute('DELETE FROM items WHERE id <> ALL(%s)', (value,))", {"low"}),
    ("parameter-mismatch", "cur.execute(\"UPDATE users SET name = '%s' WHERE id = 1\", (value,))", set()),
    ("unselected-field", sent("SELECT team_id FROM users") + "\n    return [row['teamId'] for row in cur.fetchall()]", set()),
    ("unselected-field", sent("SELECT team_id FROM users") + "\n    return [row['name'] for row in cur.fetchall()]", {"low"}),
    ("unknown-column", sent("SELECT nickname FROM users"), {"firm"}),
    ("unknown-column", sent("SELECT nickname FROM users") + "  # Migrates old rows.", {"low"}),
    ("unknown-column", sent("SELECT u.name FROM users"), {"firm"}),
    ("rejected-sql", sent("SELECT state FROM orders GROUP BY user_id"), {"low"}),
    ("write-without-where", sent("DELETE FROM items"), {"low"}),
]
# fmt: on


@pytest.mark.parametrize(("rule", "body", "grown"), CASES)
def test_a_short_example_is_firm_and_a_grown_project_needs_evidence(rule, body, grown):
    assert rating(rule, body, {}) == {"firm"}
    assert rating(rule, body, GROWN | CALLER) == grown


@pytest.mark.parametrize(("use", "expected"), [("return not taken", {"low"}), ("return taken[0]", {"firm"})])
def test_a_deleted_row_may_keep_its_name_taken(use, expected):
    read = "SELECT id FROM tags WHERE name = %s"
    live = "".join(f"def live{n}(cur, v):\n    cur.execute('{read} AND deleted_at IS NULL', (v,))\n" for n in range(4))
    schema = "CREATE TABLE tags (id int PRIMARY KEY, name text, deleted_at timestamptz);"
    body = f"taken = cur.execute('{read}', (value,))\n    {use}"
    others = {**GROWN, **CALLER, "schema.sql": schema, "shop/live.py": live}
    assert rating("missing-soft-delete-filter", body, others) == expected


@pytest.mark.parametrize(("path", "severity"), [("src/seats.js", "high"), ("scripts/import-seats.js", "low")])
def test_an_unknown_field_is_low_in_a_one_off_script(project, path, severity):
    source = "import { prisma } from '../db';\nawait prisma.seat.findMany({ where: { holdr: 'a' } });\n"
    project.commit(GROWN | {"schema.prisma": "model Seat {\n  id Int @id\n  holder String\n}\n"})
    project.write({path: source})
    assert [each["severity"] for each in project.report("diff", "--rule", "unknown-field")["findings"]] == [severity]


@pytest.mark.parametrize(("old", "new", "is_loaded"), [("1 + 1", "1 + 2", False), ("id = 1", "id = 2", True)])
def test_the_parser_is_loaded_only_for_a_change_near_sql(project, old, new, is_loaded):
    source = f"def run(cur):\n    {sent('SELECT name FROM users WHERE id = 1')}\n\n\ndef other():\n    return 1 + 1\n"
    project.commit(GROWN | {"schema.sql": SCHEMA + BADGES, "shop/store.py": source})
    project.write({"shop/store.py": source.replace(old, new)})
    assert ("sqlglot" in project.run("diff", PYTHONPROFILEIMPORTTIME="1").stderr) is is_loaded
