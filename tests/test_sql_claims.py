"""Each raw-SQL rule's claim, on a real PostgreSQL: the code that fires misbehaves, and its quiet twin works."""

import psycopg2
import pytest
from psycopg2 import errors
from sql_claims import ROWS, SCHEMA, claim, fires

JOINED = "FROM users u LEFT JOIN orders o ON o.user_id = u.id"


def select(sql, values=""):
    return f'cur.execute("{sql}"{values})\n    return [row[0] for row in cur.fetchall()]'


# fmt: off
CLAIMS = [
    claim("null-comparison", select("SELECT id FROM users WHERE score = NULL"), "= NULL", "IS NULL", [], [2]),
    claim("nullable-parameter-compared", select("SELECT id FROM users WHERE team_id = %s", ", (team,)"), "= %s", "IS NOT DISTINCT FROM %s", [], [2]),
    claim("left-join-undone", select(f"SELECT u.id {JOINED} WHERE o.state = 'paid' ORDER BY 1"), "WHERE", "AND", [1, 3], [1, 2, 3]),
    claim("null-read-as-value", f'cur.execute("SELECT o.total {JOINED} WHERE u.id = 2")\n    return [row[0] + 1 for row in cur.fetchall()]', "o.total", "coalesce(o.total, 0)", TypeError, [1]),
    claim("null-in-aggregate", select(f"SELECT array_agg(o.id) {JOINED} WHERE u.id = 2 GROUP BY u.id"), "array_agg(o.id)", "array_remove(array_agg(o.id), NULL)", [[None]], [[]]),
    claim("not-in-nullable", select("SELECT id FROM teams WHERE id NOT IN (SELECT team_id FROM users)"), "users", "users WHERE team_id IS NOT NULL", [], [2]),
    claim("nulls-sort-first", select("SELECT name FROM users ORDER BY score DESC LIMIT 1"), "DESC", "DESC NULLS LAST", ["bob"], ["ann"]),
    claim("inner-join-on-nullable-key", 'cur.execute("SELECT t.name FROM users u LEFT JOIN teams t ON t.id = u.team_id")\n    ' + select("SELECT u.id, t.name FROM users u JOIN teams t ON t.id = u.team_id ORDER BY 1"), "u JOIN", "u LEFT JOIN", [1, 3], [1, 2, 3]),
    claim("sql-injection", "cur.execute(f\"SELECT id FROM users WHERE name = '{name}'\")\n    return cur.rowcount", "'{name}'\"", '%s", (name,)', 3, 0),
    claim("unknown-column", select("SELECT nam FROM users WHERE id = 1"), "nam", "name", errors.UndefinedColumn, ["ann"]),
    claim("unknown-column", select("SELECT u.name FROM users WHERE id = 1"), "users", "users u", errors.UndefinedTable, ["ann"]),
    claim("unfilled-sql-template", 'table = "teams"\n    ' + select("SELECT name FROM {table} WHERE id = 1"), '("SELECT', '(f"SELECT', errors.SyntaxError, ["red"]),
    claim("unknown-table", select("SELECT name FROM team WHERE id = 1"), "team", "teams", errors.UndefinedTable, ["red"]),
    claim("unselected-field", select("SELECT name FROM users WHERE id = 1").replace("[0]", "[1]"), "name", "id, name", IndexError, ["ann"]),
    claim("malformed-sql", select("SELECT name, FROM users WHERE id = 1"), "name,", "name", errors.SyntaxError, ["ann"]),
    claim("malformed-sql", 'cur.execute("CREATE TABLE notes (id int, body text,)")', "text,", "text", errors.SyntaxError, None),
    claim("malformed-sql", 'cur.execute("ALTER TABLE users RENAME COLUMN name label")', " label", " TO label", errors.SyntaxError, None),
    claim("malformed-sql", select("SELEC name FROM users WHERE id = 1"), "SELEC", "SELECT", errors.SyntaxError, ["ann"]),
    claim("name-folded-to-lower-case", select('WITH t AS (SELECT id AS \\"teamId\\" FROM teams) SELECT teamId FROM t'), "T teamId", 'T \\"teamId\\"', errors.UndefinedColumn, [1, 2]),
    claim("insert-omits-required-column", select("INSERT INTO users (id, score) VALUES (4, '1') RETURNING id"), "score", "name", errors.NotNullViolation, [4]),
    claim("accidental-cross-join", select("SELECT count(*) FROM users u, orders o WHERE u.id = 1"), "WHERE", "WHERE o.user_id = u.id AND", [3], [2]),
    claim("ambiguous-column", select(f"SELECT id {JOINED} WHERE u.name = 'cy'"), "T id", "T o.id", errors.AmbiguousColumn, [3]),
    claim("ambiguous-column", select(f"SELECT i.id {JOINED} JOIN items i USING (id) ORDER BY 1"), "USING (id)", "ON i.order_id = o.id", errors.AmbiguousColumn, [1, 2]),
    claim("rejected-sql", select("SELECT state FROM orders WHERE id = 1 GROUP BY user_id"), "user_id", "id", errors.GroupingError, ["new"]),
    claim("rejected-sql", select("SELECT count(*) FROM orders WHERE sum(total) > 1"), "WHERE", "HAVING", errors.GroupingError, [3]),
    claim("rejected-sql", select("INSERT INTO teams (id, name) VALUES (3) RETURNING id"), "(3)", "(3, 'x')", errors.SyntaxError, [3]),
    claim("rejected-sql", select("INSERT INTO teams VALUES (1, 'red') ON CONFLICT (name) DO NOTHING RETURNING id"), "(name)", "(id)", errors.InvalidColumnReference, []),
    claim("rejected-sql", select("UPDATE teams t SET t.name = 'x' WHERE id = 1 RETURNING id"), "t.name", "name", errors.UndefinedColumn, [1]),
    claim("rejected-sql", select("SELECT DISTINCT ON (user_id) id FROM orders ORDER BY total"), "BY", "BY user_id,", errors.InvalidColumnReference, [1, 3]),
    claim("rejected-sql", select("SELECT DISTINCT state FROM orders ORDER BY total"), "total", "state", errors.InvalidColumnReference, ["new", "paid"]),
    claim("rejected-sql", select(f"SELECT u.id {JOINED} WHERE u.id = 2 FOR UPDATE"), "UPDATE", "UPDATE OF u", errors.FeatureNotSupported, [2]),
    claim("parameter-mismatch", select("SELECT name FROM users WHERE id = %s AND score = %s", ", (1,)"), "(1,)", "(1, 5)", IndexError, ["ann"]),
    claim("fragment-parameter-mismatch", 'sql, args = "SELECT id FROM users", []\n    if name:\n        sql += " WHERE score BETWEEN %s AND %s"\n        args.extend([2])\n    cur.execute(sql, args)\n    return cur.rowcount', "[2]", "[2, 9]", IndexError, 1),
    claim("join-ignores-table", select("SELECT count(*) FROM items i JOIN orders o ON o.id = i.order_id JOIN users u ON o.user_id = o.user_id"), "= o.user_id", "= u.id", [6], [2]),
    claim("wrong-join-key", select("SELECT u.name FROM orders o JOIN users u ON u.id = o.id WHERE o.total = 20"), "o.id", "o.user_id", ["bob"], ["ann"]),
    claim("join-fan-out", select("SELECT sum(o.total) FROM orders o JOIN items i ON i.order_id = o.id"), "JOIN items i ON i.order_id = o.id", "WHERE id IN (SELECT order_id FROM items)", [20], [10]),
    claim("unchecked-first-row", 'cur.execute("SELECT name FROM users WHERE id = 9")\n    row = cur.fetchone()\n    return row[0]', "row[0]", "row[0] if row else ''", TypeError, ""),
    claim("and-or-precedence", select("SELECT id FROM orders WHERE user_id = 1 AND state = 'new' OR state = 'paid' ORDER BY 1"), "state = 'new' OR state = 'paid'", "(state = 'new' OR state = 'paid')", [1, 2, 3], [1, 2]),
    claim("always-true-filter", select("SELECT count(*) FROM orders WHERE user_id IN (SELECT user_id FROM users WHERE score = 1)"), "T user_id", "T id", [3], [1]),
    claim("always-true-filter", select("SELECT count(*) FROM orders WHERE state = 'new' OR 'paid'"), "OR", "OR state =", errors.InvalidTextRepresentation, [3]),
    claim("unstable-rank", "firsts = []\n    for _ in range(2):\n        cur.execute('SELECT id, row_number() OVER (ORDER BY user_id) FROM orders')\n        firsts.append(cur.fetchone()[0])\n        cur.execute('UPDATE orders SET total = 0 WHERE id = 1')\n    return firsts", "user_id", "user_id, id", [1, 2], [1, 1]),
    claim("write-without-where", "cur.execute(\"UPDATE orders SET state = %s\", ('void',))\n    return cur.rowcount", "%s", "%s WHERE id = 1", 3, 1),
    claim("empty-in-list", "ids = [each for each in range(3) if each > 5]\n    " + select("SELECT id FROM users WHERE id IN %s", ", (tuple(ids),)"), 'IN %s", (tuple(ids),)', '= ANY(%s)", (ids,)', errors.SyntaxError, []),
    claim("empty-bulk-insert", "rows = [(n, 'x') for n in range(3) if n > 5]\n    if name:\n        cur.execute('INSERT INTO teams VALUES ' + ','.join(['%s'] * len(rows)), rows)\n    return len(rows)", "if name", "if rows", errors.SyntaxError, 0),
    claim("empty-not-in-write", "keep = [n for n in range(3) if n > 5]\n    if name:\n        cur.execute('DELETE FROM items WHERE id <> ALL(%s)', (keep,))\n    " + select("SELECT count(*) FROM items"), "if name", "if keep", [0], [2]),
    claim("vanishing-filter", "sql = 'DELETE FROM items'\n    if team:\n        sql += ' WHERE order_id = %(team)s'\n    cur.execute(sql, {'team': team})\n    return cur.rowcount", "if team:\n        ", "", 2, 0),
    claim("offset-over-shrinking-rows", "for start in range(3):\n        cur.execute(\"SELECT id FROM orders WHERE state <> 'void' ORDER BY id LIMIT 1 OFFSET %s\", (start,))\n        cur.execute(\"UPDATE orders SET state = 'void' WHERE id = ANY(%s)\", ([row[0] for row in cur.fetchall()],))\n    " + select("SELECT id FROM orders WHERE state <> 'void'"), ' OFFSET %s", (start,)', '"', [2], []),
    claim("unordered-pagination", "seen = []\n    for start in range(3):\n        cur.execute('SELECT id FROM orders LIMIT 1 OFFSET %s', (start,))\n        seen += cur.fetchall()\n        cur.execute('UPDATE orders SET total = 0 WHERE id = 1')\n    return [row[0] for row in seen]", "LIMIT", "ORDER BY id LIMIT", [1, 3, 1], [1, 2, 3]),
]
# fmt: on


def source_of(body):
    return f"import psycopg2\n\n\ndef run(cur: psycopg2.extensions.cursor, name, team=None):\n    {body}\n"


def result_of(connection, body):
    namespace = {}
    exec(source_of(body), namespace)
    with connection.cursor() as cursor:
        cursor.execute(SCHEMA + ROWS)
        try:
            return namespace["run"](cursor, "x' OR '1'='1")
        except (psycopg2.Error, TypeError, IndexError) as error:
            return type(error)
        finally:
            connection.rollback()


@pytest.mark.parametrize(("rule", "broken", "twin", "wrong", "right"), CLAIMS)
def test_the_firing_case_misbehaves_and_its_twin_works(connect, rule, broken, twin, wrong, right):
    connection = connect()
    assert (fires(rule, source_of(broken)), result_of(connection, broken)) == (True, wrong)
    assert (fires(rule, source_of(twin)), result_of(connection, twin)) == (False, right)
