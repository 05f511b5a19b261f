from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    always_before,
    call_options,
    dotted,
    ir,
    quoted,
    rule,
    symbol_of,
    unawaited,
    variable_of,
)
from bughunt.api.processes import field_mentions, spawn_of
from bughunt.api.queries import is_in_full_sight

_WORKER = Pattern(r"caller|worker|child|proc|runner|executor|sandbox|pool|popen|spawn|fork|client|connection")
_RESTARTS = Pattern(r"re_?(start|spawn|connect|open|create|cycle|vive)|replace|reset")
_STOPS = frozenset({"kill", "terminate", "stop", "close", "done", "end", "destroy"})


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Assign)
def restart_loses_options(assign: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A worker is replaced by one that is built without the options of the first.

    Why it breaks: everything works until the first restart. After it the worker runs with default limits, privileges or
    environment.

    Fires on: a variable or field that gets a worker, client or child made with options, and then one made by the same
    call with only some of them, in a method named for restarting, a listener or a loop, or after the first is stopped.
    It is low unless a class is constructed with none of them, or the code is in full sight.

    Quiet on: alternatives in different branches, a fallback after an error, another program, and a replacement that
    sets other options.
    """
    again = assign.value and unawaited(assign.value)
    if not isinstance(again, ir.Call) or assign.declares or not _WORKER.search(again.name):
        return
    if not (again.is_new or again.name[:1].isupper() or spawn_of(repo, again)) or assign.enclosing(ir.Catch):
        return
    variable = variable_of(assign.target)
    targets = [each.target for each in variable.bindings] if variable else field_mentions(assign.target)
    earlier = [each.parent for each in targets if isinstance(each.parent, ir.Assign) and each.start < assign.start]
    for site in earlier:
        first = site.value and unawaited(site.value)
        if not isinstance(first, ir.Call) or dotted(first.callee) != dotted(again.callee):
            continue
        had, has = call_options(repo, first), call_options(repo, again)
        lost = sorted(had.values.keys() - has.values.keys())
        is_subset = has.is_complete and has.values.keys() < had.values.keys() and _is_same_program(first, again)
        if is_subset and _replaces(assign, site):
            names = ", ".join(f"`{key}`" for key in lost[:4])
            is_bare = again.name[:1].isupper() and not has.values
            yield Finding(
                again,
                bug=f"the replacement `{again.name}` is built without {names}",
                trigger=f"{quoted(assign.target)} is restarted once: from then on it runs with the default `{lost[0]}`",
                remedy=f"build both with one function that passes {names}",
                subject=again.name,
                related=[(first, "the first one has them")],
                severity=None if is_bare or is_in_full_sight(repo, again) else Severity.LOW,
            )
            return


def _is_same_program(first: ir.Call, again: ir.Call) -> bool:
    had, has = ([each.text for each in call.args if not isinstance(each, ir.Record)] for call in (first, again))
    return has == had[: len(has)] or (
        first.scope is not again.scope and [each.replace("self.", "").replace("this.", "") for each in has] == had
    )


def _replaces(assign: ir.Assign, first: ir.Assign) -> bool:
    if first.scope is assign.scope and not always_before(first, assign):
        return False
    loop, spelled = assign.enclosing(ir.Loop), dotted(assign.target)
    stops = (call for call in assign.scope.find(ir.Call) if call.name in _STOPS and dotted(call.receiver) == spelled)
    is_stopped = any(call.end <= assign.start for call in stops)
    is_handler = first.scope is not assign.scope and isinstance(assign.scope.parent, ir.Call)
    return is_stopped or is_handler or bool(_RESTARTS.search(symbol_of(assign)) or (loop and not loop.contains(first)))
