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

_WORKER = Pattern(r"caller|worker|child|proc|runner|executor|sandbox|pool|popen|spawn|fork|client|connection")


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Assign)
def restart_loses_options(assign: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A worker is replaced by one that is built without the options of the first.

    Why it breaks: everything works until the first restart. After it the worker runs with default limits, privileges
    or environment.

    Fires on: a variable or field that gets a worker, client or child made with options, and later one made by the
    same call with only some of them.

    Quiet on: alternatives in different branches, a fallback after an error, and a replacement that sets other options.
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
        is_restart = "restart" in symbol_of(assign).lower() or "respawn" in symbol_of(assign).lower()
        is_start = site.function is not None and site.function.name in ("constructor", "__init__")
        had, has = call_options(repo, first), call_options(repo, again)
        lost = sorted(had.values.keys() - has.values.keys())
        is_subset = has.is_complete and has.values.keys() < had.values.keys() and len(again.args) <= len(first.args)
        if is_subset and (is_restart or is_start or always_before(site, assign)):
            names = ", ".join(f"`{key}`" for key in lost[:4])
            yield Finding(
                again,
                bug=f"the replacement `{again.name}` is built without {names}",
                trigger=f"{quoted(assign.target)} is restarted once: from then on it runs with the default `{lost[0]}`",
                remedy=f"build both with one function that passes {names}",
                subject=again.name,
                related=[(first, "the first one has them")],
            )
            return
