from inspect import cleandoc

import pytest
from project import ROOT

from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.fixtures import change_of, expectations_in, faults_in

FIXTURES = ROOT / "fixtures"
each_rule = pytest.mark.parametrize("rule", built_in_rules(), ids=lambda rule: rule.name)


@pytest.mark.parametrize("case", sorted(FIXTURES.glob("*/*/*")), ids=lambda case: str(case.relative_to(FIXTURES)))
def test_fixture(case, monkeypatch):
    monkeypatch.setenv("BUGHUNT_DEBUG", "1")
    faults = faults_in(case, built_in_rules())
    assert not faults, "\n".join(faults)


@each_rule
def test_rule_has_a_firing_fixture(rule):
    cases = (FIXTURES / rule.seam / rule.name).iterdir()
    assert any(each.rule == rule.name for case in cases for each in expectations_in(change_of(case).head))


@each_rule
def test_rule_is_documented(rule):
    paragraphs = cleandoc(rule.documentation).split("\n\n")
    assert paragraphs[0] == rule.summary
    assert [text.partition(":")[0] for text in paragraphs[1:4]] == ["Why it breaks", "Fires on", "Quiet on"]


def test_the_rule_reference_is_current(project):
    assert (ROOT / "docs" / "rules.md").read_text() == project.run("rules", "--format", "markdown").stdout
