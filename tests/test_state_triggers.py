"""Claims about stored state, run on PostgreSQL: the source that fires misbehaves, and its quiet twin does not."""

from contextlib import suppress
from textwrap import dedent

import pytest
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

SCHEMA = """
    CREATE TABLE students (id int PRIMARY KEY, name text, points int, status text);
    INSERT INTO students VALUES (2, 'bob', 0, 'new'), (1, 'ann', 0, 'new');
"""
RUNNING = """
    def run(cur):
        cur.execute("UPDATE students SET status = 'grading' WHERE id = 1")
        notify()
        cur.execute("UPDATE students SET status = 'done' WHERE id = 1")
"""
RECORDS_FAILURE = """try:
            notify()
        except OSError:
            cur.execute("UPDATE students SET status = 'failed' WHERE id = 1")
            raise"""
RETRIED = """
    def run(cur):
        for attempt in range(3):
            try:
                cur.execute("UPDATE students SET points = points + 5 WHERE id = 1")
                notify()
                return
            except OSError:
                continue
"""
CACHED = """
    cache = {}
    def rename(cur):
        cur.execute("UPDATE students SET name = 'amy' WHERE id = 1")
        cache.clear()
    def expel(cur):
        cur.execute("DELETE FROM students WHERE id = 2")
        cache.clear()
    def award(cur):
        cur.execute("UPDATE students SET points = 5 WHERE id = 1")
        return None
    def points(cur):
        cur.execute("SELECT points FROM students WHERE id = 1")
        return cache.setdefault("points", cur.fetchone()[0])
    def run(cur):
        points(cur)
        award(cur)
        return points(cur)
"""
CLAIMS = [
    ("status-left-running", RUNNING, ("notify()", RECORDS_FAILURE), "status", "grading", "failed"),
    ("applied-twice-on-retry", RETRIED, ("points + 5", "5"), "points", 10, 5),
    ("skipped-invalidation", CACHED, ("return None", "cache.clear()"), None, 0, 5),
]


def outcome_of(source, column, cursor):
    """What the source returns, or else what it leaves in the column."""
    failures = [OSError()]

    def notify():
        if failures:
            raise failures.pop()

    cursor.execute("DROP TABLE IF EXISTS students;" + SCHEMA)
    names = {"notify": notify}
    exec(dedent(source), names)
    if column is None:
        return names["run"](cursor)
    with suppress(OSError):
        names["run"](cursor)
    cursor.execute(f"SELECT {column} FROM students WHERE id = 1")
    return cursor.fetchone()[0]


@pytest.mark.parametrize(("rule", "source", "fix", "column", "wrong", "right"), CLAIMS, ids=[c[0] for c in CLAIMS])
def test_the_trigger_fires_exactly_when_the_rule_does(project, connect, rule, source, fix, column, wrong, right):
    cursor = connect(autocommit=True).cursor()
    for text, outcome, is_reported in ((source, wrong, True), (source.replace(*fix), right, False)):
        project.write({"school.py": text})
        assert outcome_of(text, column, cursor) == outcome
        assert bool(project.found("scan", "--rule", rule)) == is_reported


LOADER = """
    from sqlalchemy import column, table
    students = table("students", column("id"), column("name"))
    class StudentLoader:
        def batch_load(self, keys):
            return session.query(students).filter(students.c.id.in_(keys)).all()
"""


def test_a_loader_gets_rows_in_the_order_of_the_table(project, connect):
    connect(autocommit=True).cursor().execute(SCHEMA)
    query = "session.query(students).filter(students.c.id.in_(keys))"
    mended = LOADER.replace(query + ".all()", f"[{{row.id: row for row in {query}}}[key] for key in keys]")
    for source, loaded, is_reported in ((LOADER, ["bob", "ann"], True), (mended, ["ann", "bob"], False)):
        with Session(create_engine("postgresql+psycopg2://", creator=connect)) as session:
            names = {"session": session}
            exec(dedent(source), names)
            assert [row.name for row in names["StudentLoader"]().batch_load([1, 2])] == loaded
        project.write({"loaders.py": source})
        assert bool(project.found("scan", "--rule", "batch-results-out-of-order")) == is_reported
