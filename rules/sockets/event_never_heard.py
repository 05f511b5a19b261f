from collections.abc import Iterator

from bughunt.api import Finding, Language, Repo, Seam, Severity, did_you_mean, ir, place_of, rule, words
from bughunt.api.sockets import (
    FEW_EVENTS,
    Emit,
    all_traffic,
    emits,
    emits_of,
    far_side,
    files_quoting,
    is_reserved,
    is_unknown_to,
    joined_rooms,
)


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=emits, is_unproven=True)
def event_never_heard(emit: Emit, repo: Repo) -> Iterator[Finding]:
    """An event is sent that the other side has no listener for.

    Why it breaks: Socket.IO drops an unknown event in silence, and Channels closes each consumer that has no method for
    a message's `type`.

    Fires on: an event whose name the other side never uses, when that side is in the repository. Changing either side
    is caught. It may be dead code or meant for a client elsewhere, so it is low unless the change drops its listener,
    the same words are heard in another spelling, or there are few events.

    Quiet on: an other side with `onAny` or computed event names, the library's own events, a last word before a
    disconnect, and a file none of whose many events is heard.
    """
    if not emit.event:
        return
    if emit.is_group:
        method = emit.event.replace(".", "_")
        joins = list((joined_rooms(repo) or {}).values())
        if joins and not any(f"def {method}(" in repo.text(each) for each in files_quoting(repo, method)):
            yield Finding(
                emit.call,
                bug=f"no consumer has the method `{method}` that the type `{emit.event}` calls for",
                trigger=f"{place_of(emit.call)} sends it: each consumer in the group raises ValueError and disconnects",
                remedy=f"add `{method}(self, event)` to the consumer, or correct the type",
                subject=emit.event,
                related=[(joins[0], "the consumer joins here")],
                severity=Severity.HIGH,
            )
        return
    side = far_side(repo, emit.call)
    traffic = all_traffic(repo, side) if side and is_unknown_to(repo, emit.event, side) else None
    heard = {each.event: each.node for each in traffic.listeners} if traffic else {}
    own = {event: node for event, node in heard.items() if event and not is_reserved(repo, event)}
    if not own or {None, "*", emit.event} & heard.keys() or repo.mentioning("onAny", Language.JAVASCRIPT):
        return
    sent = {each.event for each in emits(repo, emit.call.module)}
    block = emit.call.statement.parent
    is_farewell = block is not None and any(call.name == "disconnect" for call in block.find(ir.Call))
    if is_farewell or (len(sent) > 3 and sent.isdisjoint(own)):
        return  # The file talks to a client that lives elsewhere.
    idle = [event for event in own if not emits_of(repo, event, None)]
    hint = did_you_mean(emit.event, idle)
    old = all_traffic(repo.before, side) if repo.before else None
    was_heard = old is not None and any(each.event == emit.event for each in old.listeners)
    is_plain = len(own) <= FEW_EVENTS or bool(hint) or emit.awaits_ack
    is_proved = was_heard or words(emit.event) in map(words, idle) or is_plain
    twins = [event for event in idle if f"`{event}`" in hint] or idle[:1]
    yield Finding(
        emit.call,
        bug=f"the {side} has no listener for `{emit.event}`",
        trigger=f"{place_of(emit.call)} sends `{emit.event}`: it is dropped"
        + ", and the acknowledgement never comes" * emit.awaits_ack,
        remedy=f"listen for `{emit.event}` on the {side}, or stop sending it.{hint}",
        subject=emit.event,
        related=[(own[event], f"listens for `{event}`") for event in twins],
        severity=None if is_proved else Severity.LOW,
    )
