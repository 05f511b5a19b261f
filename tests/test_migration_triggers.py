"""The `postgres_*` fixtures of the migration rules, run on PostgreSQL: a firing one breaks, and its quiet twin does not."""

import runpy
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import psycopg2.errors as errors
import pytest
from project import ROOT
from sqlalchemy import create_engine
from sqlalchemy.exc import ProgrammingError
from sqlalchemy.orm import Session

FIXTURES = ROOT / "fixtures" / "migrations"
SIDES = ("base", "head")
ROWS = """
    INSERT INTO customers VALUES (7, 'root@example.com');
    INSERT INTO orders (id, customer_id, code, total) VALUES (1, 7, 'a', 5), (2, 7, NULL, NULL);
"""
FAILURES = {
    "required-column-without-default": errors.NotNullViolation,
    "not-null-without-backfill": errors.NotNullViolation,
    "null-copied-into-required-column": errors.NotNullViolation,
    "unique-key-without-cleanup": errors.UniqueViolation,
    "conflicting-seed-insert": errors.UniqueViolation,
    "concurrently-in-transaction": errors.ActiveSqlTransaction,
    "enum-value-used-before-commit": errors.UnsafeNewEnumValueUsage,
    "column-used-before-added": (errors.UndefinedColumn, errors.UndefinedTable),
    "foreign-key-before-unique-key": errors.InvalidForeignKey,
    "dropped-column-in-use": errors.UndefinedColumn,
    "migration-contradicts-history": (errors.UndefinedColumn, errors.DuplicateColumn),
}


def cases(*rules):
    found = [case for rule in rules for case in sorted((FIXTURES / rule).glob("postgres_*"))]
    assert len(found) >= 2 * len(rules)
    return pytest.mark.parametrize("case", found, ids=lambda case: f"{case.parent.name}/{case.name}")


def fires(case):
    return case.name.startswith("postgres_fires")


def scripts(case):
    return [path.read_text() for path in sorted(case.rglob("*.sql"))]


def run(connection, sql):
    cursor = connection.cursor()
    cursor.execute(sql)
    return cursor.fetchall() if cursor.description else None


def deployed(connect, case):
    """Applies the first migration and gives its tables rows. Returns the connection and the remaining scripts."""
    first, *rest = scripts(case)
    connection = connect(autocommit=True)
    run(connection, first + ROWS)
    return connection, rest


@cases(*FAILURES)
def test_fails_on_a_database_in_use(case, connect):
    connection, rest = deployed(connect, case)
    try:
        for script in rest:
            run(connection, script)
    except FAILURES[case.parent.name]:
        assert fires(case)
    else:
        assert not fires(case)


@cases("non-idempotent-migration")
def test_second_run(case, connect):
    connection, (script,) = connect(autocommit=True), scripts(case)
    run(connection, script)
    if fires(case):
        with pytest.raises(errors.DuplicateTable):
            run(connection, script)
    else:
        run(connection, script)


@cases("down-does-not-undo-up")
def test_rollback(case, connect):
    connection, (script,) = connect(autocommit=True), scripts(case)
    run(connection, "CREATE TABLE orders (id bigint);" + script)  # The up part, and then the down part.
    columns = run(connection, "SELECT column_name FROM information_schema.columns WHERE table_name = 'orders'")
    assert (columns != [("id",)]) == fires(case)


@cases("constraint-validated-under-lock", "backfill-under-lock")
def test_writes_wait_for_the_slow_step(case, connect):
    connection, (*earlier, slow) = deployed(connect, case)
    for script in earlier:
        run(connection, script)
    run(connection, "BEGIN;" + slow)
    assert is_write_blocked(connect) == fires(case)


@cases("blocking-index-build")
def test_writes_wait_for_an_index_build(case, connect):
    connection, (build,) = deployed(connect, case)
    # A concurrent build cannot be held open, so a trigger notes the locks that the build holds as it ends.
    run(
        connection,
        """
        CREATE TABLE held (mode text);
        CREATE FUNCTION note_locks() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO held SELECT mode FROM pg_locks WHERE relation = 'orders'::regclass AND pid = pg_backend_pid();
        END $$;
        CREATE EVENT TRIGGER note_locks ON ddl_command_end EXECUTE FUNCTION note_locks();
        """,
    )
    run(connection, build)
    assert (("ShareLock",) in run(connection, "SELECT mode FROM held")) == fires(case)


@cases("table-rewritten-under-lock")
def test_rewrite(case, connect):
    connection, (script,) = deployed(connect, case)
    before = run(connection, "SELECT pg_relation_filenode('orders')")
    run(connection, script)
    assert (run(connection, "SELECT pg_relation_filenode('orders')") != before) == fires(case)


@cases("not-null-checked-under-lock")
def test_requiring_a_column_reads_every_row(case, connect):
    connection, (*earlier, requiring) = deployed(connect, case)
    for script in earlier:
        run(connection, script)
    scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'orders'"
    before = run(connection, "BEGIN;" + scans)
    run(connection, requiring)
    assert is_write_blocked(connect)
    assert (run(connection, scans) != before) == fires(case)


@cases("missing-down-step")
def test_down_and_up_again(case, connect):
    connection = connect(autocommit=True)
    ups, downs = ([path.read_text() for path in sorted(case.rglob(f"*.{way}.sql"))] for way in ("up", "down"))
    run(connection, "\n".join(ups + downs[::-1]))
    with pytest.raises(errors.DuplicateTable) if fires(case) else nullcontext():
        run(connection, "\n".join(ups))


@cases("applied-migration-edited", "migration-out-of-order")
def test_an_upgraded_database_differs_from_a_new_one(case, connect):
    connection = connect(autocommit=True)
    base, head = ({path.name: path.read_text() for path in sorted((case / side).rglob("*.sql"))} for side in SIDES)

    def columns_after(schema, files):
        run(connection, f"CREATE SCHEMA {schema}; SET search_path = {schema};" + "\n".join(files.values()))
        types = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'tags'::regclass"
        return sorted(run(connection, types))

    pending = {name: script for name, script in head.items() if name not in base}
    assert (columns_after("upgraded", base | pending) != columns_after("fresh", head)) == fires(case)


@cases("model-without-migration", "live-model-in-migration")
def test_the_model_meets_the_migrated_table(case, connect, monkeypatch):
    run(connect(autocommit=True), "\n".join(scripts(case)))
    models = SimpleNamespace(**runpy.run_path(case / "models.py"))
    monkeypatch.setitem(sys.modules, "models", models)
    upgrades = [runpy.run_path(path)["upgrade"] for path in case.glob("migrations/*.py")]
    (read,) = upgrades or [lambda session: session.query(models.User).all()]
    outcome = pytest.raises(ProgrammingError, match="phone does not exist") if fires(case) else nullcontext()
    with Session(create_engine("postgresql+psycopg2://", creator=connect)) as session, outcome:
        assert read(session) == []


def is_write_blocked(connect):
    try:
        run(connect(), "LOCK TABLE orders IN ROW EXCLUSIVE MODE NOWAIT")  # The lock that every write takes.
    except errors.LockNotAvailable:
        return True
    return False
