from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Language,
    Repo,
    Seam,
    Severity,
    callee_of,
    definition_of,
    ir,
    is_discarded,
    mentions_in,
    place_of,
    quoted,
    reaching,
    rule,
    words,
)
from bughunt.api.sockets import Emit, emits, emits_of, far_side, handle_of, listeners_for, payload_params, side_of


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=emits)
def acknowledgement_mismatch(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """One side of an event expects an acknowledgement that the other does not have.

    Why it breaks: a handler that calls a callback which was not sent throws a TypeError, which can end the server. A
    sender whose callback is never called waits for ever.

    Fires on: an emit with no function where the handler calls one unguarded, also when it forwards a parameter that
    one of its callers leaves out; an emit with a callback that the handler never answers.

    Quiet on: `callback?.()` or a test of it, spread or rest arguments, and a callback that only hangs up. In a
    method that looks unused it is low.
    """
    heard = listeners_for(repo, emit) if far_side(repo, emit.call) and not emit.is_group else []
    if len(heard) != 1 or not (handler := heard[0].handler) or any(isinstance(e, ir.Spread) for e in emit.payload):
        return
    params = payload_params(heard[0])
    if any(param.kind == "rest" for param in params):
        return
    uses = [handle_of(repo, param.target).mentions[1:] for param in params]
    calls = {index: call for index, each in enumerate(uses) if not params[index].default and (call := _sure_call(each))}
    for index, call in calls.items() if not handler.is_python else ():
        if absence := _absence(emit, index, repo):
            yield Finding(
                emit.call,
                bug=f"the handler of `{emit.event}` calls `{params[index].name}`, but no function is sent in its place",
                trigger=f"{quoted(absence)} runs: the handler throws `{params[index].name} is not a function`",
                remedy=f"send a callback as argument {index + 1}, or call it as `{params[index].name}?.(…)`",
                subject=str(emit.event),
                related=[(call, "called here"), (absence, "sends no callback")],
                severity=Severity.LOW if absence is emit.call and _is_left_behind(emit, repo) else None,
            )
            return
    is_answered = (
        any(each.value for each in handler.find(ir.Return)) if handler.is_python else any(uses[len(emit.payload) :])
    )
    if emit.awaits_ack and not is_answered and not emit.rooms and _needs_answer(emit, handler, repo):
        outcome = "is acknowledged with no value" if handler.is_python else "is never acknowledged"
        yield Finding(
            emit.call,
            bug=f"the handler of `{emit.event}` never answers the acknowledgement that is asked for here",
            trigger=f"{place_of(emit.call)} sends `{emit.event}` and waits for the answer: it {outcome}",
            remedy="return the answer from the handler" if handler.is_python else "call the handler's last parameter",
            subject=str(emit.event),
            related=[(heard[0].node, "the handler")],
            severity=Severity.MEDIUM,
        )


def _needs_answer(emit: Emit, handler: ir.Function, repo: Repo) -> bool:
    """Python acknowledges every event, so there only a sender that uses the value misses anything."""
    waiter = definition_of(repo, emit.ack) if emit.ack else None
    if not isinstance(waiter, ir.Function):
        return not (handler.is_python and waiter is None and is_discarded(emit.call))
    return bool(waiter.params) if handler.is_python else not all(map(_hangs_up, waiter.body.statements))


def _hangs_up(step: ir.Node) -> bool:
    call = step.value if isinstance(step, ir.Return) else step
    return isinstance(call, ir.Call) and call.name in ("disconnect", "close")


def _is_left_behind(emit: Emit, repo: Repo) -> bool:
    """It is in a component's method that its file never uses, and other code sends the event properly."""
    method, module = emit.call.function, emit.call.module
    if method is None or not isinstance(method.parent, ir.Field) or not emit.event:
        return False
    is_unused = module.text.replace(emit.call.text, "").count(method.name) == 1
    return is_unused and any(each.awaits_ack for each in emits_of(repo, emit.event, side_of(repo, module)))


def _sure_call(uses: list[ir.Node]) -> ir.Call | None:
    """A call of the parameter, unless any use tests it first."""
    calls = [each.parent for each in uses if isinstance(each.parent, ir.Call) and each.parent.callee is each]
    is_tested = any(isinstance(each.parent, ir.If | ir.Op) for each in uses) or any(call.is_optional for call in calls)
    return calls[0] if calls and not is_tested else None


def _absence(emit: Emit, index: int, repo: Repo) -> ir.Node | None:
    """The emit, or the call of its wrapper, that leaves the handler's parameter without a function."""
    if index >= len(emit.payload):
        return None if emit.awaits_ack and index == len(emit.payload) else emit.call
    given, wrapper = emit.payload[index], emit.call.function
    if isinstance(given, ir.Literal | ir.Record):
        return emit.call
    sites = [binding.site for binding in reaching(given)] if isinstance(given, ir.Name) else []
    param = sites[0] if len(sites) == 1 else None
    if not wrapper or not isinstance(param, ir.Param) or param not in wrapper.params or param.default:
        return None
    paths = repo.mentioning(wrapper.name, Language.JAVASCRIPT) if len(words(wrapper.name)) > 1 else []
    modules = [
        each for each in map(repo.module, paths[:20]) if each and side_of(repo, each) == side_of(repo, wrapper.module)
    ]
    calls = (use.parent for module in modules for use in mentions_in(module, wrapper.name))
    short = (
        c
        for c in calls
        if isinstance(c, ir.Call) and c.name == wrapper.name and len(c.args) <= wrapper.params.index(param)
    )
    return next((call for call in short if callee_of(repo, call) in (None, wrapper)), None)
