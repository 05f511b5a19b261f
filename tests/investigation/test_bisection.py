import shutil

import pytest
from incidents import CANCEL, MISMATCHED, ORDERS, PRICE_CHECK, PRICES, WRONG_PRICES, output_of, with_price_regression
from tools import required

from bughunt.investigation.experiments.narrowing import smallest

CHECK = ("--repro", "PYTHONPATH=. python tests/check.py", "--runs", 1, "--good")


def hunks(report):
    return [(hunk["path"], hunk["line"]) for hunk in report["bisection"]["guilty"]["hunks"]]


def test_the_commit_and_hunk_are_named_by_a_test_newer_than_both(project, investigate):
    good, guilty = with_price_regression(project)
    command = "python -m pytest -q tests"
    report = investigate("--repro", command, "--runs", 1, "--good", good, log=output_of(project, command))
    change = report["bisection"]["guilty"]
    assert (change["commit"], change["total_hunks"], hunks(report)) == (guilty, 3, [("prices.py", 11)])
    assert (report["likely_cause"]["confidence"], report["decision"]) == ("Confirmed", "Proceed")
    assert report["repro"]["minimal_command"] == "python -m pytest tests/test_prices.py::test_discount"
    assert [option["action"].split()[0] for option in report["fix_options"]] == ["Undo", "Correct", "Revert"]


def test_a_rule_is_confirmed_by_the_guilty_hunk(project, investigate):
    good = project.commit({"orders.py": ORDERS, "run.py": CANCEL})
    project.commit({"orders.py": MISMATCHED})
    cause = investigate("--repro", "python run.py", "--runs", 1, "--good", good)["likely_cause"]
    assert (cause["fault"]["rule"], cause["confidence"]) == ("parameter-mismatch", "Confirmed")


def test_node(project, investigate):
    required(shutil.which("node"), "Node")
    test = "require('node:test')('adds up', () => require('node:assert').equal(require('../sum')(1, 2), 3));\n"
    good = project.commit({"sum.js": "module.exports = (a, b) => a + b;\n"})
    guilty = project.commit({"sum.js": "module.exports = (a, b) => a - b;\n"})
    project.write({"test/sum.test.js": test})
    report = investigate("--repro", "node --test", "--runs", 1, "--good", good)
    assert (report["bisection"]["guilty"]["commit"], hunks(report)) == (guilty, [("sum.js", 1)])
    assert "fail 1" in output_of(project, report["repro"]["minimal_command"])


def test_uncommitted_work_can_be_guilty(project, investigate):
    good = project.commit({"prices.py": PRICES, "tests/check.py": PRICE_CHECK})
    project.commit({"notes.txt": "1"})
    project.write({"prices.py": WRONG_PRICES})
    report = investigate(*CHECK, good)
    assert (report["bisection"]["guilty"]["commit"], hunks(report)) == ("uncommitted", [("prices.py", 11)])


def test_a_commit_on_a_merged_branch_among_broken_ones(project, investigate):
    good = project.commit({"prices.py": PRICES, "tests/check.py": PRICE_CHECK})
    project.git("checkout", "-qb", "side")
    for source in ("(", "((", PRICES):
        project.commit({"prices.py": source})
    guilty = project.commit({"prices.py": WRONG_PRICES})
    project.git("checkout", "-q", "main")
    project.commit({"notes.txt": "1"})
    project.git("merge", "-q", "--no-edit", "side")
    assert investigate(*CHECK, good)["bisection"]["guilty"]["commit"] == guilty


def test_no_commit_is_named_when_its_parent_cannot_be_tested(project, investigate):
    good = project.commit({"prices.py": PRICES, "tests/check.py": PRICE_CHECK})
    broken, last = project.commit({"prices.py": "("}), project.commit({"prices.py": WRONG_PRICES})
    report = investigate(*CHECK, good)
    assert (report["bisection"]["guilty"], report["bisection"]["candidates"]) == (None, [last, broken])
    assert report["likely_cause"] is None


def test_a_good_revision_that_fails_stops_the_search(project, investigate):
    _, guilty = with_price_regression(project)
    report = investigate(*CHECK, guilty)
    assert report["bisection"]["guilty"] is None
    assert any("fails in the same way" in each for each in report["further_investigation_required"])


def test_a_new_test_of_an_old_fault_is_not_confirmed_as_the_cause(project, investigate):
    good = project.commit({"prices.py": WRONG_PRICES, "tests/check.py": ""})
    project.commit({"tests/check.py": PRICE_CHECK})
    report = investigate(*CHECK, good)
    assert (report["likely_cause"]["confidence"], report["decision"], report["fix_options"]) == ("Medium", "Revise", [])


def test_a_flaky_failure_is_bisected_with_repeats(project, investigate, tmp_path):
    counted = f"file = open({str(tmp_path / 'count')!r}, 'a')\nfile.write('x')\nfile.flush()\n"
    good = project.commit({"app.py": counted})
    guilty = project.commit({"app.py": counted + "assert file.tell() % 3 == 0\n"})
    for number in range(3):
        project.commit({"notes.txt": str(number)})
    report = investigate("--repro", "python -S app.py", "--runs", 6, "--good", good)
    assert (report["bisection"]["guilty"]["commit"], report["decision"]) == (guilty, "ProceedWithConditions")
    assert "would hide a real fault" in report["flakiness"]["retry"]


def test_two_hunks_that_fail_only_together(project, investigate):
    good = project.commit(
        {"a.py": "A = 0\n", "b.py": "B = 0\n", "tests/check.py": "import a, b\nassert a.A + b.B < 2\n"}
    )
    project.commit({"a.py": "A = 1\n", "b.py": "B = 1\n", "c.py": "C = 1\n", "logo.png": b"\0"})
    assert hunks(investigate(*CHECK, good)) == [("a.py", 1), ("b.py", 1)]


@pytest.mark.parametrize("needed", [{0}, {39}, {3, 30}, {1, 2, 20}])
def test_narrowing_finds_the_needed_items(needed):
    assert smallest(range(40), needed.issubset) == (sorted(needed), True)
