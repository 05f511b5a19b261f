"""Handlers that lose the failure of a step that matters."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.handlers import Handler, is_logging
from bughunt.concepts.failures.stakes import Stake, stake_in, stake_of
from bughunt.concepts.failures.success import success_after
from bughunt.concepts.queries.finder import query_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_discarded

_EXCUSED = Pattern(
    r"best.?effort|optional|non.?(critical|fatal|blocking)|not (critical|fatal)|intentional|deliberate|on purpose"
    r"|already|exist|expected|harmless|safe to|don.t (care|want)|(not|n.t|never) (fail|block|break|crash|matter)|fall"
    r"|if possible|if available|unused"
)
_DISPENSABLE = frozenset({"error", "errors", "log", "logs", "expired", "stale", "css"})
_SHORT_FUNCTION = 3


class Loss(NamedTuple):
    """`success` is the later step that claims all went well."""

    handler: Handler
    stake: Stake
    success: Node | None

    @property
    def is_plain(self) -> bool:
        """With no name or next attempt to say that it can be spared: a success, a commit or a short function's work."""
        handler = self.handler
        if handler.reaction == "partial":
            return True
        if handler.node.find(ir.Jump) or _DISPENSABLE.intersection(words(dotted(self.stake.call.callee))):
            return False
        is_commit = any(call.name == "commit" for call in handler.guarded.find(ir.Call))
        return bool(self.success) or is_commit or len(handler.node.scope.body.statements) <= _SHORT_FUNCTION


def loss_in(repo: Repo, handler: Handler) -> Loss | None:
    if not _is_silent_on_all(handler):
        return None
    success = success_after(handler.resumes_at)
    if success is None and (handler.reaction == "logs" or runs_in_browser(repo, handler.node.module)):
        return None
    stake = stake_in(repo, handler.guarded)
    loss = Loss(handler, stake, success) if stake else None
    return None if loss is None or _is_accepted(repo, loss) else loss


def _is_silent_on_all(handler: Handler) -> bool:
    reaction = handler.reaction
    if reaction == "handles" or not handler.is_broad or handler.whole.enclosing(ir.Catch) or handler.is_in_finally:
        return False
    if handler.is_on_promise and (reaction == "logs" or not is_discarded(handler.node)):
        return False  # The error is logged on purpose, or replaced by a value that the code goes on to test.
    is_probe = any(each.value and each.value.text.lower() == "false" for each in handler.guarded.find(ir.Return))
    return not is_probe and (reaction == "partial" or not (handler.is_explained or _EXCUSED.search(handler.comments)))


def _is_accepted(repo: Repo, loss: Loss) -> bool:
    """Whether the code around the handler shows that the step can be spared, or that the caller is told."""
    handler, (kind, call), node = loss.handler, loss.stake, loss.handler.node
    if handler.types and all("Request" in each.text for each in handler.types) and query_of(repo, call):
        return True  # The handler takes only an HTTP client's errors.
    if handler.reaction == "logs":
        return kind != "write" or bool(handler.whole.enclosing(ir.Loop)) or _follows_other_work(repo, handler.whole)
    if kind != "write" and (handler.has_fallback or handler.is_on_promise):
        return True
    if loss.success:
        return False
    is_told_by_result = kind != "read" and bool(handler.guarded.find(ir.Return) and node.find(ir.Return))
    is_singled_out = handler.is_on_promise and len(node.scope.find(ir.Await)) > 1
    is_default = kind != "write" and handler.gives_default_for_one_library
    return kind == "other" or is_told_by_result or is_singled_out or is_default


def _follows_other_work(repo: Repo, attempt: Node) -> bool:
    earlier = (call for call in attempt.scope.find(ir.Call) if call.end <= attempt.start)
    return any(can_follow(call, attempt) and _is_work(repo, call) for call in earlier)


def _is_work(repo: Repo, call: ir.Call) -> bool:
    stake = None if is_logging(call) else stake_of(repo, call)
    return stake is not None and stake.kind in ("write", "work")
