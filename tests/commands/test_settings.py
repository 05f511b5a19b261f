import pytest
from project import Project
from sources import FINE, PAGING, assert_could_not_check, listed, paged, paths_in

RULE_OFF = f'[rules]\n{PAGING} = "off"\n'


@pytest.mark.parametrize(
    ("settings", "severities"),
    [
        ({"bughunt.toml": ""}, ["medium"]),
        ({"bughunt.toml": RULE_OFF}, []),
        ({"bughunt.toml": b"\xef\xbb\xbf" + RULE_OFF.replace("\n", "\r\n").replace("off", "OFF").encode()}, []),
        ({"bughunt.toml": "[seams]\nsql = false\n"}, []),
        ({"bughunt.toml": f"[seams]\nsql = false\n[rules]\n{PAGING} = true\n"}, ["medium"]),
        ({"bughunt.toml": f'[rules]\n{PAGING} = "critical"\n'}, ["critical"]),
        ({"bughunt.toml": 'exclude = ["./shop/"]\n'}, []),
        ({"bughunt.toml": 'exclude = ["**/shop/**/*.py"]\n'}, []),
        ({"bughunt.toml": 'exclude = ["sho"]\n'}, ["medium"]),
        ({"pyproject.toml": RULE_OFF.replace("[rules]", "[tool.bughunt.rules]")}, []),
        ({"pyproject.toml": '[project]\ndependencies = ["bughunt"]\n'}, ["medium"]),
        ({"pyproject.toml": "not TOML, and not about this tool"}, ["medium"]),
    ],
)
def test_settings_decide_what_is_reported(project, settings, severities):
    project.write({"shop/a.py": paged(), **settings})
    assert [finding["severity"] for finding in project.report("diff")["findings"]] == severities


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ('exlude = ["a"]', "Did you mean `exclude`?"),
        ('fail_on = "low"', "Did you mean `fail-on`?"),
        ("[rules]\nunordered-paging = false", f"Did you mean `{PAGING}`?"),
        (f'[rules]\n{PAGING} = "hihg"', "Did you mean `high`?"),
        ("[seams]\nmigration = false", "Did you mean `migrations`?"),
        ('[sql]\ndialect = "oracle"', "oracle"),
        ('[sql]\ndialekt = "mysql"', "Did you mean `dialect`?"),
        ('[sql]\nversion = "new"', "must be a number"),
        ('rules = ["a"]', "must be a table"),
        ("exclude = [1]", "paths in quotes"),
        ('models = ["../a.toml"]', "outside the repository"),
        ('models = ["none.toml"]', "does not exist"),
        ("version = 2", "Upgrade"),
        ("exclude = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_file(project, text, phrase):
    project.write({"a.py": FINE, "bughunt.toml": text})
    assert_could_not_check(project.run("diff"), "bughunt.toml", phrase)


def test_two_files_of_settings_in_one_folder_are_an_error(project):
    project.write({"bughunt.toml": RULE_OFF, "pyproject.toml": "[tool.bughunt]\n"})
    assert_could_not_check(project.run("diff"), "Keep one")


def test_options_outrank_settings(project):
    project.write({"a.py": paged(), "bughunt.toml": 'fail-on = "medium"\n', "off.toml": RULE_OFF})
    assert [project.run("diff", *more).returncode for more in ([], ["--fail-on", "high"])] == [1, 0]
    assert project.found("diff", "--config", "off.toml") == []
    assert project.found("diff", "--config", "off.toml", "--rule", PAGING) == [(PAGING, "a.py", 2)]


def test_include_brings_in_files_that_are_left_out_by_default(project):
    project.write(
        {"spec/a.py": "# @generated\n" + paged(), "tests/a.py": paged(), "bughunt.toml": 'include = ["spec"]'}
    )
    assert paths_in(project.found("diff")) == ["spec/a.py"]


def test_a_package_overrides_the_root_for_its_own_files(project):
    project.write({name: paged() for name in ("a.py", "api/a.py", "api/old/a.py", "api/jobs/a.py")})
    project.write({"bughunt.toml": RULE_OFF, "api/bughunt.toml": f'exclude = ["old"]\n[rules]\n{PAGING} = "on"\n'})
    assert paths_in(project.found("diff")) == ["api/a.py", "api/jobs/a.py"]


def test_each_package_has_its_own_dialect(project):
    project.write({"lite/a.py": listed(), "lite/bughunt.toml": '[sql]\ndialect = "sqlite"\n'})
    project.write({"api/a.py": listed(), "bughunt.toml": '[sql]\ndialect = "postgres"\nversion = 16\n'})
    assert paths_in(project.found("diff")) == ["api/a.py"], "SQLite accepts IN ()"


def test_each_package_has_its_own_schema(project):
    for package, column in (("billing", "total"), ("search", "words")):
        project.write(
            {
                f"{package}/pyproject.toml": f'[project]\nname = "{package}"\n',
                f"{package}/migrations/001_orders.sql": f"CREATE TABLE orders (id int PRIMARY KEY, {column} int);\n",
                f"{package}/app.py": 'def totals(db):\n    return db.execute("SELECT total FROM orders").fetchall()\n',
            }
        )
    assert paths_in(project.found("diff", "--rule", "unknown-column")) == ["search/app.py"]


def test_seam_paths_make_a_folder_migrations(project):
    project.write({"rollout/001.sql": "CREATE TABLE carts (id int PRIMARY KEY);\n"})
    assert project.found("diff", "--seam", "migrations") == []
    project.write({"bughunt.toml": '[seam-paths]\nmigrations = ["rollout"]\n'})
    assert "the settings list its path" in project.run("seams").stdout
    assert paths_in(project.found("diff", "--seam", "migrations")) == ["rollout/001.sql"]


MAIL_MODEL = """
    topic = "effects"
    language = "python"

    [[calls]]
    role = "mail"
    methods = ["whoosh"]
    on = ["acme.pigeon"]
"""
SIGN_UP = """
    from django.db import transaction
    from acme import pigeon

    def sign_up(form):
        with transaction.atomic():
            user = form.save()
            pigeon.whoosh(user.email)
            Profile.objects.create(user=user)
"""


def test_a_model_that_the_change_adds_reaches_the_rules_at_head_and_at_base(project):
    project.commit({"old.py": SIGN_UP})
    project.write({"old.py": SIGN_UP + "\n", "new.py": SIGN_UP.replace("sign_up", "invite")})
    assert project.found("diff", "--rule", "effect-before-commit") == []
    project.write({"bughunt.toml": 'models = ["pigeon.toml"]\n', "pigeon.toml": MAIL_MODEL})
    assert paths_in(project.found("diff", "--rule", "effect-before-commit")) == ["new.py"]


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [
        (("effects", "efects"), "Did you mean `effects`?"),
        (('["whoosh"]', '"whoosh"'), "the list `methods`"),
        (("role", "kind"), "pigeon.toml"),
        (("mail", "email"), "Did you mean `mail`?"),
        (("[[calls]]", "[[call]]"), "Did you mean `calls`?"),
    ],
)
def test_a_mistake_in_a_model_is_an_error(project, mistake, phrase):
    project.write({"bughunt.toml": 'models = ["pigeon.toml"]\n', "pigeon.toml": MAIL_MODEL.replace(*mistake)})
    assert_could_not_check(project.run("diff"), phrase)


def test_where_settings_are_read_from(project, tmp_path):
    project.commit({"bughunt.toml": ""})
    project.commit({"a.py": paged()})
    project.write({"b.py": paged("users")})
    project.git("add", "b.py")
    project.write({"bughunt.toml": RULE_OFF})
    assert project.found("diff", "HEAD~1..HEAD") == [], "the file on disk"
    assert paths_in(project.found("diff", "--staged")) == ["b.py"], "the staged file"
    assert paths_in(project.found("diff", "--settings-from", "HEAD")) == ["b.py"]
    assert "This change edits bughunt.toml" in project.run("diff").stdout
    project.commit({})
    project.git("clone", "-q", "--bare", ".", "../bare.git")
    assert Project(tmp_path / "bare.git").found("scan", "--rev", "HEAD") == []
