"""The model of a statement, and the link between a query and its SQL."""

from random import Random

import pytest
from project import repo_of

from bughunt.api.queries import queries
from bughunt.api.sql import block_users, clauses_of, placeholders_in, sql_statements
from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

BLOCKS = {
    "shop/orders.sql": "-- BLOCK pay\nUPDATE orders SET state = $state WHERE id = $id AND paid_at IS NULL;\n",
    "shop/orders.ts": """
        import { executeRow, loadSqlEquiv } from '@prairielearn/postgres';
        const sql = loadSqlEquiv(import.meta.url);
        export const pay = (orderId) => executeRow(sql.pay, { id: orderId, state: 'paid' });
    """,
}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("a = ? AND data ? 'k' AND data ?| b", [("?", "")]),
        ("a = %s AND b LIKE '%s' AND c = %(name)s AND d %% 2", [("%s", ""), ("%(name)s", "name")]),
        ("a = $2::int AND b = $name -- $3", [("$1", "2"), ("$name", "name")]),
        (
            "a[1:n] = :value AND b IN (:...ids) AND c @> @tags",
            [(":name", "value"), (":name", "ids"), ("@name", "tags")],
        ),
    ],
)
def test_placeholders_are_told_from_operators_strings_and_comments(sql, expected):
    assert [(each.style, each.name) for each in placeholders_in(sql)] == expected


def test_a_block_is_a_query_at_its_call_with_the_values_bound_there():
    repo = repo_of(BLOCKS)
    [query] = queries(repo, repo.module("shop/orders.ts"))
    clauses = clauses_of(repo, query)
    assert (query.kind, query.table, query.rows, query.sql_node.module.path) == (
        "update",
        "orders",
        "one",
        "shop/orders.sql",
    )
    assert [(each.column, each.operator, each.value and each.value.text) for each in clauses.filters] == [
        ("id", "=", "orderId"),
        ("paid_at", "is null", None),
    ]
    assert clauses.written["state"].text == "'paid'"
    assert list(block_users(repo, "shop/orders.sql")) == ["shop/orders.ts"]


def test_aiosql_endings_give_the_row_count():
    repo = repo_of(
        {
            "db/users.sql": "-- name: get-user(id)^\nSELECT name FROM users WHERE id = :id;\n-- name: drop-user!\nDELETE FROM users WHERE id = :id;\n",
            "app.py": "import aiosql\nq = aiosql.from_path('db', 'psycopg2')\nq.get_user(conn, id=1)\nq.drop_user(conn, id=1)\n",
        }
    )
    assert [(query.kind, query.rows) for query in queries(repo, repo.module("app.py"))] == [
        ("select", "first"),
        ("delete", "none"),
    ]
    assert set(block_users(repo, "db/users.sql")) == {"app.py"}


def test_parts_are_located_at_their_own_lines_in_a_string_with_holes():
    repo = repo_of(
        {
            "a.py": 'def f(cur, n):\n    cur.execute(f"""\n        SELECT u.id, \'é\'\n        FROM users u\n        WHERE u.id > {n}\n        ORDER BY u.id""")\n'
        }
    )
    [statement] = sql_statements(repo, repo.module("a.py"))
    root = statement.root
    assert [
        statement.at(part).line for part in (root.outputs[0].expr, root.sources[0], root.where, root.order[0].expr)
    ] == [3, 4, 5, 6]


WORDS = "SELECT FROM WHERE JOIN LEFT ON USING AND OR NOT IN EXISTS NULL ORDER BY DESC LIMIT GROUP UNION VALUES SET AS DISTINCT users u u.id id * ( ) , = ? $1 1 'a' sum(id) array_agg(u)"


@pytest.mark.parametrize(
    "opening", ["SELECT id FROM users u", "UPDATE users SET id = 1", "INSERT INTO users (id)", "SELECT"]
)
def test_no_rule_crashes_on_scrambled_sql(opening):
    choose = Random(0).choices
    calls = [
        f'cur.execute("{opening} {" ".join(choose(WORDS.split(), k=1 + number % 6))}").fetchone()[0]'
        for number in range(150)
    ]
    files = {"schema.sql": "CREATE TABLE users (id int PRIMARY KEY);", "a.py": "\n".join(calls)}
    rules = [rule for rule in built_in_rules() if rule.seam == "sql"]
    assert Hunt(Change(None, Snapshot.of_texts(files)), rules).run().crashes == []
