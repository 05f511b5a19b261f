"""The built-in rules and seam profiles, found by walking `bughunt.rules`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

from bughunt.api.declarations import Rule, SeamProfile
from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import did_you_mean

_PACKAGE = "bughunt.rules"


def _children(package: ModuleType) -> Iterator[ModuleType]:
    for name in sorted(os.listdir(package.__path__[0])):
        if not name.startswith(("_", ".")) and ("." not in name or name.endswith(".py")):
            yield import_module(f"{package.__name__}.{name.removesuffix('.py')}")


def rules_in(module: ModuleType) -> list[Rule]:
    return [value for value in vars(module).values() if isinstance(value, Rule)]


@cache
def seam_profiles() -> list[SeamProfile]:
    return [package.PROFILE for package in _children(import_module(_PACKAGE))]


@cache
def built_in_rules() -> list[Rule]:
    packages = _children(import_module(_PACKAGE))
    return [rule for package in packages for module in _children(package) for rule in rules_in(module)]


def rule_named(name: str, rules: Sequence[Rule]) -> Rule:
    for rule in rules:
        if rule.name == name:
            return rule
    nearest = did_you_mean(name, (rule.name for rule in rules))
    raise CouldNotCheck(f"there is no rule `{name}`.{nearest} `bughunt rules` lists them.")


def narrowed(rules: Sequence[Rule], names: Collection[str], seams: Collection[str]) -> list[Rule]:
    """The rules named, and those of the seams named; all of them when nothing is."""
    named = {rule_named(name, rules).name for name in names}
    return [rule for rule in rules if not (names or seams) or rule.name in named or rule.seam in seams]
