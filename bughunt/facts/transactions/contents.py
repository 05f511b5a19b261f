"""What a transaction or a function does, through the helpers that it calls."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.transactions.control import ENDINGS, is_deferred, role_of
from bughunt.concepts.transactions.regions import Transaction, transaction_at
from bughunt.concepts.transactions.writes import Write, write_of
from bughunt.facts.callers import MAX_FILES
from bughunt.facts.summaries import Effect, T, calls_run_by, effects_in, effects_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import string_of


@memoised
def calls_in(repo: Repo, transaction: Transaction) -> list[ir.Call]:
    """The calls that run in the transaction itself, and not in one nested in it."""
    if transaction.form in ("inherited", "signal"):
        return _calls_by_transaction(repo, transaction.body).get(None, [])
    if transaction.form == "handed":
        calls = [call for call in calls_run_by(transaction.body) if transaction.opener.end <= call.start]
        end = min((call.start for call in calls if role_of(repo, call) in ENDINGS), default=transaction.body.end)
        return [call for call in calls if call.start < end and not transaction_at(repo, call)]
    return _calls_by_transaction(repo, transaction.body).get(transaction, [])


@memoised
def _calls_by_transaction(repo: Repo, body: ir.Node) -> dict[Transaction | None, list[ir.Call]]:
    """One body holds as many transactions as it has commits."""
    grouped: dict[Transaction | None, list[ir.Call]] = {}
    for call in calls_run_by(body):
        grouped.setdefault(transaction_at(repo, call), []).append(call)
    return grouped


@memoised
def writing_calls_in(repo: Repo, transaction: Transaction) -> list[ir.Call]:
    """The transaction's calls that write, and then those whose helpers do."""

    def counts(write: Write) -> bool:
        """A driver's or session's commit does not cover the `save` of an object of unknown kind."""
        return transaction.form != "implicit" or write.query is not None or write.node.name != "save"

    calls = [c for c in calls_in(repo, transaction) if any(counts(each.what) for each in effects_of(repo, c, write_of))]
    return sorted(calls, key=lambda call: write_of(repo, call) is None)


def always_happens(effect: Effect[T]) -> bool:
    """Whether no test in a helper can skip it. A guard that raises does not count: past it, the call always runs."""
    guards = ((test.statement, call) for call in effect.calls[1:] for test, _ in conditions_at(call))
    return not any(
        call.scope.contains(guard) and (guard.contains(call) or not guard.find(ir.Raise)) for guard, call in guards
    )


def sent_by(repo: Repo, call: ir.Call) -> list[Effect[str]]:
    """What the call sends at once: what waits for a commit, and what a logger passes on, is left out."""
    return [effect for effect in effects_of(repo, call, _sent_or_dispatched) if _is_immediate(repo, effect)]


def _is_immediate(repo: Repo, effect: Effect[str]) -> bool:
    return not any(is_deferred(repo, call) or is_logging(call) for call in effect.calls)


def _sent_or_dispatched(repo: Repo, call: ir.Call) -> str | None:
    if thing := outside_effect_of(repo, call):
        return thing
    effects = (
        effect for method in _dispatched_to(repo, call) for effect in effects_in(repo, method, outside_effect_of)
    )
    return next((effect.what for effect in effects if effect.what != "webhook" and _is_immediate(repo, effect)), None)


def _dispatched_to(repo: Repo, call: ir.Call) -> Iterator[ir.Function]:
    """A method that hands its own name to a dispatcher, as a plugin manager does, runs the others of that name."""
    method = call.function
    if method is None or not call.args or string_of(call.args[0]) != method.name or method.owner is None:
        return
    paths = repo.mentioning(f"def {method.name}" if method.is_python else method.name, method.module.language)
    for module in filter(None, map(repo.module, paths if len(paths) <= MAX_FILES else ())):
        yield from (each for each in module.find(ir.Function) if each.name == method.name and each is not method)
