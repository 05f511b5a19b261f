"""Tables as models, migrations and dumps define them."""

import json

import pytest
from project import repo_of

from bughunt.api.schema import dialect_of, related_table, relation_of, table_before, table_named

MODELS = {
    "django": {
        "shop/models.py": """
            from django.db import models
            class Stamped(models.Model):
                note = models.TextField(null=True)
                class Meta:
                    abstract = True
            class Team(models.Model):
                class Meta:
                    db_table = "teams"
            class Member(Stamped):
                team = models.ForeignKey(Team, on_delete=models.CASCADE)
                handle = models.TextField(db_column="nick")
                class Meta:
                    db_table = "members"
                    constraints = [models.UniqueConstraint(fields=["team", "handle"], name="one")]
        """
    },
    "sqlalchemy": {
        "models.py": """
            from sqlalchemy import ForeignKey, UniqueConstraint
            from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship
            class Base(DeclarativeBase): ...
            class Member(Base):
                __tablename__ = "members"
                __table_args__ = (UniqueConstraint("team_id", "nick"), {"comment": "x"})
                id: Mapped[int] = mapped_column(primary_key=True)
                team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
                handle: Mapped[str] = mapped_column("nick")
                note: Mapped[str | None]
                team: Mapped["Team"] = relationship()
        """
    },
    "prisma": {
        "prisma/schema.prisma": """
            model Team {
              id Int @id
              @@map("teams")
            }
            model Member {
              id     Int     @id
              teamId Int     @map("team_id") // Café }
              handle String  @map("nick") @default("{}")
              note   String?
              team   Team    @relation(fields: [teamId], references: [id])
              @@unique([teamId, handle(sort: Desc)])
              @@map("members")
            }
        """
    },
    "drizzle": {
        "schema.ts": """
            const teams = pgTable("teams", { id: serial("id").primaryKey() });
            const shared = { note: text("note") };
            const members = pgTable("members", {
              id: serial("id").primaryKey(),
              teamId: integer("team_id").notNull().references(() => teams.id),
              handle: text("nick").notNull(),
              ...shared,
            }, (t) => [uniqueIndex("one").on(t.teamId, t.handle)]);
            relations(members, ({ one }) => ({ team: one(teams) }));
        """
    },
    "sequelize": {
        "member.js": """
            const { Model, DataTypes } = require("sequelize");
            class Member extends Model {
              static associate(models) { this.belongsTo(models.Team, { as: "team" }); }
            }
            Member.init({
              teamId: { type: DataTypes.INTEGER, allowNull: false, unique: "one", references: { model: "teams" } },
              handle: { type: DataTypes.TEXT, field: "nick", allowNull: false, unique: "one" },
              note: { type: DataTypes.TEXT, allowNull: true },
            }, { underscored: true, timestamps: false });
        """
    },
    "sequelize decorators": {
        "member.ts": """
            import { Model } from "sequelize-typescript";
            @Table({ tableName: "members", timestamps: false, indexes: [{ unique: true, fields: ["team_id", "nick"] }] })
            export class Member extends Model {
              @PrimaryKey @Column id: number;
              @AllowNull(false) @Column({ field: "team_id", references: { model: "teams" } }) teamId: number;
              @Column({ field: "nick", allowNull: false }) handle: string;
              @AllowNull @Column(DataType.TEXT) note: string;
              @Column(DataType.VIRTUAL) label: string;
              @BelongsTo(() => Team) team: Team;
            }
        """
    },
    "typeorm": {
        "member.ts": """
            @Entity("teams") class Team { @PrimaryGeneratedColumn() id: number; }
            @Entity("members") @Unique(["team", "handle"])
            export class Member {
              @PrimaryGeneratedColumn() id: number;
              @Column({ name: "nick" }) handle: string;
              @Column("text", { nullable: true }) note: string;
              @ManyToOne(() => Team, { nullable: false }) @JoinColumn({ name: "team_id" }) team: Team;
            }
        """
    },
}
HISTORY = [
    "CREATE TABLE squads (squad_id serial PRIMARY KEY); CREATE TABLE people (id serial PRIMARY KEY, "
    "squad int REFERENCES squads (squad_id), name text UNIQUE, age int, gone int UNIQUE);",
    "CREATE TABLE IF NOT EXISTS people (other int); ALTER TABLE people DROP CONSTRAINT people_name_key, "
    "DROP COLUMN gone, ALTER age SET NOT NULL; CREATE UNIQUE INDEX brief ON people (age);",
    "DROP INDEX brief; CREATE UNIQUE INDEX pair ON people (squad, name);",
    "ALTER TABLE people ADD CONSTRAINT pair UNIQUE USING INDEX pair; ALTER TABLE people RENAME name TO nick;",
    "ALTER TABLE people RENAME TO members; ALTER TABLE squads RENAME TO teams;",
]


def with_history(scripts):
    return repo_of({f"migrations/{number}_step.sql": script for number, script in enumerate(scripts, 1)})


@pytest.mark.parametrize("orm", MODELS)
def test_every_orm_gives_the_same_table(orm):
    table = table_named(repo_of(MODELS[orm]), "members", "query.sql")
    nullability = {name: column.is_nullable for name, column in table.columns.items()}
    assert nullability == {"id": False, "team_id": False, "nick": False, "note": True}
    assert table.primary_key == ("id",)
    assert (table.is_unique(["team_id", "handle"]), table.is_unique(["handle"])) == (True, False)
    assert [(key.columns, key.target) for key in table.foreign_keys] == [(("team_id",), "teams")]
    assert not table.relations["team"].is_many


def test_a_relation_is_found_from_its_other_end():
    repo = repo_of(MODELS["django"])
    members = relation_of(repo, table_named(repo, "teams", "shop/views.py"), "member_set")
    assert members.is_many
    assert related_table(repo, members).name == "members"


def test_folded_migrations_match_postgres(connect):
    cursor = connect(autocommit=True).cursor()
    for script in HISTORY:
        cursor.execute(script)
    table = table_named(with_history(HISTORY), "members", "app.py")
    cursor.execute(
        "SELECT column_name, is_nullable = 'YES' FROM information_schema.columns WHERE table_name = 'members'"
    )
    assert {name: column.is_nullable for name, column in table.columns.items()} == dict(cursor.fetchall())
    cursor.execute("SELECT indexname FROM pg_indexes WHERE tablename = 'members'")
    assert {index.name for index in table.indexes} == {name for (name,) in cursor}
    cursor.execute("SELECT conname, confrelid::regclass::text FROM pg_constraint WHERE contype = 'f'")
    assert [(key.name, key.target) for key in table.foreign_keys] == cursor.fetchall()
    assert table.is_unique(["squad", "nick"])


def test_a_renamed_table_is_known_by_its_old_name_only_before():
    repo = with_history(HISTORY)
    assert table_named(repo, "people", "app.py") is None
    assert table_before(repo, "people", "migrations/2_step.sql").is_unique(["name"]) is True
    assert table_before(repo, "people", "migrations/3_step.sql").is_unique(["name"]) is False


def test_what_cannot_be_read_is_unknown():
    table = table_named(with_history(["CREATE TABLE a (LIKE b, x int);"]), "a", "app.py")
    assert not table.lacks("y")
    assert table.is_unique(["x"]) is None


def test_a_dump_stands_for_the_releases_up_to_its_own():
    repo = repo_of(
        {
            "schema/full/5/full.sql.postgres": "CREATE TABLE a (x int);",
            "schema/delta/4/old.sql": "ALTER TABLE a ADD COLUMN gone int;",
            "schema/delta/6/new.sql.postgres": "ALTER TABLE a ADD COLUMN y int;",
            "schema/delta/7/redo.sql.sqlite": "CREATE TABLE b (x int); DROP TABLE a; ALTER TABLE b RENAME TO a;",
        }
    )
    assert list(table_named(repo, "a", "app.py").columns) == ["x", "y"]


def test_keys_may_be_in_a_file_beside_the_dump():
    repo = repo_of({"sql/tables.sql": "CREATE TABLE a (x int);", "sql/keys.sql": "CREATE UNIQUE INDEX i ON a (x);"})
    assert table_named(repo, "a", "app.py").is_unique(["x"])


def test_each_package_has_its_own_schema_and_dialect():
    repo = repo_of(
        {
            "a/package.json": '{"dependencies": {"pg": "8"}}',
            "a/migrations/1_users.sql": "CREATE TABLE users (email text);",
            "b/package.json": '{"dependencies": {"mysql2": "3"}}',
            "b/migrations/1_users.sql": "CREATE TABLE users (phone text);",
        }
    )
    found = [(list(table_named(repo, "users", path).columns), dialect_of(repo, path)) for path in ("a/x.js", "b/x.js")]
    assert found == [(["email"], "postgres"), (["phone"], "mysql")]


def test_the_command_prints_tables_and_where_they_come_from(project):
    first = project.commit({"migrations/1_a.sql": "CREATE TABLE notes (id bigserial PRIMARY KEY);"})
    project.commit({"migrations/2_b.sql": "\nALTER TABLE notes ADD COLUMN body text;"})
    assert "body text null migrations/2_b.sql:2" in " ".join(project.run("schema", "notes").stdout.split())
    (table,) = json.loads(project.run("schema", "--rev", first, "--format", "json").stdout)["tables"]
    assert (table["dialect"], [column["name"] for column in table["columns"]]) == ("postgres", ["id"])
    missing = project.run("schema", "note")
    assert (missing.returncode, "Did you mean `notes`?" in missing.stderr) == (2, True)


@pytest.mark.parametrize("other", ["worker/schema.sql", "worker/migrations/001_init.sql"])
def test_a_large_application_that_creates_its_own_tables_is_not_served_by_an_inner_package(other):
    files = {f"src/part{number}.ts": "" for number in range(101)} | {
        "package.json": "{}",
        "src/tables.ts": "export const TABLES = `CREATE TABLE notes (id text, draft text)`;",
        "worker/package.json": "{}",
        other: "CREATE TABLE notes (id text, synced_at text);",
    }
    repo = repo_of(files)
    assert list(table_named(repo, "notes", "src/notes.ts").columns) == ["id", "draft"]
    assert list(table_named(repo, "notes", "worker/index.ts").columns) == ["id", "synced_at"]


def test_sql_servers_identity_fills_its_column():
    repo = repo_of({"migrations/001.sql": "CREATE TABLE notes (id int NOT NULL IDENTITY(1,1), size int NOT NULL);"})
    columns = table_named(repo, "notes", "app.py").columns
    assert [columns[name].has_default for name in ("id", "size")] == [True, False]
