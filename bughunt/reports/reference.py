"""The rule reference, made from the rules' docstrings."""

from __future__ import annotations

from collections.abc import Sequence
from inspect import cleandoc
from itertools import groupby

from bughunt.api.declarations import Rule

_INTRODUCTION = """# Rules

Generated from the rules' docstrings by `bughunt rules --format markdown`. The severity is a rule's usual one; its text
says when a finding has another. [Severity](commands.md#severity) defines "in full sight" and "a grown project", and
[Benchmarks](benchmarks.md) has each rule's count of true and false findings.
"""


def reference(rules: Sequence[Rule]) -> str:
    """`rules` are in the order of their seams."""
    parts = [_INTRODUCTION]
    for seam, group in groupby(rules, key=lambda rule: rule.seam):
        parts.append(f"## {seam}\n")
        parts += [f"### {rule.name} ({rule.rating})\n\n{cleandoc(rule.documentation)}\n" for rule in group]
    return "\n".join(parts)
