RULE = "required-column-without-default"


def test_a_scan_rates_a_long_applied_migration_low_unless_it_is_named_or_settings_rate_it(project):
    files = {f"migrations/{n:03}_add.sql": f"CREATE TABLE t{n} (id int);" for n in range(1, 40)}
    project.commit(files | {"migrations/020_add.sql": "ALTER TABLE t1 ADD COLUMN a int NOT NULL;"})

    def severities(*paths):
        return [finding["severity"] for finding in project.report("scan", "--rule", RULE, *paths)["findings"]]

    assert severities() == ["low"]
    assert severities("migrations/020_add.sql") == ["high"]
    project.write({"bughunt.toml": f'[rules]\n{RULE} = "medium"\n'})
    assert severities() == ["medium"]
