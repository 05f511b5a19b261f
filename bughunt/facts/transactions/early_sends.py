"""What a transaction sends while some of its writes are still uncommitted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.transactions.regions import Transaction
from bughunt.facts.summaries import Effect
from bughunt.facts.transactions.contents import calls_in, sent_by, writing_calls_in
from bughunt.facts.transactions.sends import is_about_saved_row, made_beside
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.shapes import dotted


class EarlySend(NamedTuple):
    """`unseen` is the uncommitted change, in words for a trigger."""

    effect: Effect[str]
    unseen: str


def early_sends(repo: Repo, transaction: Transaction) -> Iterator[EarlySend]:
    """One for each function that the transaction calls."""
    reported = set()
    for call in calls_in(repo, transaction):
        name, sends = dotted(call.callee), [] if call.enclosing(ir.Catch) else sent_by(repo, call)
        if not sends or name in reported or _joins(sends[0].call, transaction):
            continue
        if _answers_for(repo, transaction, sends[0]) and (unseen := _unseen(repo, transaction, call)):
            reported.add(name)
            yield EarlySend(sends[0], unseen)


def _answers_for(repo: Repo, transaction: Transaction, send: Effect[str]) -> bool:
    """A function that does not open its transaction is held only to its own jobs, for the row that it is about."""
    if transaction.form not in ("inherited", "signal"):
        return True
    is_own_job = send.is_direct and send.what == "job"
    return is_own_job and (
        is_about_saved_row(repo, send.call) if transaction.form == "signal" else made_beside(repo, send.call)
    )


def _unseen(repo: Repo, transaction: Transaction, send: ir.Call) -> str | None:
    """An implicit transaction is open only once something has been written."""
    if transaction.form in ("hook", "signal"):
        return "the saved row"
    writes = writing_calls_in(repo, transaction)
    earlier = [each for each in writes if each.end <= send.start and can_follow(each, send)]
    overlapping = earlier or [each for each in writes if send.start <= each.start and can_follow(send, each)]
    shown = earlier if transaction.form == "implicit" else overlapping or [each for each in writes if each is send]
    return f"what `{dotted(shown[0].callee)}` wrote" if shown else None


def _joins(send: ir.Call, transaction: Transaction) -> bool:
    handle = transaction.handle
    given = (name for argument in (*send.args, *send.keywords) for name in argument.find(ir.Name))
    return isinstance(handle, ir.Name) and any(n.id == handle.id and not isinstance(n.parent, ir.Member) for n in given)
