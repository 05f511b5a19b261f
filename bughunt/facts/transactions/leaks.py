"""How much it matters that a connection or lock is not released."""

from __future__ import annotations

from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.resources.holdings import Holding
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.transactions.joining import is_shared
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, is_discarded

_LEAVES_LOOP = Pattern(r"\b(break|return)\b")
_PING = Pattern(r"""(text\()?["'`]select (1|now\(\));?["'`]\)?""")


def is_kept_for_endless_loop(taken: ir.Call) -> bool:
    last = taken.scope.body.statements[-1] if isinstance(taken.scope.body, ir.Block) else None
    is_endless = isinstance(last, ir.Loop) and last.test is not None and last.test.text.lower() == "true"
    return last is not None and is_endless and not last.contains(taken) and not _LEAVES_LOOP.search(last.text)


def is_leak_harmful(repo: Repo, holding: Holding, exit: ir.Node, is_planned: bool) -> bool:
    taken, releases = holding.node, holding.releases
    if releases and not is_planned and _only_pings(holding):
        return False
    if holding.is_collected:
        is_minor = not releases or (holding.what == "file connection" and not isinstance(exit, ir.Return))
        return not is_minor and is_in_full_sight(repo, taken)
    runs_once = not any(each.params for each in taken.ancestors() if isinstance(each, ir.Function))
    if holding.what == "lock":
        is_shown = _is_plain_mutex(repo, taken) and (is_planned or _can_surely_fail(repo, exit))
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


def _can_surely_fail(repo: Repo, exit: ir.Node) -> bool:
    return not isinstance(exit, ir.Scope) and contact_in(repo, exit) is not None


def _is_plain_mutex(repo: Repo, taken: ir.Call) -> bool:
    """Any other lock mostly expires, and an early exit may be the one on which it was refused."""
    is_untested = is_discarded(taken) or origin_of(repo, taken.receiver or taken).endswith(".Mutex()")
    is_blocking = taken.name == "acquire" and not taken.args and not taken.keywords and is_untested
    return is_blocking and not {"lock", "mutex"}.isdisjoint(words(dotted(taken.receiver)))


def _is_own_query(holding: Holding, exit: ir.Node) -> bool:
    """Whether the step that fails runs on the connection, with no `finally` that tries to release it."""
    finals = [each.final for each in holding.node.scope.find(ir.Try) if each.final]
    if any(final.contains(release) for final in finals for release in holding.releases):
        return False
    guarded = holding.releases[0].enclosing(ir.Try)
    failing = guarded.body if guarded and guarded.body.contains(holding.node) else exit
    is_step, holder = not isinstance(failing, ir.Scope), dotted(holding.holder)
    cursors = (each for each in holding.node.scope.find(ir.Assign) if dotted(each.value) == f"{holder}.cursor()")
    handles = {holder, *(dotted(each.target) for each in cursors)}
    return is_step and any(
        dotted(call.receiver) in handles and call not in holding.releases for call in failing.find(ir.Call)
    )
