import pytest
from hypothesis import given
from hypothesis import strategies as st
from project import repo_of

from bughunt.api.migrations import is_migration, migration_at, series_in, steps_on_table


def steps(text, path="migrations/1_change.sql"):
    return migration_at(repo_of({path: text}), path).steps


def outline(text, path="migrations/1_change.sql"):
    return [
        " ".join([step.kind, step.target, step.new_name, *sorted(step.traits)]).split() for step in steps(text, path)
    ]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('ALTER TABLE ONLY "public"."User" RENAME "a b" TO c', ["rename_column User.a b c"]),
        ("alter table Users add x int, drop column if exists y", ["add_column users.x", "drop_column users.y guarded"]),
        ("ALTER TABLE t ADD CONSTRAINT k CHECK (x > 0) NOT VALID", ["add_key k not_valid"]),
        ("ALTER TABLE t VALIDATE CONSTRAINT k; ALTER INDEX i RENAME TO j", ["validate_key k", "rename_key i j index"]),
        ("CREATE UNIQUE INDEX CONCURRENTLY ON t USING btree (a DESC)", ["add_key t (a) concurrent index"]),
        ("ALTER TABLE `t` CHANGE a b varchar(9) NOT NULL", ["rename_column t.a b", "redefine_column t.b"]),
        ("CREATE TABLE [t] (key varchar(9), KEY k (key))", ["create_table t", "add_column t.key inline", "add_key t (key) index inline"]),
        ("CREATE TABLE t AS SELECT 1", ["create_table t", "unread t inline"]),
        ("DO $x$ BEGIN IF a THEN DROP TABLE t; END IF; DROP TABLE u; END $x$", ["drop_table t conditional guarded", "drop_table u"]),
        ("DO $1", ["unread"]),
        ("DO $$ BEGIN EXECUTE format('DROP TABLE %I', name); END $$", ["unread"]),
        ("CREATE FUNCTION f() RETURNS void AS $$ DROP TABLE t; $$", ["other"]),
        ("ALTER TABLE t FROBNICATE x", ["unread t"]),
        ("WITH old AS (SELECT 1) DELETE FROM t WHERE x", ["delete t"]),
        ("DROP TABLE a;\n-- +goose Down\nDROP TABLE b;", ["drop_table a"]),
    ],
)  # fmt: skip
def test_sql_lowers_to_steps(sql, expected):
    assert outline(sql) == [each.split() for each in expected]


WORDS = (
    "CREATE ALTER DROP TABLE INDEX ADD COLUMN CONSTRAINT DEFAULT REFERENCES DO $$ $ IF ON RENAME KEY t ( ) , ; ' \" . é"
)


@given(
    st.sampled_from(["", "DO", "ALTER TABLE t", "CREATE TABLE t (", "DO $$ BEGIN"]),
    st.lists(st.sampled_from(WORDS.split())),
)
def test_broken_sql_gives_steps_inside_the_file(opening, words):
    text = " ".join([opening, *words])
    assert all(0 <= step.node.start <= step.node.end <= len(text.encode()) for step in steps(text))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("migrations/1_a.sql", "ALTER TABLE shop_order ADD user_id int NOT NULL REFERENCES shop_user ON DELETE CASCADE"),
        ("shop/migrations/0002_a.py", 'class Migration(m.Migration):\n operations = [m.AddField("order", "user", ForeignKey("User", on_delete=m.CASCADE))]'),
        ("versions/a.py", 'def upgrade():\n op.add_column("shop_order", Column("user_id", Integer, ForeignKey("shop_user.id", ondelete="CASCADE"), nullable=False))'),
        ("migrations/1_a.js", 'exports.up = (knex) => knex.schema.table("shop_order", (t) => { t.integer("user_id").notNullable().references("shop_user.id").onDelete("CASCADE") })'),
        ("migrations/1_a.js", 'exports.up = (queryInterface) => queryInterface.addColumn("shop_order", "user_id", { allowNull: false, references: { model: "shop_user" }, onDelete: "CASCADE" })'),
        ("migrations/1_a.ts", 'export const up = (db: Kysely) => db.schema.alterTable("shop_order").addColumn("user_id", "int", (c) => c.notNull().references("shop_user.id").onDelete("cascade")).execute()'),
        ("migrations/1_a.js", 'exports.up = (pgm) => pgm.addColumns("shop_order", { user_id: { notNull: true, references: "shop_user", onDelete: "CASCADE" } })'),
    ],
)  # fmt: skip
def test_every_runner_lowers_alike(path, text):
    added, linked = steps(text, path)
    assert (added.kind, added.target, added.column.is_nullable) == ("add_column", "shop_order.user_id", False)
    assert (linked.key.columns, linked.key.references, linked.key.on_delete) == (("user_id",), "shop_user", "cascade")


def test_numbers_order_a_series_and_down_files_are_not_in_it():
    names = ["V1__a.sql", "V1.1__b.sql", "V2__c.sql", "V10__d.sql"]
    repo = repo_of({f"db/{name}": "" for name in [*reversed(names), "U2__c.sql"]})
    assert series_in(repo, "db") == [f"db/{name}" for name in names]


def test_a_history_follows_renames_and_dropped_indexes():
    repo = repo_of(
        {
            "migrations/1.sql": "CREATE TABLE a (x int); CREATE INDEX i ON a (x); CREATE TABLE other (x int);",
            "migrations/2.sql": "ALTER TABLE a RENAME TO b;",
            "migrations/3.sql": "DROP INDEX i;",
        }
    )
    kinds = [step.kind for step in steps_on_table(repo, "b", "app.py")]
    assert kinds == ["create_table", "add_column", "add_key", "rename_table", "drop_key"]


@pytest.mark.parametrize("path", ["migrations/__init__.py", "migrations/env.py", "src/migrate.ts", "queries/users.sql"])
def test_other_files_are_not_migrations(path):
    assert not is_migration(repo_of({path: "x"}), path)
