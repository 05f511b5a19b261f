"""Raises the error, or returns the response."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.failures import builds_response
from bughunt.fixes.edits import Edit, inserted, replaced


def fix(repo: Repo, finding: Finding, call: ir.Call) -> Iterator[Edit]:
    keyword = "return" if builds_response(repo, call) else "raise" if call.is_python else "throw"
    if isinstance(call.parent, ir.Return):
        if not call.parent.is_implicit:
            yield replaced(call.parent, keyword + call.parent.text.removeprefix("return"))
    else:
        yield inserted(call, call.start, f"{keyword} ")
