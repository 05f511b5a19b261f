from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, ir, is_discarded, place_of, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Holding,
    exits_skipping,
    holdings,
    is_shared,
    likeliest_exit,
    runs_alone,
    way_out,
)

_LEAVES_LOOP = Pattern(r"\b(break|return)\b")
_PING = Pattern(r"""(text\()?["'`]select (1|now\(\));?["'`]\)?""")
_OUTCOMES = {
    "lock": "the lock stays held, and the next caller waits for it",
    "pooled connection": "the pool loses a connection each time, until every query waits",
    "connection": "one more connection stays open each time, until the server refuses them",
}


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=holdings)
def unreleased_resource(holding: Holding, repo: Repo) -> Iterator[Finding]:
    """A connection or lock is not released on every way out of the function that took it.

    Why it breaks: each skipped release shrinks the pool or leaves the lock held, until everything waits.

    Fires on: a release that an early return or a failing call skips, and a connection that is never released.
    It is medium where a tested return or raise skips the release of a mutex or of a shared pool's connection, where
    that connection's own failing query does, for a connection that each call takes and none releases, and in full
    sight. Otherwise it is low, as it is where Python closes a forgotten connection, and where only a `SELECT 1` can
    fail.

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
    if not exits or runs_alone(repo, taken.module) or (not holding.releases and _runs_for_ever(taken)):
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
        severity=None if _is_harmful(repo, holding, exit, is_planned) else Severity.LOW,
    )


def _runs_for_ever(taken: ir.Call) -> bool:
    last = taken.scope.body.statements[-1] if isinstance(taken.scope.body, ir.Block) else None
    is_endless = isinstance(last, ir.Loop) and last.test is not None and last.test.text.lower() == "true"
    return last is not None and is_endless and not last.contains(taken) and not _LEAVES_LOOP.search(last.text)


def _is_harmful(repo: Repo, holding: Holding, exit: ir.Node, is_planned: bool) -> bool:
    taken, releases = holding.node, holding.releases
    if releases and not is_planned and _only_pings(holding):
        return False
    if holding.is_collected:
        is_minor = not releases or (holding.what == "file connection" and not isinstance(exit, ir.Return))
        return not is_minor and is_in_full_sight(repo, taken)
    runs_once = not any(each.params for each in taken.ancestors() if isinstance(each, ir.Function))
    if holding.what == "lock":
        is_shown = is_planned and _is_plain_mutex(taken)
    elif not releases and (runs_once or holding.is_lent):
        is_shown = False
    elif holding.what == "connection":
        is_shown = not releases
    else:
        is_lasting = taken.receiver is None or is_shared(taken.receiver)  # A pool made for one job ends with it.
        is_shown = is_lasting and (is_planned or not releases or _is_own_query(holding, exit))
    return is_shown or is_in_full_sight(repo, taken)


def _only_pings(holding: Holding) -> bool:
    """A `SELECT 1` fails only on a dead connection, which the pool drops anyway."""
    calls = holding.node.scope.find(ir.Call)
    sent = [each for each in calls if each.args and holding.node.end <= each.start < holding.releases[0].start]
    return bool(sent) and all(_PING.fullmatch(each.args[0].text) for each in sent)


def _is_plain_mutex(taken: ir.Call) -> bool:
    """Any other lock mostly expires, and an early exit may be the one on which it was refused."""
    is_blocking = taken.name == "acquire" and not taken.args and not taken.keywords and is_discarded(taken)
    return is_blocking and not {"lock", "mutex"}.isdisjoint(words(dotted(taken.receiver)))


def _is_own_query(holding: Holding, exit: ir.Node) -> bool:
    """Whether the step that fails runs on the connection, with no `finally` that tries to release it."""
    finals = [each.final for each in holding.node.scope.find(ir.Try) if each.final]
    if any(final.contains(release) for final in finals for release in holding.releases):
        return False
    guarded = holding.releases[0].enclosing(ir.Try)
    failing = guarded.body if guarded and guarded.body.contains(holding.node) else exit
    is_step = not isinstance(failing, ir.Scope)
    return is_step and any(
        dotted(call.receiver) == dotted(holding.holder) and call not in holding.releases
        for call in failing.find(ir.Call)
    )
