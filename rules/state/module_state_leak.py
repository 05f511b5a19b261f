from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, Variable, place_of, quoted, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import is_script
from bughunt.api.state import (
    is_kept_on_purpose,
    leaking_changes,
    module_containers,
    module_totals,
    sets_up,
)


@rule(
    seam=Seam.STATE,
    severity=Severity.HIGH,
    on=lambda repo, module: [*module_containers(repo, module), *module_totals(repo, module)],
    is_unproven=True,
)
def module_state_leak(shared: Variable, repo: Repo) -> Iterator[Finding]:
    """One call's data is left in a module-level variable, and becomes part of the next call's result.

    Why it breaks: a server or worker keeps its modules loaded, so the next caller gets the previous one's data.

    Fires on: shared defaults changed through an alias or `Object.assign`; a module-level list, record or total that a
    function fills from its arguments and returns, and that nothing empties; one namespace for every `exec`.

    Quiet on: a copy; caches, registries and counters; set-up functions; scripts and browser code.
    """
    module = shared.scope.module
    if is_kept_on_purpose(shared.name) or is_script(module):
        return
    for change in leaking_changes(shared):
        function = change.function
        if function and not sets_up(function) and not runs_in_browser(repo, module):
            yield Finding(
                change,
                bug=f"{quoted(change)} changes the module-level `{shared.name}`, which every call shares",
                trigger=f"call {place_of(function)} twice in one process: "
                "the second result holds the first caller's values",
                remedy=f"work on a fresh copy of `{shared.name}` inside {place_of(function)}",
                subject=shared.name,
                related=[(shared.own[0].site, "made once, here")],
            )
            return
