"""Awaits the call."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.asynchrony import Dropped
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.expressions import awaited_anyhow


def fix(repo: Repo, finding: Finding, dropped: Dropped) -> Iterator[Edit]:
    call, parent = dropped.call, dropped.call.parent
    if isinstance(parent, ir.Op) and parent.operator == "void":
        raise Declined("`void` says that it is meant to run in the background")
    yield from awaited_anyhow(repo, call)
