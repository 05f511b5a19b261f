"""Each source is both scanned and run on PostgreSQL, so a rule fires exactly where its trigger does."""

from concurrent.futures import ThreadPoolExecutor, wait
from itertools import cycle
from textwrap import dedent

import psycopg2
import pytest
from psycopg2.pool import PoolError, SimpleConnectionPool
from sqlalchemy import create_engine
from sqlalchemy.exc import PendingRollbackError
from sqlalchemy.orm import Session

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

SCHEMA = """
    CREATE TABLE accounts (id int PRIMARY KEY, balance int CHECK (balance < 1000));
    CREATE TABLE orders (number int, email text);
    CREATE TABLE audit_log (note text NOT NULL);
    CREATE TABLE coupons AS SELECT 1 AS id, false AS used;
    CREATE TABLE jobs AS SELECT 1 AS id, 'queued' AS status;
    CREATE TABLE admins AS SELECT generate_series(1, 2) AS id;
    INSERT INTO accounts VALUES (1, 100);
"""
LOCK = 'cur.execute("SELECT id FROM accounts WHERE id = 1 FOR UPDATE")'
IS_FREE = "SELECT count(*) = 1 FROM (SELECT FROM accounts FOR UPDATE SKIP LOCKED) AS free"


def fires(rule, source):
    rules = [each for each in built_in_rules() if each.name == rule]
    return bool(Hunt(Change(None, Snapshot.of_texts({"shop.py": dedent(source)})), rules).run().findings)


def loaded(source, **names):
    exec(dedent(source), names)
    return names["run"]


@pytest.fixture
def ask(connect):
    """Reads one value through a connection of its own, which sees only what is committed."""
    cursor = connect(autocommit=True).cursor()
    cursor.execute(SCHEMA)

    def value(sql):
        cursor.execute(sql)
        return cursor.fetchone()[0]

    return value


def interleave(run, connect, ask, pause_after):
    """Pauses one call after a statement, lets a second call go as far as it can, then finishes both."""
    first, second = connect(), connect()
    with ThreadPoolExecutor(1) as threads:
        rival = []

        class Pausing(psycopg2.extensions.cursor):
            def execute(self, sql, params=None):
                super().execute(sql, params)
                if pause_after in sql and not rival:
                    rival.append(threads.submit(lambda: (run(second.cursor()), second.commit())))
                    is_blocked = f"SELECT cardinality(pg_blocking_pids({second.info.backend_pid}))"
                    while wait(rival, timeout=0.005).not_done and not ask(is_blocked):
                        pass

        run(first.cursor(cursor_factory=Pausing))
        first.commit()
        rival[0].result()


RACES = {
    "check-then-insert": (
        """
        cur.execute("SELECT 1 FROM orders WHERE email = %s", ("a@example.com",))
        if cur.fetchone() is None:
            cur.execute("INSERT INTO orders (email) VALUES (%s)", ("a@example.com",))
        """,
        "FROM orders",
        "SELECT count(*) = 1 FROM orders",
    ),
    "lost-update": (
        """
        cur.execute("SELECT balance FROM accounts WHERE id = 1")
        balance = cur.fetchone()[0]
        cur.execute("UPDATE accounts SET balance = %s WHERE id = 1", (balance + 10,))
        """,
        "SELECT balance",
        "SELECT balance = 120 FROM accounts",
    ),
    "racy-limit-check": (
        """
        cur.execute("SELECT balance FROM accounts WHERE id = 1")
        if cur.fetchone()[0] >= 80:
            cur.execute("UPDATE accounts SET balance = balance - 80 WHERE id = 1")
        """,
        "SELECT balance",
        "SELECT balance >= 0 FROM accounts",
    ),
    "racy-claim": (
        """
        cur.execute("SELECT used FROM coupons WHERE id = 1")
        if not cur.fetchone()[0]:
            cur.execute("UPDATE coupons SET used = true WHERE id = 1")
            cur.execute("INSERT INTO orders (number) VALUES (1)")
        """,
        "SELECT used",
        "SELECT count(*) = 1 FROM orders",
    ),
    "racy-status-change": (
        """
        cur.execute("SELECT id FROM jobs WHERE status = 'queued'")
        if cur.fetchone():
            cur.execute("UPDATE jobs SET status = 'running' WHERE id = 1")
            cur.execute("INSERT INTO orders (number) VALUES (1)")
        """,
        "FROM jobs",
        "SELECT count(*) = 1 FROM orders",
    ),
    "racy-last-one-check": (
        """
        cur.execute("SELECT count(*) FROM admins")
        if cur.fetchone()[0] > 1:
            cur.execute("DELETE FROM admins WHERE id = (SELECT min(id) FROM admins)")
        """,
        "FROM admins",
        "SELECT count(*) = 1 FROM admins",
    ),
    "max-plus-one": (
        """
        cur.execute("SELECT coalesce(max(number), 0) FROM orders")
        number = cur.fetchone()[0] + 1
        cur.execute("INSERT INTO orders (number) VALUES (%s)", (number,))
        """,
        "FROM orders",
        "SELECT count(DISTINCT number) = 2 FROM orders",
    ),
    "racy-sql": (
        """
        cur.execute("INSERT INTO orders (number) SELECT coalesce(max(number), 0) + 1 FROM orders")
        """,
        "FROM orders",
        "SELECT count(DISTINCT number) = 2 FROM orders",
    ),
}


@pytest.mark.parametrize("lock", ["pass", LOCK], ids=["unlocked", "locked"])
@pytest.mark.parametrize("rule", RACES)
def test_two_calls_break_the_invariant_unless_they_lock(rule, lock, connect, ask):
    body, pause_after, invariant = RACES[rule]
    source = f"def run(cur):\n        {lock}{body}"
    interleave(loaded(source), connect, ask, pause_after)
    assert ask(invariant) == (lock == LOCK)
    assert fires(rule, source) == (lock != LOCK)


@pytest.mark.parametrize("autocommit", [True, False])
def test_a_lock_in_autocommit_excludes_nobody(autocommit, connect, ask):
    source = f"""
    def run():
        conn = connect()
        conn.autocommit = {autocommit}
        cur = conn.cursor()
        {LOCK}
        return conn
    """
    holder = loaded(source, connect=connect)()
    is_free = ask(IS_FREE)
    holder.rollback()
    assert is_free == fires("lock-outside-transaction", source) == autocommit


@pytest.mark.parametrize("steps", ["enqueue_job(); conn.commit()", "conn.commit(); enqueue_job()"])
def test_a_job_sent_before_the_commit_misses_the_row(steps, connect, ask):
    source = f"""
    def run(conn):
        conn.cursor().execute("INSERT INTO orders (number) VALUES (1)")
        {steps}
    """
    seen = []
    loaded(source, enqueue_job=lambda: seen.append(ask("SELECT count(*) FROM orders")))(connect())
    assert (seen == [0]) == fires("effect-before-commit", source) == steps.startswith("enqueue")


@pytest.mark.parametrize("between", ["conn.commit()", "pass"])
def test_a_commit_between_two_writes_leaves_the_first_alone(between, connect, ask):
    source = f"""
    def run(conn, note):
        conn.cursor().execute("DELETE FROM accounts WHERE id = 1")
        {between}
        conn.cursor().execute("INSERT INTO audit_log (note) VALUES (%s)", (note,))
        conn.commit()
    """
    with pytest.raises(psycopg2.IntegrityError):
        loaded(source)(connect(), None)
    assert ask("SELECT count(*) = 0 FROM accounts") == fires("split-writes", source) == (between != "pass")


@pytest.mark.parametrize("handle", ["pool", "cur"])
def test_a_write_on_another_connection_survives_the_rollback(handle, connect, ask):
    source = f"""
    def run(conn, pool):
        with conn:
            cur = conn.cursor()
            {handle}.execute("INSERT INTO orders (number) VALUES (1)")
            cur.execute("UPDATE accounts SET balance = 5000")
    """
    other = connect(autocommit=True)
    with pytest.raises(psycopg2.IntegrityError):
        loaded(source)(connect(), other.cursor())
    assert ask("SELECT count(*) = 1 FROM orders") == fires("query-escapes-transaction", source) == (handle == "pool")


def is_usable(connection):
    try:
        connection.cursor().execute("SELECT 1")
    except psycopg2.errors.InFailedSqlTransaction:
        return False
    return True


@pytest.mark.parametrize("handler", ["return", "conn.rollback()"])
def test_a_failure_with_no_rollback_spoils_the_connection(handler, connect, ask):
    source = f"""
    def run(conn):
        try:
            conn.cursor().execute("INSERT INTO accounts (id) VALUES (1)")
            conn.commit()
        except Exception:
            {handler}
    """
    connection = connect()
    loaded(source)(connection)
    assert (not is_usable(connection)) == fires("missing-rollback", source) == (handler == "return")


@pytest.mark.parametrize("handler", ["pass", 'cur.execute("ROLLBACK TO SAVEPOINT attempt")'])
def test_a_swallowed_error_turns_the_commit_into_a_rollback(handler, connect, ask):
    source = f"""
    def run(conn):
        cur = conn.cursor()
        cur.execute("INSERT INTO orders (number) VALUES (1)")
        cur.execute("SAVEPOINT attempt")
        try:
            cur.execute("INSERT INTO accounts (id) VALUES (1)")
        except Exception:
            {handler}
        conn.commit()
    """
    loaded(source)(connect())
    is_lost = ask("SELECT count(*) = 0 FROM orders")
    assert is_lost == fires("failed-transaction-continued", source) == (handler == "pass")


@pytest.mark.parametrize("ending", ["pass", "conn.commit()"])
def test_closing_discards_what_was_not_committed(ending, connect, ask):
    source = f"""
    import psycopg2

    def run(dsn):
        conn = psycopg2.connect(dsn)
        conn.cursor().execute("INSERT INTO orders (number) VALUES (1)")
        {ending}
        conn.close()
    """
    loaded(source)(connect().dsn)
    assert ask("SELECT count(*) = 0 FROM orders") == fires("uncommitted-write", source) == (ending == "pass")


@pytest.mark.parametrize("name", ['"rows"', "None"])
def test_a_commit_closes_only_a_named_cursor(name, connect, ask):
    source = f"""
    def run(conn):
        cur = conn.cursor({name})
        cur.execute("SELECT id FROM accounts")
        conn.commit()
        try:
            return cur.fetchall()
        except Exception:
            return None
    """
    assert (loaded(source)(connect()) is None) == fires("fetch-from-closed-cursor", source) == (name != "None")


@pytest.mark.parametrize("clause", ["except KeyError: pass\n        else", "finally"], ids=["else", "finally"])
def test_a_skipped_release_drains_the_pool(clause, connect, ask):
    source = f"""
    def run(pool):
        conn = pool.getconn()
        try:
            conn.cursor().execute("INSERT INTO accounts (id) VALUES (1)")
        {clause}:
            pool.putconn(conn)
    """
    pool, run = SimpleConnectionPool(1, 1, connect().dsn), loaded(source)
    with pytest.raises(psycopg2.IntegrityError):
        run(pool)
    with pytest.raises(psycopg2.Error) as second:
        run(pool)
    pool.closeall()
    assert (second.type is PoolError) == fires("unreleased-resource", source) == (clause != "finally")


@pytest.mark.parametrize("ending", ["", ".all()"])
def test_a_locking_query_that_is_only_built_locks_nothing(ending, connect, ask):
    source = f"""
    from sqlalchemy import Column, Integer
    from sqlalchemy.orm import declarative_base

    class Account(declarative_base()):
        __tablename__ = "accounts"
        id = Column(Integer, primary_key=True)

    def run(session):
        session.query(Account).filter_by(id=1).with_for_update(){ending}
    """
    with Session(create_engine("postgresql+psycopg2://", creator=lambda: connect())) as session:
        loaded(source)(session)
        assert ask(IS_FREE) == fires("unevaluated-lock", source) == (not ending)


@pytest.mark.parametrize("recovery", ["pass", "session.rollback()"])
def test_a_session_refuses_work_after_a_failed_commit(recovery, connect, ask):
    source = f"""
    from sqlalchemy import Column, Integer
    from sqlalchemy.exc import IntegrityError
    from sqlalchemy.orm import declarative_base

    class Account(declarative_base()):
        __tablename__ = "accounts"
        id = Column(Integer, primary_key=True)

    def run(session):
        try:
            session.add(Account(id=1))
            session.commit()
        except IntegrityError:
            {recovery}
        return session.query(Account).count()
    """
    with Session(create_engine("postgresql+psycopg2://", creator=lambda: connect())) as session:
        try:
            count = loaded(source)(session)
        except PendingRollbackError:
            count = None
    assert (count is None) == fires("session-used-after-failure", source) == (recovery == "pass")


@pytest.mark.parametrize("handle", ["pool", "cur"])
def test_a_rollback_sent_to_a_pool_undoes_nothing(handle, connect, ask):
    source = f"""
    def run(pool, cur):
        {handle}.execute("BEGIN")
        {handle}.execute("INSERT INTO orders (number) VALUES (1)")
        {handle}.execute("ROLLBACK")
    """
    cursors = cycle([connect(autocommit=True).cursor(), connect(autocommit=True).cursor()])

    class BusyPool:
        def execute(self, sql):
            next(cursors).execute(sql)

    loaded(source)(BusyPool(), next(cursors))
    assert ask("SELECT count(*) = 1 FROM orders") == fires("transaction-on-pool", source) == (handle == "pool")


@pytest.mark.parametrize("reset", ["pass", "number = 0"])
def test_a_retry_starts_from_what_the_failed_attempt_left(reset, connect, ask):
    source = f"""
    def in_transaction(conn, work):
        for _ in range(2):
            try:
                work(conn.cursor())
                conn.commit()
                return
            except Exception:
                conn.rollback()

    def run(conn, rival):
        number = 0

        def place(txn):
            nonlocal number
            {reset}
            number += 1
            txn.execute("INSERT INTO orders (number) VALUES (%s)", (number,))
            rival()
            txn.execute("UPDATE accounts SET balance = 0")

        in_transaction(conn, place)
    """
    connection = connect()
    connection.set_session(isolation_level="REPEATABLE READ")
    conflicts = ["UPDATE accounts SET balance = 1 RETURNING id", "SELECT 1"]
    loaded(source)(connection, lambda: ask(conflicts.pop(0)))
    assert not conflicts
    assert ask("SELECT number = 2 FROM orders") == fires("state-mutated-in-retry", source) == (reset == "pass")
