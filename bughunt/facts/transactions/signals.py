"""Functions that a model's signal runs within the write of a row.

A model of the topic "transactions" names those signals in `saved_signals` and `deleted_signals`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.scripts import is_one_off
from bughunt.concepts.transactions.control import TOPIC
from bughunt.concepts.transactions.regions import transactions
from bughunt.concepts.transactions.writes import Write, is_same_table, write_of
from bughunt.facts.summaries import effects_of
from bughunt.facts.transactions.callers import has_transaction_per_request
from bughunt.facts.transactions.contents import calls_in
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, string_of

_MOST_FILES = 12


class Receiver(NamedTuple):
    """`senders` are the names of the models whose saves it hears."""

    library: str
    senders: list[str]
    hears_deletes: bool


@memoised
def receiver_of(repo: Repo, function: ir.Function) -> Receiver | None:
    """None unless it hears saves."""
    for library, saves, deletes in _links(repo, function):
        if saves:
            senders = (each.argument(1, "sender") for each in saves)
            names = [(string_of(each) or dotted(each)).rpartition(".")[2] for each in senders if each]
            return Receiver(library, names, bool(deletes))
    return None


def hears_only_deletes(repo: Repo, function: ir.Function) -> bool:
    return any(deletes and not saves for _, saves, deletes in _links(repo, function))


def _links(repo: Repo, function: ir.Function) -> Iterator[tuple[str, list[ir.Call], list[ir.Call]]]:
    """For each library, the decorators and the file's `connect` calls that tie it to saves, and to deletes."""
    calls = function.module.find(ir.Call, deep=True) if function.module.holds(b".connect(") else ()
    connects = (each for each in calls if each.name == "connect" and dotted(each.argument(0)) == function.name)
    links = [each for each in (*function.decorators, *connects) if isinstance(each, ir.Call)]
    for library in libraries(repo, TOPIC):
        saves, deletes = (
            [link for link in links if any(signal in link.text for signal in library.data.get(key, ()))]
            for key in ("saved_signals", "deleted_signals")
        )
        yield library.name, saves, deletes


def is_signalled_in_transaction(repo: Repo, function: ir.Function) -> bool:
    """Whether every request has a transaction, or the project is seen to add one of the senders' rows in one.

    An insert is no proof for a receiver that asks which fields an update changed.
    """
    if has_transaction_per_request(repo, function.module.language, True):
        return True
    is_for_updates = any("update_fields" in each.test.text for each in function.find(ir.If))
    receiver = None if is_for_updates else receiver_of(repo, function)
    return receiver is not None and any(_is_added_in_transaction(repo, e, function.module) for e in receiver.senders)


def _is_added_in_transaction(repo: Repo, model: str, home: ir.Module) -> bool:
    named = repo.mentioning(model, home.language)
    paths = [path for path in named if "atomic" in repo.text(path) and not is_one_off(path)]
    modules = filter(None, map(repo.module, paths[:_MOST_FILES]))
    calls = (call for module in modules for each in transactions(repo, module) for call in calls_in(repo, each))
    writes = (effect.what for call in calls for effect in effects_of(repo, call, write_of))
    return any(is_same_table(each.table, model) and _adds_one_row(each) for each in writes)


def _adds_one_row(write: Write) -> bool:
    """Bulk writes pass the signals by."""
    return write.kind in ("insert", "upsert") and "bulk" not in write.node.name
