"""Returns after the reply."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.failures import Debt
from bughunt.fixes.edits import Declined, Edit, inserted
from bughunt.fixes.statements import has_braces, put_after, semicolon, siblings_of


def fix(repo: Repo, finding: Finding, debt: Debt) -> Iterator[Edit]:
    call = finding.node
    last = siblings_of(call)[-1]
    if isinstance(last, ir.Return | ir.Raise | ir.Jump) or finding.related[0][0].start < last.end:
        raise Declined("the branch itself goes on to do more, so either step may be the mistake")
    if has_braces(call.parent) and last.end_line < (call.parent or call).end_line:
        yield put_after(last, f"return{semicolon(call)}")
    elif last is call:
        yield inserted(call, call.start, "return ")
