"""Each database fix is run on PostgreSQL: the trigger fires before it, and not after."""

from textwrap import dedent

import psycopg2
import pytest

SCHEMA = "CREATE TABLE orders (id int PRIMARY KEY, name text, placed_at int NOT NULL, total int CHECK (total >= 0));"


@pytest.fixture
def conn(connect):
    connection = connect()
    cursor = connection.cursor()
    cursor.execute(SCHEMA)
    cursor.execute("INSERT INTO orders SELECT n, 'name ' || n, n % 2, 10 FROM generate_series(1, 200) n")
    connection.commit()
    return connection


@pytest.fixture
def versions(mend):
    """The function `act` as written, and as fixed."""

    def versions(rule, source, **names):
        fixed, refused = mend(rule, {"schema.sql": SCHEMA, "shop.py": source})
        assert not refused
        modules = [dict(names), dict(names)]
        for text, module in zip((dedent(source), fixed["shop.py"]), modules, strict=True):
            exec(text, module)
        return [module["act"] for module in modules]

    return versions


def scalar(conn, sql):
    cursor = conn.cursor()
    cursor.execute(sql)
    return cursor.fetchone()[0]


@pytest.mark.parametrize(
    ("query", "with_none"),
    [
        ('f"SELECT id FROM orders WHERE id IN ({marks})", ids', []),
        ('"SELECT id FROM orders WHERE id IN %s", (tuple(ids),)', []),
        ('f"SELECT count(*) FROM orders WHERE id IN ({marks})", ids', [(0,)]),
        ('"SELECT id FROM orders WHERE id = 9 OR id IN %s ORDER BY id", (tuple(ids),)', [(9,)]),
    ],
)
def test_an_empty_list_gives_what_sql_means_by_it(conn, versions, query, with_none):
    source = f"""
        def act(conn, ids):
            marks = ", ".join(["%s"] * len(ids))
            with conn.cursor() as cur:
                cur.execute({query})
                return cur.fetchall()
    """
    before, after = versions("empty-in-list", source)
    assert after(conn, [1, 2]) == before(conn, [1, 2])
    assert after(conn, []) == with_none
    with pytest.raises(psycopg2.errors.SyntaxError):
        before(conn, [])


def test_pages_hold_each_row_once(conn, versions):
    source = """
        def act(conn, start):
            cur = conn.cursor()
            cur.execute("SELECT name FROM orders ORDER BY placed_at DESC LIMIT 10 OFFSET %s", (start,))
            return cur.fetchall()
    """
    seen = [{row for n in range(0, 200, 10) for row in act(conn, n)} for act in versions("unstable-pagination", source)]
    assert len(seen[0]) < len(seen[1]) == 200


@pytest.mark.parametrize(
    "arguments",
    [
        '''f"SELECT id FROM orders WHERE name = '{name}'"''',
        '''f"SELECT id FROM orders WHERE name LIKE 'na%' AND name LIKE '%{name}'"''',
        """"SELECT id FROM orders WHERE name = '%s'" % name""",
        """"SELECT id FROM orders WHERE name = '{}'".format(name)""",
        """"SELECT id FROM orders WHERE total = %s AND name = '" + name + "' AND id > %s", (10, 0)""",
        """f"SELECT id FROM orders WHERE name = '{name}' AND total = %(total)s", {"total": 10}""",
    ],
)
def test_a_value_is_bound(conn, versions, arguments):
    source = f"""
        def act(conn, name):
            cur = conn.cursor()
            cur.execute({arguments})
            return cur.fetchall()
    """
    before, after = versions("sql-injection", source)
    assert after(conn, "name 7") == before(conn, "name 7") == [(7,)]
    assert [len(act(conn, "x' OR '1'='1")) for act in (before, after)] == [200, 0]


def test_values_grow_in_step_with_the_sql(conn, versions):
    source = """
        def act(conn, name, part):
            sql = "SELECT id FROM orders WHERE total = 10"
            if name:
                sql += f" AND name = '{name}'"
            if part:
                sql += f" AND name LIKE '%{part}%'"
            cur = conn.cursor()
            cur.execute(sql)
            return cur.fetchall()
    """
    before, after = versions("sql-injection", source)
    for arguments in [("", ""), ("name 7", ""), ("", "e 19"), ("name 7", "7")]:
        assert after(conn, *arguments) == before(conn, *arguments) != []
    assert [len(act(conn, "x' OR '1'='1", "")) for act in (before, after)] == [200, 0]


def test_a_joined_list_is_bound(conn, versions):
    source = """
        def act(conn, names):
            cur = conn.cursor()
            listed = ", ".join(f"'{name}'" for name in names)
            cur.execute(f"SELECT id FROM orders WHERE name IN ({listed})")
            return cur.fetchall()
    """
    before, after = versions("sql-injection", source)
    assert after(conn, ["name 1", "name 2"]) == before(conn, ["name 1", "name 2"])
    assert [len(act(conn, ["x') OR ('1'='1"])) for act in (before, after)] == [200, 0]


def test_a_name_is_quoted_by_the_driver(conn, versions):
    source = """
        import psycopg2

        def act(conn, table):
            cur = conn.cursor()
            cur.execute(f"SELECT count(*) FROM {table}")
            return cur.fetchone()
    """
    before, after = versions("sql-injection", source)
    assert after(conn, "orders") == before(conn, "orders") == (200,)
    assert before(conn, "orders WHERE id = 1") == (1,)
    with pytest.raises(psycopg2.errors.UndefinedTable):
        after(conn, "orders WHERE id = 1")


def test_a_failed_transfer_leaves_the_connection_usable(conn, versions):
    source = """
        def act(conn, amount):
            cur = conn.cursor()
            cur.execute("UPDATE orders SET total = total + %s WHERE id = 1", (amount,))
            cur.execute("UPDATE orders SET total = total - %s WHERE id = 2", (amount,))
            conn.commit()
    """
    before, after = versions("missing-rollback", source)
    with pytest.raises(psycopg2.errors.CheckViolation):
        after(conn, 50)
    assert scalar(conn, "SELECT total FROM orders WHERE id = 1") == 10
    with pytest.raises(psycopg2.errors.CheckViolation):
        before(conn, 50)
    with pytest.raises(psycopg2.errors.InFailedSqlTransaction):
        scalar(conn, "SELECT 1")


def test_a_connection_is_released_when_its_query_fails(conn, connect, versions):
    source = """
        import psycopg2

        def act(dsn):
            conn = psycopg2.connect(dsn)
            opened.append(conn.cursor())
            conn.cursor().execute("SELECT 1 / 0")
            conn.close()
    """
    opened = []
    for act in versions("unreleased-resource", source, opened=opened):
        with pytest.raises(psycopg2.errors.DivisionByZero):
            act(conn.dsn)
    assert [bool(cursor.connection.closed) for cursor in opened] == [False, True]
    opened[0].connection.close()


def test_a_job_sees_the_row_that_it_was_queued_for(conn, connect, versions):
    source = """
        def act(conn, order_id):
            cur = conn.cursor()
            cur.execute("INSERT INTO orders (id, placed_at) VALUES (%s, 0)", (order_id,))
            send_receipt.delay(order_id)
            conn.commit()
    """
    worker, seen = connect(autocommit=True), []

    class Task:
        def delay(self, order_id):
            seen.append(scalar(worker, f"SELECT count(*) FROM orders WHERE id = {order_id}"))

    for order_id, act in enumerate(versions("effect-before-commit", source, send_receipt=Task()), 1000):
        act(conn, order_id)
    assert seen == [0, 1]


def test_a_guarded_migration_runs_twice(connect, mend):
    source = """
        CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE notes (id int PRIMARY KEY, mood mood);
        ALTER TABLE notes ADD COLUMN rank int, ADD body text;
        ALTER TABLE notes ADD CONSTRAINT positive_rank CHECK (rank > 0);
        create unique index notes_rank on notes (rank);
    """
    fixed, _ = mend("non-idempotent-migration", {"migrations/001_notes.sql": source})
    cursor = connect(autocommit=True).cursor()
    for _ in range(2):
        cursor.execute(fixed["migrations/001_notes.sql"])
    with pytest.raises(psycopg2.errors.CheckViolation):
        cursor.execute("INSERT INTO notes (id, rank) VALUES (1, 0)")
    with pytest.raises(psycopg2.errors.DuplicateObject):
        cursor.execute(source)
