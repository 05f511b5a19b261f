"""Claims about Knex, Drizzle and Sequelize, through those libraries on a real PostgreSQL."""

import json
import shutil
import subprocess

import pytest
from sql_claims import ROWS, SCHEMA, claim, fires
from tools import required

PACKAGES = ("pg@8.13.1", "knex@3.1.0", "drizzle-orm@0.38.4", "sequelize@6.37.5")
NOTES = """
CREATE TABLE notes (id int PRIMARY KEY, user_id int NOT NULL, "deletedAt" timestamptz);
INSERT INTO notes VALUES (1, 1, NULL), (2, 1, now());
"""
KNEX = """
import connect from "knex";

const knex = connect({ client: "pg", connection: {} });
const live = () => knex("notes").whereNull("deletedAt");
const liveOf = (user) => knex("notes").where("user_id", user).whereNull("deletedAt");
"""
DRIZZLE = """
import { and, eq, isNull } from "drizzle-orm";
import { drizzle } from "drizzle-orm/node-postgres";
import { integer, pgTable, text } from "drizzle-orm/pg-core";
import pg from "pg";

const db = drizzle(new pg.Pool());
const users = pgTable("users", { id: integer("id").primaryKey(), score: integer("score") });
const orders = pgTable("orders", { id: integer("id").primaryKey(), userId: integer("user_id"), state: text("state") });
"""
SEQUELIZE = """
import { DataTypes, Op, Sequelize } from "sequelize";

const { PGHOST, PGUSER, PGDATABASE } = process.env;
const sequelize = new Sequelize(PGDATABASE, PGUSER, null, { dialect: "postgres", host: PGHOST, logging: false });
const Note = sequelize.define(
  "Note",
  { user_id: DataTypes.INTEGER },
  { tableName: "notes", paranoid: true, createdAt: false, updatedAt: false },
);
"""
REPORT = """
console.log(JSON.stringify(await run().catch((error) => error.message)));
process.exit();
"""


def program(setting, body):
    return f"{setting}\nasync function run(user) {{\n  {body}\n}}\n"


# fmt: off
CLAIMS = [
    claim("empty-bulk-insert", program(KNEX, 'const rows = [1].filter((n) => n > 5).map((id) => ({ id }));\n  if (knex) await knex("notes").insert(rows);\n  return rows.length;'), "if (knex)", "if (rows.length)", "The query is empty", 0),
    claim("null-read-as-value", program(DRIZZLE, "const rows = await db.select().from(users).leftJoin(orders, eq(orders.userId, users.id));\n  return rows.map((row) => row.orders.state).length;"), "orders.state", "orders?.state", "Cannot read properties of null (reading 'state')", 4),
    claim("builder-or-escapes", program(KNEX, 'return (await knex("orders").where("user_id", 1).where("state", "new").orWhere("state", "paid")).length;'), '"state", "new").orWhere("state", "paid")', '(either) => either.where("state", "new").orWhere("state", "paid"))', 3, 2),
    claim("missing-soft-delete-filter", program(KNEX, 'return (await knex("notes").where("user_id", 1)).length;'), "1))", '1).whereNull("deletedAt"))', 2, 1),
    claim("replaced-filter", program(DRIZZLE, 'return (await db.select().from(orders).where(eq(orders.userId, 1)).where(eq(orders.state, "paid"))).length;'), 'eq(orders.userId, 1)).where(eq(orders.state, "paid")', 'and(eq(orders.userId, 1), eq(orders.state, "paid"))', 2, 1),
    claim("language-operator-in-filter", program(DRIZZLE, 'return (await db.select().from(orders).where(eq(orders.userId, 1) && eq(orders.state, "paid"))).length;'), 'eq(orders.userId, 1) && eq(orders.state, "paid")', 'and(eq(orders.userId, 1), eq(orders.state, "paid"))', 2, 1),
    claim("undefined-in-filter", program(DRIZZLE, "return (await db.select().from(users).where(eq(users.score, null))).length;"), "eq(users.score, null)", "isNull(users.score)", 0, 1),
    claim("undefined-in-filter", program(SEQUELIZE, "return await Note.count({ where: { user_id: user?.id } });"), "user?.id", "user?.id ?? null", 'WHERE parameter "user_id" has invalid "undefined" value', 0),
    claim("deleted-row-hidden", program(SEQUELIZE, "return (await Note.findAll({ where: { deletedAt: { [Op.ne]: null } } })).length;"), "{ where", "{ paranoid: false, where", 0, 1),
]
# fmt: on


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--fetch-retries=1", *PACKAGES]
    is_installed = shutil.which("npm") and subprocess.run(install, capture_output=True).returncode == 0
    required(is_installed, "npm and a package index")
    return folder


@pytest.mark.parametrize(("rule", "broken", "twin", "wrong", "right"), CLAIMS)
def test_the_firing_case_misbehaves_and_its_twin_works(connect, libraries, rule, broken, twin, wrong, right):
    connection = connect(autocommit=True)
    connection.cursor().execute(SCHEMA + ROWS + NOTES)
    server = {"PGHOST": connection.info.host, "PGUSER": connection.info.user, "PGDATABASE": connection.info.dbname}

    def outcome_of(source):
        node = [shutil.which("node"), "--input-type=module"]
        done = subprocess.run(node, input=source + REPORT, cwd=libraries, env=server, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return fires(rule, source, "shop.js"), json.loads(done.stdout)

    assert (outcome_of(broken), outcome_of(twin)) == ((True, wrong), (False, right))
