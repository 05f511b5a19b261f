from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.transactions import (
    Holding,
    exits_skipping,
    holdings,
    is_kept_for_endless_loop,
    is_leak_harmful,
    likeliest_exit,
    runs_alone,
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

    Fires on: a release that an early return or a failing call skips, and a connection that is never released. It is
    medium where a tested return or raise skips the release of a mutex or of a shared pool's connection, where that
    connection's own failing query does, or any query or outside call under a mutex, for a connection that each call
    takes and none releases, and in full sight. Otherwise it is low, as it is where Python closes a forgotten
    connection, and where only a `SELECT 1` can fail.

    Quiet on: `finally` and `with`; a connection that is returned, stored or handed to a helper that closes it; a path
    on which the lock was refused; a pool that is shut down; a script or a `main`, whose process ends anyway; a worker
    that keeps its connection for an endless loop.
    """
    taken, holder = holding.node, holding.holder
    if holding.what != "lock" and place_of(taken) == "`main`":
        return
    if holder is not None and holder.scope is not taken.scope and holding.what != "lock":
        exits: list[ir.Node] = [] if holding.releases else [holder.scope]
    else:
        exits = exits_skipping(repo, taken, holding.releases, holder)
    if not exits or runs_alone(repo, taken.module) or (not holding.releases and is_kept_for_endless_loop(taken)):
        return
    exit, is_planned = likeliest_exit(exits)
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
        severity=None if is_leak_harmful(repo, holding, exit, is_planned) else Severity.LOW,
    )
