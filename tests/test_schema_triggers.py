"""What the rules that rest on the schema claim about the database, run on a real PostgreSQL."""

import psycopg2.errors
import pytest


@pytest.fixture
def run(connect):
    cursor = connect(autocommit=True).cursor()

    def rows(sql, *values):
        cursor.execute(sql, values or None)
        return [row[0] for row in cursor] if cursor.description else []

    rows("CREATE TABLE posts (id int PRIMARY KEY, score int NOT NULL, deleted_at date)")
    rows("INSERT INTO posts SELECT n, n % 3 FROM generate_series(1, 90) AS n")
    return rows


def test_tied_rows_repeat_and_vanish_across_pages_with_no_write_between(run):
    def seen(order):
        page = f"SELECT id FROM posts ORDER BY {order} LIMIT 5 OFFSET %s"
        return {row for offset in range(0, 90, 5) for row in run(page, offset)}

    assert len(seen("score")) < 90
    assert len(seen("score, id")) == 90


def test_tied_rows_swap_ranks(run):
    def ranks():
        numbered = "SELECT row_number() OVER (ORDER BY {}) FROM posts ORDER BY id"
        return run(numbered.format("score")), run(numbered.format("score, id"))

    tied, total = ranks()
    run("UPDATE posts SET score = score WHERE id = 3")
    assert ranks()[0] != tied
    assert ranks()[1] == total


@pytest.mark.parametrize(
    ("column", "order", "is_whole"),
    [("id", "id", True), ("id", "id DESC", False), ("id", "score, id", False), ("score", "score, id", False)],
)
def test_only_a_cursor_that_matches_a_unique_order_reaches_each_row_once(run, column, order, is_whole):
    seen, cursor = [], -1
    for _ in range(18):
        if page := run(f"SELECT id FROM posts WHERE {column} > %s ORDER BY {order} LIMIT 5", cursor):
            seen += page
            (cursor,) = run(f"SELECT {column} FROM posts WHERE id = %s", page[-1])
    assert (sorted(seen) == list(range(1, 91))) is is_whole


def test_a_join_to_many_inflates_a_sum_and_shrinks_a_page(run):
    run("CREATE TABLE likes AS SELECT 1 AS post_id FROM generate_series(1, 3)")
    joined = "FROM posts LEFT JOIN likes ON post_id = id"
    assert run(f"SELECT sum(score) {joined}") == [92]
    assert run("SELECT sum(score) FROM posts") == [90]
    assert run(f"SELECT id {joined} ORDER BY id LIMIT 3") == [1, 1, 1]
    assert run(f"SELECT DISTINCT id {joined} ORDER BY id LIMIT 3") == [1, 2, 3]


def test_a_soft_deleted_row_is_counted_without_the_filter_and_hidden_by_it(run):
    run("UPDATE posts SET deleted_at = now() WHERE id = 1")
    assert run("SELECT count(*) FROM posts WHERE score = 1") == [30]
    assert run("SELECT count(*) FROM posts WHERE score = 1 AND deleted_at IS NULL") == [29]
    assert run("SELECT id FROM posts WHERE id = 1 AND deleted_at IS NULL") == []


@pytest.mark.parametrize(
    ("query", "error", "migration"),
    [
        ("SELECT title FROM posts", psycopg2.errors.UndefinedColumn, "ADD title text"),
        ("INSERT INTO posts (id) VALUES (0)", psycopg2.errors.NotNullViolation, "DROP score"),
        ("INSERT INTO posts VALUES (0, NULL)", psycopg2.errors.NotNullViolation, "ALTER score DROP NOT NULL"),
    ],
)
def test_a_changed_model_fails_until_its_migration_runs(run, query, error, migration):
    with pytest.raises(error):
        run(query)
    run(f"ALTER TABLE posts {migration}")
    run(query)
