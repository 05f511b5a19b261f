from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    can_follow,
    dotted,
    ir,
    is_discarded,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import Handler, Stake, contact_in, handlers, is_logging, stake_in, stake_of, success_after
from bughunt.api.queries import is_in_full_sight, is_one_off, query_of
from bughunt.api.routes import route_around

_EXCUSED = Pattern(
    r"best.?effort|optional|non.?(critical|fatal|blocking)|not (critical|fatal)|intentional|deliberate|on purpose"
    r"|already|exist|expected|harmless|safe to|don.t (care|want)|(not|n.t|never) (fail|block|break|crash|matter)|fall"
    r"|if possible|if available|unused"
)
_DISPENSABLE = frozenset({"error", "errors", "log", "logs", "expired", "stale", "css"})
_SHORT_FUNCTION = 3


@rule(seam=Seam.ERRORS, severity=Severity.MEDIUM, on=handlers)
def swallowed_exception(handler: Handler, repo: Repo) -> Iterator[Finding]:
    """A handler takes every error of a step that matters, and tells nobody.

    Why it breaks: the work is lost, and the caller carries on as if it were done. It is high when the function then
    reports success.

    Fires on: a broad `except`, `catch`, `.catch()` or `suppress()` that does nothing, only rolls back, or reacts to one
    kind of error and drops the rest; and one that only logs the failure of the function's one write before it reports
    success. It is low unless a success, a commit or a short function is at stake. In a grown project it is also low
    unless the handler does nothing, has no comment, and guards a query that is all the function does.

    Quiet on: a narrow handler; an empty default for one library's errors; parsing, probing, closing and best-effort
    extras such as notifications; a handler whose comment gives a reason; front-end code that claims no success.
    """
    reaction, node, whole = handler.reaction, handler.node, handler.whole
    if reaction == "handles" or not handler.is_broad or whole.enclosing(ir.Catch) or handler.is_in_finally:
        return
    if handler.is_on_promise and (reaction == "logs" or not is_discarded(node)):
        return  # The error is logged on purpose, or replaced by a value that the code goes on to test.
    if any(each.value and each.value.text.lower() == "false" for each in handler.guarded.find(ir.Return)):
        return  # A probe, whose answer is whether the code throws.
    success = success_after(handler.resumes_at)
    if success is None and (reaction == "logs" or runs_in_browser(repo, node.module)):
        return
    stake = stake_in(repo, handler.guarded)
    if stake is None or (reaction != "partial" and (handler.is_explained or _EXCUSED.search(handler.comments))):
        return
    if stake.kind != "write" and (reaction == "logs" or handler.has_fallback or handler.is_on_promise):
        return
    if not success and (stake.kind == "other" or (stake.kind != "write" and handler.gives_default_for_one_library)):
        return
    if handler.types and all("Request" in each.text for each in handler.types) and query_of(repo, stake.call):
        return  # The handler takes only an HTTP client's errors.
    if stake.kind != "read" and handler.guarded.find(ir.Return) and node.find(ir.Return) and not success:
        return  # The empty result tells the caller.
    if handler.is_on_promise and not success and len(node.scope.find(ir.Await)) > 1:
        return  # One step of several is singled out as dispensable.
    if reaction == "logs" and (whole.enclosing(ir.Loop) or _does_other_work(repo, whole)):
        return  # What succeeded is the other work.
    if (route := route_around(repo, node)) and route.is_socket:
        return  # The sockets seam judges these.
    is_sure = _is_plain_loss(handler, stake, bool(success)) and (
        is_in_full_sight(repo, node) or _loses_its_one_write(repo, handler, stake, bool(success))
    )
    call, place = f"`{dotted(stake.call.callee)}`", place_of(node)
    verb = {"logs": "only logged", "partial": "dropped unless it is the one kind tested for"}.get(reaction, "swallowed")
    outcome = f"still reaches {quoted(success)}" if success else "carries on, and nothing records the failure"
    yield Finding(
        node,
        bug=f"an error from {call} is {verb}" + (", and success is reported" if success else ""),
        trigger=f"{quoted(stake.call)} fails: {place} {outcome}",
        remedy=f"re-raise or return the failure, or catch only the error that {call} is expected to give",
        subject=stake.call.name,
        related=[(stake.call, "can fail here"), *([(success, "reports success")] if success else [])],
        severity=Severity.LOW if not is_sure else Severity.HIGH if success else None,
    )


def _is_plain_loss(handler: Handler, stake: Stake, claims_success: bool) -> bool:
    """With no name or next attempt to say that it can be spared: a success, a commit or a short function's work."""
    if handler.reaction == "partial":
        return True
    is_dispensable = _DISPENSABLE.intersection(words(dotted(stake.call.callee)))
    if handler.node.find(ir.Jump) or is_dispensable:
        return False
    is_commit = any(call.name == "commit" for call in handler.guarded.find(ir.Call))
    return claims_success or is_commit or len(handler.node.scope.body.statements) <= _SHORT_FUNCTION


def _loses_its_one_write(repo: Repo, handler: Handler, stake: Stake, claims_success: bool) -> bool:
    whole, call = handler.whole, stake.call
    if stake.kind != "write" or handler.reaction == "logs" or whole.enclosing(ir.Loop) or is_one_off(whole.module.path):
        return False
    if handler.reaction == "partial" or handler.is_commented:
        return handler.reaction == "partial"
    is_answering = claims_success and route_around(repo, whole) is not None
    is_one_write = len([each for each in handler.guarded.find(ir.Call) if _is_work(repo, each)]) <= 1
    is_seen = bool(query_of(repo, call)) or (is_answering and contact_in(repo, call) is not None)
    others = (each for each in whole.scope.find(ir.Call) if can_follow(each, whole) and not whole.contains(each))
    return is_seen and is_one_write and not any(_is_work(repo, each) for each in others)


def _does_other_work(repo: Repo, attempt: ir.Node) -> bool:
    return any(_is_work(repo, call) for call in attempt.scope.find(ir.Call) if call.end <= attempt.start)


def _is_work(repo: Repo, call: ir.Call) -> bool:
    stake = None if is_logging(call) else stake_of(repo, call)
    return stake is not None and stake.kind in ("write", "work")
