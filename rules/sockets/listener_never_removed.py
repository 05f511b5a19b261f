from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, words
from bughunt.api.sockets import LISTENS

_REMOVES = ("off", "removeListener", "removeEventListener")
_LASTING = frozenset({"window", "document", "socket", "ws", "signal", "worker", "channel"})


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=ir.Call, is_local=True, is_unproven=True)
def listener_never_removed(removal: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A listener is removed with another function than the one that was added.

    Why it breaks: listeners are found by identity, and every arrow or `bind` makes a new function. So nothing is
    removed: the old listener goes on running, and another joins it each time.

    Fires on: `off`, `removeListener` or `removeEventListener` for an event that the file adds to that emitter, where
    the function is made on the spot, or every one that is added is. It is low on a page's element, which takes its
    listeners with it when it goes.

    Quiet on: one function kept in a variable or field for both calls, removing all of an event's listeners, and
    removing a listener before wrapping it.
    """
    added = _left_behind(removal)
    if added is None or removal.receiver is None:
        return
    event, removed = removal.args[:2]
    yield Finding(
        removal,
        bug=f"{quoted(removed)} is not the function that was added for {quoted(event)}, so nothing is removed",
        trigger=f"{place_of(removal)} runs, then {quoted(removal.receiver)} emits {quoted(event)}: "
        "the old listener is still called",
        remedy="keep the listener in a variable or field, and give that to both calls",
        subject=f"{dotted(removal.receiver)} {event.text[1:-1]}",
        related=[(added, "added here")],
        severity=Severity.LOW if _is_on_element(removal) else None,
    )


def _left_behind(removal: ir.Call) -> ir.Node | None:
    """The listener that the call means to remove, and cannot."""
    if removal.name not in _REMOVES or removal.is_python or len(removal.args) < 2:
        return None
    event, removed = removal.args[:2]
    additions = [
        each
        for each in removal.module.find(ir.Call, deep=True)
        if each.name in LISTENS and len(each.args) > 1 and each.args[0].text == event.text
        if each.receiver and dotted(each.receiver) == dotted(removal.receiver)
    ]
    if not additions or any("once" in each.name or "signal" in each.args[-1].text[:40] for each in additions):
        return None
    added = additions[0].args[1]
    if all(each.scope is removal.scope and each.start > removal.start for each in additions) and not _is_new(removed):
        return None  # It takes off a listener of someone else's, to put its own in place.
    is_wrapped = all(_is_new(each.args[1]) and removed.text in each.args[1].text for each in additions)
    return added if _is_new(removed) or (is_wrapped and not _names_itself(added, removed)) else None


def _is_on_element(removal: ir.Call) -> bool:
    return removal.name == "removeEventListener" and _LASTING.isdisjoint(words(dotted(removal.receiver)))


def _is_new(listener: ir.Node) -> bool:
    return isinstance(listener, ir.Function) or (isinstance(listener, ir.Call) and listener.name == "bind")


def _names_itself(added: ir.Node, removed: ir.Node) -> bool:
    """`function done() { off("end", done) }`."""
    return isinstance(added, ir.Function) and added.name == removed.text
