from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    is_discarded,
    place_of,
    quoted,
    root_of,
    rule,
    string_of,
    variable_of,
)
from bughunt.api.outside import has_no_callers
from bughunt.api.processes import is_tooling
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import route_of
from bughunt.api.sockets import connections, effect_around, is_in_view, listeners, only_sets_state

_REMOVES = frozenset({"off", "removeListener", "removeAllListeners", "removeEventListener", "unsubscribe"})
_RUNS_ONCE = Pattern(r"init|start|setup|listen|main|boot|connect|stop|close|shutdown|open")


@rule(seam=Seam.SOCKETS, severity=Severity.MEDIUM, on=ir.Call)
def listener_piles_up(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A listener is added to a long-lived emitter for each connection or call, and never removed.

    Why it breaks: each one keeps its connection's memory, and every event is then handled once more than before.

    Fires on: `on` for an emitter from outside a connection handler, a route or a per-call promise; a client's `on`
    inside its `connect` listener; an effect that adds a socket listener and returns no clean-up. A custom hook or
    provider that is in use may be mounted only once, and is low; so, in a grown project, is a listener that only sets
    state.

    Quiet on: an emitter that is made there, `once`, a guard against adding it twice, and a file that removes it.
    """
    event, emitter = call.argument(0), call.receiver
    if (
        call.name not in ("on", "addListener", "subscribe")
        or call.is_python
        or not (event and emitter and call.function)
    ):
        return
    root = root_of(emitter)
    if (
        "()" in dotted(emitter)
        or not isinstance(root, ir.Name)
        or len(call.args) != 2
        or (call.name == "subscribe" and not is_discarded(call))
    ):
        return
    variable = variable_of(root)
    for function in (each for each in call.ancestors() if isinstance(each, ir.Function)):
        if variable and any(function.contains(binding.target) for binding in variable.bindings):
            return
        if occasion := _repetition(function, call, repo):
            removals = [each for each in call.module.find(ir.Call, deep=True) if each.name in _REMOVES]
            is_removed = any(
                dotted(each.receiver) == dotted(emitter) and (not each.args or each.args[0].text == event.text)
                for each in removals
            )
            is_guarded = any(isinstance(each, ir.If) and function.contains(each) for each in call.ancestors())
            if not is_removed and not (is_guarded and "effect" not in occasion):
                undo = "unsubscribe" if call.name == "subscribe" else "off"
                yield Finding(
                    call,
                    bug=f"each {occasion} adds another {quoted(event)} listener to {quoted(emitter)}, and none "
                    "is removed",
                    trigger=f"the second {occasion}: {quoted(event)} is handled twice, and the first listener's "
                    "memory is never freed",
                    remedy=f"remove it with "
                    f"`{dotted(emitter)}.{undo}(…)` when the {occasion} ends, or add it once "
                    "outside",
                    subject=f"{dotted(emitter)} {string_of(event)}",
                    severity=Severity.LOW if "effect" in occasion and _may_be_harmless(call, repo) else None,
                )
            return


def _repetition(function: ir.Function, call: ir.Call, repo: Repo) -> str | None:
    """What runs the function again and again, if anything."""
    holder, own = function.parent, listeners(repo, call.module)
    is_socket = any(each.node is call for each in own)
    # Those that one function adds are mended together.
    is_first = is_socket and next(each.node for each in own if function.contains(each.node)) is call
    if any(each.handler is function for each in connections(repo, call.module)):
        return "connection"
    if is_socket and any(each.handler is function and each.event in ("connect", "reconnect") for each in own):
        is_once = isinstance(holder, ir.Call) and holder.name == "once"
        return "reconnect" if is_first and not is_once else None
    if isinstance(holder, ir.Call) and holder.name == "useEffect":
        return "run of the effect" if is_first and not any(each.value for each in function.find(ir.Return)) else None
    if dotted(call.receiver).startswith(("this", "process.std")):
        return None
    if route := route_of(repo, function):
        return None if route.is_socket else "request"
    outer, variable = function.function, variable_of(root_of(call))
    is_shared = variable is not None and variable.scope is call.module and len(variable.bindings) == 1
    if isinstance(holder, ir.Call) and holder.name == "Promise" and is_shared and outer and outer.params:
        return None if _RUNS_ONCE.search(outer.name) or is_tooling(call.module) else f"call of {place_of(outer)}"
    return None


def _may_be_harmless(call: ir.Call, repo: Repo) -> bool:
    effect = effect_around(call)
    if effect is None or not is_in_view(effect):
        return not (has_no_callers(repo, call) and is_in_full_sight(repo, call))
    return only_sets_state(call.args[1]) and not is_in_full_sight(repo, call)
