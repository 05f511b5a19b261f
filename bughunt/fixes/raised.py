"""Gets a finding's IR back, by running its rule again."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from bughunt.api.declarations import Finding, Rule
from bughunt.engine.examine import location_of
from bughunt.engine.results import Reported
from bughunt.resolve.repo import Repo


def raised_again(repo: Repo, rule: Rule, reported: Reported) -> tuple[Finding, Any] | None:
    """The rule's Finding and its subject. A diff may have moved the rule's own place to the front of `related`."""
    module = repo.module(reported.examined)
    pairs = [
        (finding, subject)
        for subject in (rule.subjects(repo, module) if module else ())
        for finding in rule.check(subject, repo)
        if finding.subject == reported.subject
    ]
    places = (reported.location, *(each.location for each in reported.related[:1]))
    return next((pair for place in places for pair in pairs if location_of(pair[0].node) == place), None)


def module_for(package: str, rule_name: str) -> ModuleType | None:
    """The module of a package that is named after a rule."""
    name = f"{package}.{rule_name.replace('-', '_')}"
    return import_module(name) if find_spec(name) else None
