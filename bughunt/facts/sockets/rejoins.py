"""What a client asks to join once, and does not ask for again after it reconnects."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.handles import LISTENS
from bughunt.concepts.sockets.events import CLIENT, Emit, Join, Listener, emits, joins, listeners, side_of
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import mentions_in
from bughunt.facts.sockets.links import all_traffic, listeners_for
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted, string_of

_JOINS = Pattern(r"(?<!un)subscribe|join|enter")
_RECOVERS = Pattern(r"reconnection\W+false|location\.reload")


class LostJoin(NamedTuple):
    """`join` is the server's, where it was found. `redial` is the function that reopens a plain WebSocket."""

    call: ir.Call
    event: str
    join: Join | None = None
    redial: ir.Function | None = None


def lost_joins(repo: Repo, module: ir.Module) -> Iterator[LostJoin]:
    yield from _on_plain_socket(module)
    sent = emits(repo, module)
    if not sent or side_of(repo, module) != CLIENT or _RECOVERS.search(repo.text(module.path)):
        return
    for emit in sent:
        if emit.event and _is_sent_once(repo, emit, emit.event) and not _is_short_lived(emit.call):
            found = _joins_made_for(repo, emit)
            is_join = bool(found) or (not listeners_for(repo, emit) and _JOINS.search(emit.event))
            if is_join and not repo.mentioning("connectionStateRecovery", Language.JAVASCRIPT):
                yield LostJoin(emit.call, emit.event, next(iter(found), None))


def _joins_made_for(repo: Repo, emit: Emit) -> list[Join]:
    handlers = [each.handler for each in listeners_for(repo, emit) if each.handler]
    return [join for each in handlers for join in joins(repo, each.module) if each.contains(join.call)]


def _asks_to_join(repo: Repo, emit: Emit, event: str) -> bool:
    """By its name, or because an effect sends it and the server answers with a join."""
    is_in_effect = any(isinstance(each, ir.Call) and each.name == "useEffect" for each in emit.call.ancestors())
    return bool(_JOINS.search(event) or (is_in_effect and _joins_made_for(repo, emit)))


def _is_short_lived(call: ir.Call) -> bool:
    """Whether a timer that is set beside the call closes its socket."""
    timers = (each for each in call.scope.find(ir.Call) if each.name == "setTimeout")
    steps = (step for timer in timers for step in timer.find(ir.Call, deep=True))
    return any(
        step.name in ("disconnect", "close") and dotted(step.receiver) == dotted(call.receiver) for step in steps
    )


def _is_sent_once(repo: Repo, emit: Emit, event: str) -> bool:
    function, own = emit.call.function, listeners(repo, emit.call.module)
    holders = [each.name for each in emit.call.ancestors() if isinstance(each, ir.Function) and each.name]
    if any(_repeats(repo, listener, emit.call, [event, *holders[:1]]) for listener in own):
        return False
    is_set_up = function is None or any(each.node.scope is function or each.handler is function for each in own)
    is_once = is_set_up or (_asks_to_join(repo, emit, event) and _never_reconnects(repo))
    return is_once and not any("connected" in test.text.lower() for test, _ in conditions_at(emit.call))


def _repeats(repo: Repo, listener: Listener, call: ir.Call, names: list[str]) -> bool:
    """Whether the listener holds the call, or runs on each connect and leads to its event or its function."""
    if isinstance(listener.node, ir.Call) and listener.node.name == "once":
        return False
    body, event = listener.handler or listener.node, listener.event or "connect"
    if "connect" not in event or "dis" in event:
        return body.contains(call)
    helpers = filter(None, (callee_of(repo, each) for each in body.find(ir.Call, deep=True)))
    return body.contains(call) or any(name in each.text for each in (body, *helpers) for name in names)


def _never_reconnects(repo: Repo) -> bool:
    traffic = all_traffic(repo, CLIENT)
    return traffic is not None and not any(each.event in ("connect", "reconnect", None) for each in traffic.listeners)


def _on_plain_socket(module: ir.Module) -> Iterator[LostJoin]:
    """A function opens a WebSocket, calls itself again, and does nothing on `open`; other code subscribes."""
    for made in module.find(ir.Call, deep=True) if module.holds(b"new WebSocket(") else ():
        dial, holder = made.function, made.parent
        if made.name != "WebSocket" or dial is None or not isinstance(holder, ir.Assign) or holder.declares:
            continue
        if not any(mentions_in(dial, dial.name)) or _acts_on_open(dial):
            continue
        for call in module.find(ir.Call, deep=True):
            is_send = call.name == "send" and dotted(call.receiver) == dotted(holder.target) and not dial.contains(call)
            texts = filter(None, map(string_of, call.find(ir.Literal))) if is_send else ()
            if event := next(filter(_JOINS.match, texts), None):
                yield LostJoin(call, event, redial=dial)


def _acts_on_open(dial: ir.Function) -> bool:
    steps = (step for step in dial.body.statements if "open" in step.text)
    return any(
        not is_logging(call) and call.name not in LISTENS for step in steps for call in step.find(ir.Call, deep=True)
    )
