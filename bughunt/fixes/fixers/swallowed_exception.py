"""Raises the error again, where what it hides is a lost write."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, always_exits, dotted, ir
from bughunt.api.failures import Handler, stake_in, success_after
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.statements import following, put_after, put_first, semicolon


def fix(repo: Repo, finding: Finding, handler: Handler) -> Iterator[Edit]:
    node, stake = handler.node, stake_in(repo, handler.guarded)
    is_lost_write = stake is not None and stake.kind == "write" and handler.reaction != "partial"
    # Where other work follows, the write may be one that the function can do without.
    is_last = all(isinstance(each, ir.Return) for each in following(handler.whole))
    is_main_work = is_last and isinstance(handler.whole.parent and handler.whole.parent.parent, ir.Function | ir.With)
    if (
        not is_lost_write
        or not (is_main_work or success_after(handler.resumes_at))
        or not isinstance(node, ir.Catch)
        or handler.whole.enclosing(ir.Loop)
    ):
        raise Declined("whether the failure should be raised, returned or recorded is for the author to say")
    if always_exits(node.body) or not (node.is_python or node.target):
        raise Declined("the handler gives a result of its own, or does not name the error")
    again = "raise" if node.is_python else f"throw {dotted(node.target)}{semicolon(node)}"
    yield put_after(node.body.statements[-1], again) if node.body.statements else put_first(node.body, again)
