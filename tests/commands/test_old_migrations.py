RULE = "required-column-without-default"


def test_a_scan_rates_a_long_applied_migration_low_unless_it_is_named_or_settings_rate_it(project):
    files = {f"migrations/{n:03}_add.sql": f"CREATE TABLE t{n} (id int);" for n in range(1, 60)}
    project.commit(files | {"migrations/045_add.sql": "ALTER TABLE t1 ADD COLUMN a int NOT NULL;"})

    def severities(*paths):
        return [finding["severity"] for finding in project.report("scan", "--rule", RULE, *paths)["findings"]]

    assert severities() == ["low"]
    assert severities("migrations/045_add.sql") == ["medium"]
    project.write({"bughunt.toml": f'[rules]\n{RULE} = "high"\n'})
    assert severities() == ["high"]


def test_the_first_dozens_of_migrations_may_meet_only_empty_databases(project):
    project.commit({f"migrations/{n:03}_add.sql": f"CREATE TABLE t{n} (id int);" for n in range(1, 20)})
    project.commit({"migrations/020_add.sql": "ALTER TABLE t1 ADD COLUMN a int NOT NULL;"})
    assert [each["severity"] for each in project.report("scan", "--rule", RULE)["findings"]] == ["low"]


def test_an_entity_that_nothing_uses_yet_needs_no_table_yet(project):
    entity = 'import {{ Entity, PrimaryColumn }} from "typeorm";\n@Entity("{}")\nexport class {} {{ @PrimaryColumn() id: number; }}'
    files = {f"migrations/{n:03}_add.sql": f"CREATE TABLE t{n} (id int);" for n in range(12)}
    files |= {f"src/t{n}.ts": entity.format(f"t{n}", f"T{n}") for n in range(3)}
    project.commit(files | {"src/coupon.ts": entity.format("coupons", "Coupon")})

    def severities():
        report = project.report("scan", "--rule", "model-without-migration", "src/coupon.ts")
        return [finding["severity"] for finding in report["findings"]]

    assert severities() == ["low"]
    project.commit({"src/shop.ts": 'import { Coupon } from "./coupon";\nexport const all = (db) => db.find(Coupon);'})
    assert severities() == ["high"]


def test_a_scan_takes_the_models_of_a_long_history_to_be_in_use(project):
    files = {f"prisma/migrations/{n:03}/migration.sql": f'CREATE TABLE "T{n}" ("id" INTEGER);' for n in range(12)}
    project.commit(files | {"prisma/schema.prisma": "model T1 {\n  id Int @id\n  note String?\n}\n"})

    def severities(*paths):
        report = project.report("scan", "--rule", "model-without-migration", *paths)
        return [finding["severity"] for finding in report["findings"]]

    assert severities() == ["low"]
    assert severities("prisma/schema.prisma") == ["high"]


def test_in_a_grown_project_a_down_step_is_firm_only_for_a_name_that_never_existed(project):
    project.write({f"shop/part{n}.py": "" for n in range(20)})
    script = "-- migrate:up\nCREATE TABLE {} (id int);\n-- migrate:down\nDROP TABLE {};\n"
    tables = [("users", "users"), ("logins", "login"), ("visits", "users")]
    project.commit({f"migrations/00{n}_add.sql": script.format(*pair) for n, pair in enumerate(tables)})
    findings = project.report("scan", "--rule", "down-does-not-undo-up")["findings"]
    assert [(each["path"], each["severity"]) for each in findings] == [
        ("migrations/001_add.sql", "medium"),
        ("migrations/002_add.sql", "low"),
    ]
