"""Claims about names that code looks up before it reaches a real PostgreSQL: SQL blocks and model fields."""

import pytest
from sql_claims import ROWS, SCHEMA, fires
from sqlalchemy import exc
from test_orm_claims import MODELS, result_of

BLOCKS = "-- name: user-name(id)$\nSELECT name FROM users WHERE id = :id;\n"
LOADER = 'import aiosql\n\nqueries = aiosql.from_path("schema.sql", "psycopg2")\n\n\ndef run(conn):\n    return queries.{}(conn, id=1)\n'


def run_block(connection, name):
    namespace = {}
    exec(LOADER.format(name), namespace)
    return namespace["run"](connection)


def test_a_block_that_the_file_lacks_throws_and_its_twin_works(connect, tmp_path, monkeypatch):
    (tmp_path / "schema.sql").write_text(BLOCKS)
    monkeypatch.chdir(tmp_path)
    connection = connect()
    connection.cursor().execute(SCHEMA + ROWS)
    assert fires("unknown-sql-block", LOADER.format("username"), schema=BLOCKS)
    with pytest.raises(AttributeError):
        run_block(connection, "username")
    assert not fires("unknown-sql-block", LOADER.format("user_name"), schema=BLOCKS)
    assert run_block(connection, "user_name") == "ann"


@pytest.mark.parametrize(
    ("field", "is_reported", "result"), [("nmae", True, exc.InvalidRequestError), ("name", False, 1)]
)
def test_a_field_that_the_model_lacks_throws_and_its_twin_works(connect, field, is_reported, result):
    body = f"return session.query(User).filter_by({field}='ann').count()"
    assert (fires("unknown-field", MODELS + body), result_of(connect(), body)) == (is_reported, result)
