"""Awaits the check."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.fixes.edits import Edit
from bughunt.fixes.expressions import awaited_anyhow


def fix(repo: Repo, finding: Finding, call: ir.Call) -> Iterator[Edit]:
    yield from awaited_anyhow(repo, call)
