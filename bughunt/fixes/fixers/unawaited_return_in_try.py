"""Writes `return await`."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.fixes.edits import Edit
from bughunt.fixes.expressions import awaited_anyhow


def fix(repo: Repo, finding: Finding, attempt: ir.Try) -> Iterator[Edit]:
    if isinstance(finding.node, ir.Return) and finding.node.value:
        yield from awaited_anyhow(repo, finding.node.value)
