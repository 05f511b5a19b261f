"""Puts a scenario into a test file that needs nothing but pytest and the module under test."""

from __future__ import annotations

import json
import re
from inspect import getsource
from keyword import iskeyword
from typing import NamedTuple

from bughunt.api import Repo, words
from bughunt.engine.catalogue import built_in_rules, rule_named
from bughunt.engine.results import Reported
from bughunt.fixes.raised import raised_again
from bughunt.fixes.regression.fakes import FakeConnection, FakeCursor, Row
from bughunt.fixes.regression.scenarios import SCENARIOS, Scenario
from bughunt.fixes.regression.stage import Untestable

_MODULES = ("contextlib", "datetime", "decimal", "json", "re", "types", "uuid")


class RegressionTest(NamedTuple):
    path: str
    text: str


def regression_test(repo: Repo, finding: Reported) -> RegressionTest | None:
    """A test that fails while the finding stands; None where fakes and plain values cannot perform its trigger."""
    if finding.rule not in SCENARIOS or not finding.path.endswith(".py"):
        return None
    raised = raised_again(repo, rule_named(finding.rule, built_in_rules()), finding)
    try:
        return _written(repo, SCENARIOS[finding.rule](repo, *raised), finding) if raised else None
    except Untestable:
        return None


def _written(repo: Repo, scenario: Scenario, finding: Reported) -> RegressionTest:
    function = scenario.stage.function
    root, module = _import_root(repo, function.module.path)
    name = f"{function.name.strip('_')}_{scenario.claim}"
    body = "".join(f"    {line}\n" for line in scenario.lines).replace("\t", "    ")
    used = [each for each in _MODULES if re.search(rf"(?<![\w.]){each}\.", body)]
    imports = [f"import {each}" for each in sorted([*used, "sys"])] + ["from pathlib import Path"]
    imports += ["from unittest import mock"] * ("mock." in body) + ["\nimport pytest"] * ("pytest." in body)
    folder = "Path(__file__).resolve().parents[1]" + f" / {json.dumps(root)}" * bool(root)
    parts = [
        "\n".join([f"# {' '.join(finding.trigger.split())} [{finding.rule}]", "", *imports, ""])
        + f"\nsys.path.insert(0, str({folder}))\n\nimport {module} as subject  # noqa: E402\n",
        f"def test_{name}({'monkeypatch' * ('monkeypatch' in body)}):\n{body}",
        *(map(getsource, (Row, FakeConnection, FakeCursor)) if scenario.stage.uses_database else ()),
    ]
    owner = "".join(f"{word}_" for word in words(function.owner.name)) if function.owner else ""
    return RegressionTest(f"tests/test_{module.replace('.', '_')}_{owner}{name}.py", "\n\n".join(parts))


def _import_root(repo: Repo, path: str) -> tuple[str, str]:
    """The folder to import from, and the module's dotted name there."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    packages = (index for index in range(len(parts) - 1) if "/".join([*parts[: index + 1], "__init__.py"]) in repo)
    plain = (index + 1 for index, part in enumerate(parts[:-1]) if part == "src" or not part.isidentifier())
    start = next(packages, max(plain, default=0))
    if not all(part.isidentifier() and not iskeyword(part) for part in parts[start:]):
        raise Untestable
    return "/".join(parts[:start]), ".".join(parts[start:])
