"""Database errors that are caught although they have aborted the transaction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.control import catches_database_error, endings_in, role_of, trait_of
from bughunt.concepts.transactions.regions import Transaction
from bughunt.concepts.transactions.writes import write_of
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.transactions.contents import calls_in
from bughunt.facts.transactions.joining import is_detached
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, can_follow
from bughunt.syntax.shapes import dotted


class Abort(NamedTuple):
    """`refused` is the next statement; with none, it is the commit that fails."""

    guarded: ir.Try
    handler: ir.Catch
    failing: ir.Call
    refused: ir.Call | None


def swallowed_aborts(repo: Repo, transaction: Transaction) -> Iterator[Abort]:
    if transaction.form == "hook" or not (tries := _tries_in(repo, transaction.body)):
        return
    sent = [
        call for call in calls_in(repo, transaction) if query_of(repo, call) or write_of(repo, call) or _is_flush(call)
    ]
    around = {each for call in sent for each in call.ancestors() if isinstance(each, ir.Try) and each in tries}
    for guarded in sorted(around, key=lambda each: each.start):
        failing = next((call for call in sent if guarded.body.contains(call) and _can_abort(repo, call)), None)
        handler = next((each for each in guarded.handlers if _swallows(repo, each)), None)
        if (
            failing is None
            or handler is None
            or any(guarded.contains(each) for each in endings_in(repo, guarded.scope))
        ):
            continue
        loop = guarded.enclosing(ir.Loop)
        repeats = loop is not None and transaction.body.contains(loop) and not loop.contains(transaction.opener)
        goes_on = not always_exits(handler.body) or bool(handler.find(ir.Jump))
        later = [call for call in sent if handler.contains(call) or (goes_on and guarded.end <= call.start)]
        later = [call for call in later if handler.contains(call) or can_follow(handler.body, call)]
        earlier = [call for call in sent if call.end <= guarded.start and write_of(repo, call)]
        earlier = [call for call in earlier if can_follow(call, failing)]
        if _is_answered_afterwards(handler):
            continue
        gives_up = any(guarded.end <= each.start for each in guarded.scope.find(ir.Raise))
        if (later or (goes_on and (repeats or earlier) and not gives_up)) and not _survives(repo, transaction, failing):
            yield Abort(guarded, handler, failing, later[0] if later else None)


@memoised
def _tries_in(repo: Repo, body: ir.Node) -> frozenset[ir.Try]:
    """Those with a handler. Remembered, as one body holds as many transactions as it has commits."""
    return frozenset(each for each in body.find(ir.Try) if each.handlers)


def _is_answered_afterwards(handler: ir.Catch) -> bool:
    """Whether the handler notes the error in a variable, on which the function then returns or raises."""
    noted = {dotted(call.receiver) for call in handler.find(ir.Call)} | {
        dotted(a.target) for a in handler.find(ir.Assign)
    }
    exits = (each for each in handler.scope.find(ir.If) if handler.end <= each.start and always_exits(each.then))
    return any(name.id in noted for each in exits for name in each.test.find(ir.Name))


def _is_flush(call: ir.Call) -> bool:
    return call.name == "flush" and dotted(call.receiver).endswith(("session", "db"))


def _can_abort(repo: Repo, call: ir.Call) -> bool:
    write = write_of(repo, call)
    if write is None:
        return _is_flush(call)
    if write.kind == "upsert" or (write.query and is_detached(repo, write.query)):
        return False
    is_row_deleted = call.name == "delete" and write.row is not None and write.row is not call.receiver
    is_buffered = is_row_deleted or call.name in ("add", "add_all", "merge")  # A session waits for its flush.
    return not is_buffered and (write.kind == "insert" or call.is_python or bool(write.query and write.query.sql))


def _swallows(repo: Repo, handler: ir.Catch) -> bool:
    always_raises = always_exits(handler.body) and not handler.find(ir.Jump) and not handler.find(ir.Return)
    return (
        catches_database_error(handler)
        and not always_raises
        and not any(role_of(repo, c) == "savepoint" for c in handler.find(ir.Call))
    )


def _survives(repo: Repo, transaction: Transaction, failing: ir.Call) -> bool:
    library, source = transaction.manner.library, failing.module.source
    if trait_of(repo, library, "polices_blocks"):
        return b"savepoint_rollback" in source
    is_forgiving = (
        b"sqlite" in source or b"mysql" in source or dialect_of(repo, failing.module.path) in ("sqlite", "mysql")
    )
    return is_forgiving or trait_of(repo, library, "survives_errors") or b"autocommit" in source.lower()
