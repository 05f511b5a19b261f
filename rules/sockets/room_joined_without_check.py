from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    always_before,
    conditions_at,
    definition_of,
    dotted,
    inputs_of,
    ir,
    quoted,
    rule,
    source_of,
    unawaited,
    words,
)
from bughunt.api.processes import feeders_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import (
    Join,
    choice_of,
    hand_made_joins,
    joins,
    room_names,
)

_CHECKS = Pattern(
    r"guards?\(|authori[sz]|assert|ensure|verify|require|check|can(?-i:[A-Z_])|permi|access|member|owner|_or_404|OrThrow"
)
_LOGIN_ONLY = Pattern(r"log(ged)?_?in|authenticat|isinstance|isInteger|ensureProps")
_PUBLIC = frozenset({"chat", "room", "topic", "channel", "lobby", "game", "public", "ticker", "symbol", "feed"})


@rule(
    seam=Seam.SOCKETS,
    severity=Severity.HIGH,
    on=lambda repo, module: [*joins(repo, module), *hand_made_joins(repo, module)],
)
def room_joined_without_check(join: Join, repo: Repo) -> Iterator[Finding]:
    """A client names the room that it joins, and nothing checks that it may.

    Why it breaks: whoever sends another user's id gets everything that is later sent to that room.

    Fires on: a join, a `group_add` or a `ws` socket added to a map of rooms, whose room is built from an id in the
    message, the handshake or the URL, with no permission test, lookup or guard before it. Being logged in is not such a
    test. A room from the handshake or the URL, which middleware out of sight may check, and a hand-made one are low
    unless the code is in full sight.

    Quiet on: a room that a helper picks for the user; rooms named from the server's own data, a handshake that
    middleware verifies, and rooms with a plain name, as in a public chat.
    """
    choice = choice_of(repo, join)
    if (
        choice
        and _is_private(join, repo)
        and not _is_picked_for_user(join, repo)
        and not _is_checked(join.call, choice.handler)
    ):
        yield Finding(
            join.call,
            bug=f"the room {quoted(join.room)} is named by the client and joined with no permission check",
            trigger=f"a client {choice.action} with somebody else's id: it receives all that is sent to their room",
            remedy=f"check that the connected user may see {quoted(join.room)} before joining it",
            subject=room_names(repo, join.room)[0],
            severity=None if choice.is_by_event or is_in_full_sight(repo, join.call) else Severity.LOW,
        )


def _is_private(join: Join, repo: Repo) -> bool:
    feeders = (each for each in feeders_of(repo, join.room) if each.module is join.call.module)
    kinds = words(room_names(repo, join.room)[0])
    has_id = any(not {"id", "pk"}.isdisjoint(words(each.text)) for each in feeders)
    return has_id or (bool(kinds) and _PUBLIC.isdisjoint(kinds))


def _is_picked_for_user(join: Join, repo: Repo) -> bool:
    made = unawaited(definition_of(repo, join.room))
    return isinstance(made, ir.Call) and any(words(dotted(each))[-1:] == ("user",) for each in made.args)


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
            call.name not in ("get", "has", "parse", "toString") or "objects" in call.text
            for each in (test, *sources)
            if each
            for call in each.find(ir.Call)
        ):
            return True
    return False
