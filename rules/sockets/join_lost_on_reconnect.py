from collections.abc import Iterator

from bughunt.api import Finding, Language, Pattern, Repo, Seam, Severity, callee_of, conditions_at, ir, quoted, rule
from bughunt.api.sockets import CLIENT, Emit, all_traffic, emits, joins, listeners, listeners_for, side_of

_JOINS = Pattern(r"(?<!un)subscribe|join|enter")
_RECOVERS = Pattern(r"reconnection\W+false|location\.reload")


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=emits)
def join_lost_on_reconnect(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """A client asks to join a room once, and not again after it reconnects.

    Why it breaks: a reconnect makes a new socket on the server, in no rooms. The page looks connected and gets no
    more updates.

    Fires on: a joining event that is sent while the page or effect is set up, or from `once("connect")`, and that no
    `connect` listener sends again; any joining event in a client with no such listener.

    Quiet on: an emit in a socket listener or in a function that one calls, code that depends on a connected flag,
    and connection state recovery.
    """
    module, function = emit.call.module, emit.call.function
    if not emit.event or side_of(repo, module) != CLIENT or _RECOVERS.search(repo.text(module.path)):
        return
    own = listeners(repo, module)
    repeating = [each for each in own if not (isinstance(each.node, ir.Call) and each.node.name == "once")]
    is_set_up = function is None or any(each.node.scope is function or each.handler is function for each in own)
    names = [emit.event, *(each.name for each in emit.call.ancestors() if isinstance(each, ir.Function) and each.name)][
        :2
    ]
    for listener in repeating:
        body = listener.handler or listener.node
        is_reconnect = "connect" in (listener.event or "connect") and "dis" not in (listener.event or "")
        calls = [callee for call in body.find(ir.Call, deep=True) if is_reconnect and (callee := callee_of(repo, call))]
        if body.contains(emit.call) or (is_reconnect and any(n in e.text for n in names for e in (body, *calls))):
            return
    if not (is_set_up or (_JOINS.search(emit.event) and _never_reconnects(repo))) or any(
        "connected" in test.text.lower() for test, _ in conditions_at(emit.call)
    ):
        return
    heard = listeners_for(repo, emit)
    found = [
        j for each in heard if each.handler for j in joins(repo, each.handler.module) if each.handler.contains(j.call)
    ]
    is_join = bool(found) or (not heard and _JOINS.search(emit.event))
    if is_join and not repo.mentioning("connectionStateRecovery", Language.JAVASCRIPT):
        yield Finding(
            emit.call,
            bug=f"`{emit.event}` is sent once, and not again after a reconnect",
            trigger="the network drops or the server restarts: the new socket is not in "
            + (quoted(found[0].room) if found else f"the room of `{emit.event}`")
            + ", and updates stop",
            remedy=f'send `{emit.event}` from a listener added with `on("connect", …)`',
            subject=emit.event,
            related=[(each.call, "joins the room") for each in found[:1]],
        )


def _never_reconnects(repo: Repo) -> bool:
    traffic = all_traffic(repo, CLIENT)
    return traffic is not None and not any(each.event in ("connect", "reconnect", None) for each in traffic.listeners)
