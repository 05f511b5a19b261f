"""Changes that mean nothing must change no finding. The rules' own fixtures are the input."""

import ast
import re
from collections import Counter

import pytest
from project import ROOT

from bughunt.api import Language, Repo, ir, variable_of
from bughunt.engine.catalogue import built_in_rules
from bughunt.engine.fixtures import change_of
from bughunt.engine.hunt import Hunt
from bughunt.snapshots.change import Change

CASES = [
    case for case in sorted((ROOT / "fixtures").glob("*/*/*.*")) if case.suffix in (".py", ".ts", ".tsx", ".js", ".sql")
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: str(case.relative_to(ROOT / "fixtures")))


def with_crlf_and_bom(case, text):
    return "\ufeff" + text.replace("\n", "\r\n")


def with_blank_lines_on_top(case, text):
    return "\n\n\n" + text


def reformatted(case, text):
    """`unparse` drops comments and spare parentheses, and a few rules rightly read those."""
    is_plain_python = case.suffix == ".py" and not re.search(r"#(?! expect)|, \(\w+\)\)", text)
    return ast.unparse(ast.parse(text)) if is_plain_python else re.sub(r"(?m)^( +)", r"\1\1", text)


def with_locals_renamed(case, text):
    """Adds an underscore, so that what a name says of its value is kept."""
    module = Repo(change_of(case).head).module(case.name)
    source = module.source
    for name in reversed(module.find(ir.Name, deep=True) if module.language is not Language.SQL else ()):
        variable = variable_of(name)
        is_local = variable and isinstance(variable.scope, ir.Function) and isinstance(variable.own[0].site, ir.Assign)
        mentions = [*variable.uses, *(each.target for each in variable.bindings)] if is_local else []
        if mentions and not any(
            each.parent.start == each.start and isinstance(each.parent, ir.Field) for each in mentions
        ):
            source = source[: name.end] + b"_" + source[name.end :]
    return source.decode()


def hunt(base, head, case):
    rules = [rule for rule in built_in_rules() if rule.name == case.parent.name]
    outcome = Hunt(Change(base, head), rules).run()
    assert not outcome.crashes
    return outcome.findings


@each_case
def test_layout_changes_no_finding(case):
    original, text = change_of(case).head, case.read_text()
    before = Counter((finding.severity, finding.symbol) for finding in hunt(None, original, case))
    for edit in (with_crlf_and_bom, with_blank_lines_on_top, reformatted):
        edited = original.edited({case.name: edit(case, text).encode()})
        assert hunt(original, edited, case) == [], edit.__name__
        assert Counter((finding.severity, finding.symbol) for finding in hunt(None, edited, case)) == before, (
            edit.__name__
        )


@each_case
def test_renaming_locals_brings_in_nothing(case):
    original = change_of(case).head
    assert (
        hunt(original, original.edited({case.name: with_locals_renamed(case, case.read_text()).encode()}), case) == []
    )


@each_case
def test_moving_code_brings_in_nothing(case):
    original = change_of(case).head
    moved = original.edited({case.name: None, f"moved_{case.name}": b"\n" + case.read_bytes()})
    assert hunt(original, moved, case) == []
    assert hunt(original, original, case) == []
