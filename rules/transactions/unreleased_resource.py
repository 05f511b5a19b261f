from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Holding,
    exits_skipping,
    holdings,
    runs_alone,
    serves_requests,
    way_out,
)

_OUTCOMES = {
    "lock": "the lock stays held, and the next caller waits for it",
    "pooled connection": "the pool loses a connection each time, until every query waits",
    "connection": "one more connection stays open each time, until the server refuses them",
}


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=holdings)
def unreleased_resource(holding: Holding, repo: Repo) -> Iterator[Finding]:
    """A connection or lock is not released on every way out of the function that took it.

    Why it breaks: each skipped release shrinks the pool or leaves the lock held, until everything waits.

    Fires on: a release that an early return or a failing call skips, and a connection that is never released. It
    is medium for a pool's connection; for one that each request or call opens anew; for a lock whose one release
    a failure skips; and in full sight. Otherwise it is low, as it is where Python closes a forgotten connection.

    Quiet on: `finally` and `with`; a connection that is returned, stored or handed to a helper that closes it; a path
    on which the lock was refused; a script or a `main`, whose process ends anyway.
    """
    taken, holder = holding.node, holding.holder
    if holding.what != "lock" and place_of(taken) == "`main`":
        return
    if holder is not None and holder.scope is not taken.scope and holding.what != "lock":
        exits: list[ir.Node] = [] if holding.releases else [holder.scope]
    else:
        exits = exits_skipping(repo, taken, holding.releases, holder)
    if not exits or runs_alone(repo, taken.module):
        return
    exit = next((each for each in exits if isinstance(each, ir.Return | ir.Raise)), exits[0])
    how = way_out(exit) if holding.releases else f"any call of {place_of(taken)}"
    outcome = "it stays open for as long as anything refers to it" if holding.is_collected else _OUTCOMES[holding.what]
    yield Finding(
        taken,
        bug=f"the {holding.what} from `{dotted(taken.callee)}` is "
        + ("not released on every exit" if holding.releases else "never released"),
        trigger=f"{how}: {outcome}",
        remedy=f"call `{holding.release_name}` in a `finally` that begins right after `{taken.name}`",
        subject=taken.name,
        related=[(release, "released here only") for release in holding.releases[:1]],
        severity=None if _is_harmful(repo, holding, exit) else Severity.LOW,
    )


def _is_harmful(repo: Repo, holding: Holding, exit: ir.Node) -> bool:
    taken, releases = holding.node, holding.releases
    if holding.is_collected:
        is_minor = not releases or (holding.what == "file connection" and not isinstance(exit, ir.Return))
        return not is_minor and is_in_full_sight(repo, taken)
    if holding.what == "lock":
        # Code that releases in several places, or in a `try`, has thought of failure. An early exit may hold nothing.
        is_naive = len(releases) == 1 and releases[0].scope is taken.scope and not releases[0].enclosing(ir.Try)
        is_shown = is_naive and not isinstance(exit, ir.Return | ir.Raise | ir.Scope)
    elif holding.what == "connection":
        functions = (each for each in taken.ancestors() if isinstance(each, ir.Function))
        is_shown = (not releases and any(each.params for each in functions)) or serves_requests(repo, taken)
    else:
        is_shown = True
    return is_shown or is_in_full_sight(repo, taken)
