from collections.abc import Iterator

from bughunt.api import GROWS, Finding, Repo, Seam, Severity, Variable, ir, mutations_of, place_of, quoted, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import is_script
from bughunt.api.state import (
    Leak,
    aliased_changes,
    carries_input,
    is_decided_by_input,
    is_kept_on_purpose,
    is_returned_whole,
    module_containers,
    sets_up,
)


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=module_containers)
def module_state_leak(shared: Variable, repo: Repo) -> Iterator[Finding]:
    """One call's data is left in a module-level container, and becomes part of the next call's result.

    Why it breaks: a server or worker keeps its modules loaded, so the next caller gets the previous one's data.

    Fires on: shared defaults changed through an alias or `Object.assign`; a module-level list or record that a
    function fills from its arguments and returns, and that nothing empties.

    Quiet on: a copy; caches and registries; set-up functions; scripts and browser code.
    """
    module = shared.scope.module
    if is_kept_on_purpose(shared.name) or is_script(module):
        return
    leaks = list(aliased_changes(shared))
    changes = mutations_of(shared)
    if all(
        isinstance(change, ir.Assign) or (isinstance(change, ir.Call) and change.name in (*GROWS, "update"))
        for change in changes
    ):
        returned = [each for each in changes if each.function and is_returned_whole(shared, each.function)]
        leaks += [Leak(shared.own[0].site, each, each) for each in returned]
    for leak in leaks:
        function = leak.change.function
        is_callers = carries_input(leak.change) or is_decided_by_input(leak.change)
        if function and not sets_up(function) and is_callers and not runs_in_browser(repo, module):
            yield Finding(
                leak.change,
                bug=f"{quoted(leak.change)} changes the module-level `{shared.name}`, which every call shares",
                trigger=f"call {place_of(function)} twice in one process: "
                "the second result holds the first caller's values",
                remedy=f"work on a fresh copy of `{shared.name}` inside {place_of(function)}",
                subject=shared.name,
                related=[(leak.origin, "made once, here")],
            )
            return
