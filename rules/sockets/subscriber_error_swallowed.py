from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule
from bughunt.api.asynchrony import is_pending
from bughunt.api.failures import handlers, stake_in
from bughunt.api.routes import route_around
from bughunt.api.sockets import Subscriber, subscribers

_BEST_EFFORT = frozenset(
    {"parse", "loads", "close", "kill", "end", "send", "toString", "decode", "terminate"}
    | {"String", "str", "from", "trim"}
)


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=subscribers, is_unproven=True)
def subscriber_error_swallowed(subscriber: Subscriber, repo: Repo) -> Iterator[Finding]:
    """A handler of socket events or published messages catches every error and tells nobody.

    Why it breaks: there is no response to fail, so the sender believes the work done and the logs show nothing.

    Fires on: a catch-all that neither logs, acknowledges nor raises, around the handler's work. Around one step among
    others, which may be optional, it is low.

    Quiet on: a catch around parsing or closing alone, a narrow catch, one that closes the socket, and one whose comment
    gives a reason.
    """
    for handler in handlers(repo, subscriber.body.module):
        if not subscriber.body.contains(handler.node) or not handler.is_broad or handler.reaction != "nothing":
            continue
        stake, route = stake_in(repo, handler.guarded), route_around(repo, handler.node)
        if stake and stake.kind != "other" and not (route and route.is_socket):
            continue  # `swallowed-exception` reports a lost write or read wherever it is.
        work = [call for call in handler.guarded.find(ir.Call) if call.name not in _BEST_EFFORT]
        work = [call for call in work if isinstance(call.parent, ir.Await) or not is_pending(repo, call)]
        is_answered = any(step.find(ir.Call) for step in handler.statements)
        if work and not (handler.is_explained or handler.has_fallback or handler.is_in_finally or is_answered):
            step = next((call for call in work if isinstance(call.parent, ir.Await)), work[-1])
            yield Finding(
                handler.node,
                bug=f"the handler of {subscriber.label} swallows every error",
                trigger=f"{quoted(step)} fails: the message is dropped, and neither the sender nor the log hears of it",
                remedy="log the error" + ", and report it to the client" * subscriber.is_remote,
                subject=subscriber.label,
                severity=None if _is_last_step(handler.node.statement, subscriber.body) else Severity.LOW,
            )


def _is_last_step(step: ir.Node, body: ir.Node) -> bool:
    return not any(call.start >= step.end for call in body.find(ir.Call))
