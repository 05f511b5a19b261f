from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, ir, quoted, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sockets import (
    FEW_EVENTS,
    SERVER,
    Emit,
    Listener,
    all_traffic,
    emits_of,
    far_side,
    is_unknown_to,
    listeners,
    side_of,
)


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=listeners)
def event_never_sent(listener: Listener, repo: Repo) -> Iterator[Finding]:
    """A listener waits for an event that the other side never sends.

    Why it breaks: whatever the listener does, such as leaving a room or refreshing a view, never happens.

    Fires on: an event whose name the other side never uses, when that side is in the repository and sends others. A
    server's listener counts only if the change removes the emit, or the client has a function named for the event, in
    a file that names its senders so. A client's is otherwise low, unless the code is in full sight and has few events.
    In a grown project, a listener whose emit is removed is taken for a leftover, and is low without such a function.

    Quiet on: an other side with computed event names, the library's own events, and a renamed event, which
    `event-never-heard` reports.
    """
    event, side, near = listener.event, far_side(repo, listener.node), side_of(repo, listener.node.module)
    traffic = all_traffic(repo, side) if event and side and is_unknown_to(repo, event, side) else None
    sent = [each.event for each in traffic.emits if not each.is_group] if traffic else []
    if not event or not near or not sent or None in sent or event in sent:
        return
    strays = [each for each in sent if each and is_unknown_to(repo, each, near)]
    if did_you_mean(event, strays) or (strays and len(set(sent)) <= 3):
        return
    is_seen_whole = is_in_full_sight(repo, listener.node)
    emits = (each for each in traffic.emits if is_seen_whole or _is_named_for_event(each)) if traffic else ()
    senders = dict.fromkeys(each.call.module for each in emits)
    namesakes = [
        each for module in senders for each in module.find(ir.Function, deep=True) if words(each.name) == words(event)
    ]
    removed = emits_of(repo.before, event, side) if repo.before else []
    if near == SERVER and not (namesakes or removed):
        return  # An unused handler is an API, or dead code.
    is_plain = len(set(sent)) <= FEW_EVENTS and is_seen_whole
    steps = listener.handler.find(ir.Call) if listener.handler else ()
    yield Finding(
        listener.node,
        bug=f"the {side} never sends `{event}`",
        trigger=f"{f'`{namesakes[0].name}` runs' if namesakes else f'`{event}` happens'} on the {side}: "
        f"{quoted(steps[0]) if steps else 'this handler'} "
        "never runs",
        remedy=f"emit `{event}` from the {side}, or remove the listener",
        subject=event,
        related=[(each.spot(each.start, each.start + 1), "does not send it") for each in namesakes[:1]],
        severity=None if namesakes or (removed and is_seen_whole) or is_plain else Severity.LOW,
    )


def _is_named_for_event(emit: Emit) -> bool:
    return emit.call.function is not None and words(emit.call.function.name) == words(emit.event or "")
