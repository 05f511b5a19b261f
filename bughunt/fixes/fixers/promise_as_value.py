"""Awaits the call whose promise is taken for its result."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo
from bughunt.api.asynchrony import Use
from bughunt.fixes.edits import Edit
from bughunt.fixes.expressions import awaited_anyhow


def fix(repo: Repo, finding: Finding, use: Use) -> Iterator[Edit]:
    yield from awaited_anyhow(repo, use.source)
