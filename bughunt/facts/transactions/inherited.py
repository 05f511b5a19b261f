"""Functions that queue a job inside a transaction which they do not open themselves.

A model of the topic "transactions" names in `opts_out` the decorator that takes a view out of the transaction around
every request.
"""

from __future__ import annotations

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.transactions.control import TOPIC, is_deferred
from bughunt.concepts.transactions.regions import Manner, Transaction, transaction_at, transactions
from bughunt.core.limits import CALL_DEPTH
from bughunt.facts.callers import callers_of
from bughunt.facts.transactions.callers import has_transaction_per_request
from bughunt.facts.transactions.sends import made_beside
from bughunt.facts.transactions.signals import receiver_of
from bughunt.facts.waiters import waiter_of
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

_JOB_HINTS = (b".delay(", b".apply_async(", b".enqueue(", b".send_task(")


@memoised
def transactions_around_sends(repo: Repo, module: ir.Module) -> list[Transaction]:
    """The file's own, and those of the forms "signal" and "inherited", whose `opener` is the first such job."""
    found: dict[ir.Function, Transaction] = {}
    for call in module.find(ir.Call, deep=True) if module.is_python and module.holds(*_JOB_HINTS) else ():
        function = call.function
        if function is None or function in found or outside_effect_of(repo, call) != "job":
            continue
        if not is_deferred(repo, call) and not transaction_at(repo, call) and (around := _around(repo, call, function)):
            found[function] = around
    return [*transactions(repo, module), *found.values()]


def _around(repo: Repo, job: ir.Call, function: ir.Function) -> Transaction | None:
    if receiver := receiver_of(repo, function):
        return Transaction(job, function, "signal", Manner(receiver.library))
    manner = made_beside(repo, job) and (_of_request(repo, job) or _of_callers(repo, function, CALL_DEPTH))
    return Transaction(job, function, "inherited", manner) if manner else None


def _of_request(repo: Repo, job: ir.Call) -> Manner | None:
    waiter = waiter_of(repo, job) if has_transaction_per_request(repo, job.module.language, True) else None
    if waiter is None or waiter.kind != "request":
        return None
    library = next(each for each in libraries(repo, TOPIC) if "opts_out" in each.data)
    return None if waiter.function.module.holds(library.data["opts_out"].encode()) else Manner(library.name)


@memoised
def _of_callers(repo: Repo, function: ir.Function, depth: int) -> Manner | None:
    for call in (depth and callers_of(repo, function)) or ():
        if is_deferred(repo, call) or call.function is None:
            continue
        around = transaction_at(repo, call)
        manner = around.manner if around else _of_callers(repo, call.function, depth - 1)
        if manner and manner.joins == "ambient":
            return manner
    return None
