"""Users' own rules, built from the files that `docs/writing-rules.md` shows."""

import re

import pytest
from project import ROOT, Project
from sources import CRASHING_RULE, FINE, assert_could_not_check

PAGE = (ROOT / "docs/writing-rules.md").read_text()
FILES = dict(re.findall(r"^`([\w./-]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
RULE, SOURCE = "charge-without-key", "def pay(gateway, order):\n    return gateway.charge(order.total)\n"
FOUND = [(RULE, "pay.py", 2)]


@pytest.fixture
def guided(project):
    project.commit(FILES)
    project.write({"pay.py": SOURCE})
    return project


def test_the_page_leads_to_a_tested_rule_and_model(guided):
    done = guided.run("test", "--rules", "checks")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout in PAGE
    assert guided.found("diff", "--rules", "checks") == FOUND
    assert RULE in guided.run("rules", "--rules", "checks").stdout
    assert "Why it breaks" in guided.run("explain", RULE, "--rules", "checks").stdout
    assert guided.git("status", "--porcelain") == "?? pay.py", "no bytecode is left behind"


def test_a_missing_or_surplus_finding_fails(guided):
    guided.write(
        {
            f"checks/fixtures/{RULE}/surplus.py": SOURCE,
            f"checks/fixtures/{RULE}/missing.py": f"x = 1  # expect: {RULE}\n",
        }
    )
    guided.write({"checks/untried.py": CRASHING_RULE})
    done = guided.run("test", "--rules", "checks")
    assert done.returncode == 1
    assert all(
        text in done.stdout
        for text in ("surplus.py:2: surplus", "missing.py:1: missing", "FAILED crashing", "3 failed")
    )


def test_no_fixtures_or_a_misnamed_folder_of_them_is_not_a_pass(guided):
    assert_could_not_check(guided.run("test"), "holds no fixtures")
    guided.write({"checks/fixtures/charge-no-key/a.py": FINE})
    assert_could_not_check(guided.run("test", "--rules", "checks"), f"Did you mean `{RULE}`?")


def distribution(folder):
    folder.write(
        {
            "acme_checks/__init__.py": "",
            "acme_checks/charge.py": FILES["checks/charge_without_key.py"],
            "acme_checks-1.0.dist-info/METADATA": "Name: acme-checks\nVersion: 1.0\n",
            "acme_checks-1.0.dist-info/entry_points.txt": "[bughunt.rules]\nacme = acme_checks\n",
        }
    )
    return str(folder.root)


def test_an_installed_entry_point(guided, tmp_path):
    assert guided.found("diff", PYTHONPATH=distribution(Project(tmp_path / "installed"))) == FOUND


def test_rules_never_load_from_the_repository_under_review(guided):
    assert guided.found("diff", "--", "pay.py", PYTHONPATH=distribution(guided)) == []


def test_with_dash_c_the_repository_cannot_stand_in_for_your_folder_of_rules(guided, tmp_path):
    outside = Project(tmp_path)
    outside.write(dict.fromkeys(("mine/a.py", "checks/a.py"), FILES["checks/charge_without_key.py"]))
    assert RULE in outside.run("-C", "project", "diff", "--rules", "mine").stdout
    assert_could_not_check(outside.run("-C", "project", "diff", "--rules", "checks"), "full path")


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({}, "no such folder"),
        ({"own/a.py": FINE}, "declares a rule"),
        ({"own/a.py": "import nothing_like_it"}, "ModuleNotFoundError"),
        ({"own/a.py": "raise SystemExit(0)"}, "SystemExit"),
        ({"own/a.py": CRASHING_RULE.replace("crashing", "empty_in_list")}, "two rules are named"),
    ],
)
def test_rules_that_cannot_be_loaded(project, files, phrase):
    project.write(files)
    assert_could_not_check(project.run("diff", "--rules", "own"), phrase)
