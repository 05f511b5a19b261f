from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    always_before,
    conditions_at,
    depends_on_site,
    dotted,
    inputs_of,
    ir,
    quoted,
    rule,
    source_of,
    words,
)
from bughunt.api.processes import feeders_of
from bughunt.api.routes import client_values_in
from bughunt.api.sockets import Join, joins, listeners, payload_params, room_names

_CHECKS = Pattern(r"authori[sz]|assert|ensure|verify|require|check|can[A-Z_]|permi|access|member|owner|_or_404|OrThrow")
_LOGIN_ONLY = Pattern(r"log(ged)?_?in|authenticat|isinstance|isInteger|ensureProps")
_PUBLIC = frozenset({"chat", "room", "topic", "channel", "lobby", "game", "public", "ticker", "symbol", "feed"})
_ADDRESS = Pattern(r"handshake\.(auth|query)|url_route|request\.args")


@rule(seam=Seam.SOCKETS, severity=Severity.HIGH, on=joins)
def room_joined_without_check(join: Join, repo: Repo) -> Iterator[Finding]:
    """A client names the room that it joins, and nothing checks that it may.

    Why it breaks: whoever sends another user's id gets everything that is later sent to that room.

    Fires on: a join or `group_add` whose room is built from an id in the message, the handshake or the URL, with no
    permission test, lookup or guard before it. Being logged in is not such a test.

    Quiet on: rooms named from the server's own data, a handshake that middleware verifies, and rooms with a plain
    name, as in a public chat.
    """
    module = join.call.module
    around = [each for each in listeners(repo, module) if each.handler and each.handler.contains(join.call)]
    params = [param for each in around if each.event not in ("connection", "connect") for param in payload_params(each)]
    feeders = [each for each in feeders_of(repo, join.room) if each.module is module]
    is_sent = bool(client_values_in(repo, join.room)) and any(depends_on_site(join.room, param) for param in params)
    has_middleware = any(call.name == "use" and "next(new" in call.text for call in module.find(ir.Call, deep=True))
    parts = [part for each in feeders for part in (each.children() if isinstance(each, ir.Template) else [each])]
    addresses = [each for each in parts if _ADDRESS.search(dotted(each)) and not isinstance(each, ir.Await)]
    names = [word for each in feeders for word in words(each.text) if not isinstance(each, ir.Function)]
    kinds = words(room_names(repo, join.room)[0])
    is_private = not {"id", "pk"}.isdisjoint(names) or (bool(kinds) and _PUBLIC.isdisjoint(kinds))
    if not (is_sent or (addresses and not has_middleware)) or not is_private:
        return
    outermost = [each for each in join.call.ancestors() if isinstance(each, ir.Function)]
    handler = around[-1].handler if is_sent else outermost[-1] if outermost else None
    if handler and not _is_checked(join.call, handler):
        yield Finding(
            join.call,
            bug=f"the room {quoted(join.room)} is named by the client and joined with no permission check",
            trigger=f"a client {f'sends `{around[-1].event}`' if is_sent else 'connects'} with somebody else's id: "
            "it receives all that is sent to their room",
            remedy=f"check that the connected user may see {quoted(join.room)} before joining it",
            subject=room_names(repo, join.room)[0],
        )


def _is_checked(join: ir.Call, handler: ir.Function) -> bool:
    earlier = [call for call in handler.find(ir.Call, deep=True) if always_before(call, join) or call.contains(join)]
    names = [dotted(each) for each in (*handler.decorators, *(call.callee for call in earlier))]
    if any(_CHECKS.search(name) and not _LOGIN_ONLY.search(name) for name in names):
        return True
    for test in (
        test for test, _ in conditions_at(join) if handler.contains(test) and not _LOGIN_ONLY.search(test.text)
    ):
        sources = [source_of(binding) for binding in inputs_of(test)]
        is_compared = isinstance(test, ir.Op) and not any(isinstance(each, ir.Literal) for each in test.operands)
        if is_compared or any(
            call.name != "get" or "objects" in call.text
            for each in (test, *sources)
            if each
            for call in each.find(ir.Call)
        ):
            return True
    return False
