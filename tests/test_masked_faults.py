"""In a grown project, a fault that another always forestalls is low."""

import pytest

GROWN = {f"shop/part{number}.py": "" for number in range(20)} | {
    "shop/__init__.py": "",
    "shop/mail.py": "def send(to): ...\n",
    "shop/urls.py": "from .views import confirm\n\nconfirm(None)\n",
}


@pytest.mark.parametrize(
    ("top", "step", "end", "expected"),
    [
        ("", "pass", "", "high"),
        ("", "open_box()", "", "low"),
        ("", "if order: open_box()", "", "high"),
        ("", "mail.post()", "", "low"),
        ("", "if hasattr(mail, 'post'): mail.post()", "", "high"),
        ("LIMIT = sys.maxsize", "pass", "", "low"),
        ("from .mail import post", "pass", "", "low"),
        ("SENDER = mail.SENDER", "pass", "", "low"),
        ("", "pass", "def draft(:", "low"),
    ],
)
def test_a_fault_behind_another_is_low(project, top, step, end, expected):
    source = f"from . import mail\n{top}\ndef confirm(order):\n    {step}\n    mail.send()\n\n{end}\n"
    project.commit(GROWN | {"shop/views.py": source})
    findings = project.report("scan", "--rule", "call-arguments-mismatch")["findings"]
    assert [each["severity"] for each in findings] == [expected]


def test_only_the_first_of_a_files_broken_imports_is_high(project):
    project.commit(GROWN | {"shop/views.py": "from .mail import post, wrap\nfrom .part0 import confirm\n"})
    findings = project.report("scan", "--rule", "missing-export")["findings"]
    assert [(each["line"], each["severity"]) for each in findings] == [(1, "high"), (1, "high"), (2, "low")]


@pytest.mark.parametrize(("callers", "findings"), [(3, 3), (5, 1)])
def test_many_callers_that_one_change_breaks_are_one_finding(project, callers, findings):
    users = {f"shop/user{number}.py": "from .mail import send\n\nsend('a')\n" for number in range(callers)}
    project.commit(users | {"shop/mail.py": "def send(to): ...\n"})
    project.write({"shop/mail.py": "def send(to, text): ...\n"})
    shown = project.report("diff", "--rule", "call-arguments-mismatch")["findings"]
    assert len(shown) == findings
    assert {place["path"] for each in shown for place in each["related"]} == set(users)


@pytest.mark.parametrize(("build", "findings"), [("", 1), ("RUN make_events -o shop/events", 0)])
def test_a_module_that_the_build_makes_is_not_missing(project, build, findings):
    project.commit(GROWN | {"shop/views.py": "from .events import confirm\n", "Dockerfile": build})
    assert len(project.report("scan", "--rule", "missing-export")["findings"]) == findings


def test_a_folder_that_is_named_after_its_library_does_not_hide_it(project):
    folder = {"alembic/__init__.py": "", "alembic/versions/add_notes.py": "from alembic import op\n"}
    project.commit(GROWN | folder | {"shop/urls.py": ""})
    assert project.found("scan", "--rule", "missing-export") == []


@pytest.mark.parametrize(("requirements", "findings"), [("", 1), ("acme-mail==2.0", 0)])
def test_installed_packages_may_share_a_namespace(project, requirements, findings):
    files = {"plugins/acme/__init__.py": "", "shop/views.py": "from acme.mail import confirm\n"}
    project.commit(GROWN | files | {"requirements.txt": requirements})
    assert len(project.report("scan", "--rule", "missing-export")["findings"]) == findings


@pytest.mark.parametrize(("logger", "expected"), [("./logger", "high"), ("../logger", "low")])
def test_a_script_that_requires_a_file_from_the_wrong_folder_cannot_load(project, logger, expected):
    source = f'const log = require("{logger}");\nexports.show = () => log(os.hostname());\n'
    project.commit(GROWN | {"web/index.js": 'require("./views").show();', "web/views.js": source, "web/logger.js": ""})
    assert [each["severity"] for each in project.report("scan", "--rule", "undefined-name")["findings"]] == [expected]


def test_a_migration_that_is_shelved_is_not_about_to_run(project):
    old = "from shop.mail import post\n\npost()\n"
    project.commit(GROWN)
    project.write({"shop/migrations/fill.py": old, "shop/migrations/old/fill_once.py": old + "post()\n"})
    findings = project.report("diff", "--rule", "missing-export")["findings"]
    assert {each["path"]: each["severity"] for each in findings} == {
        "shop/migrations/fill.py": "high",
        "shop/migrations/old/fill_once.py": "low",
    }
