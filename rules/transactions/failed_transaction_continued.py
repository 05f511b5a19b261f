from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_exits, can_follow, catches_everything, dotted, ir, rule
from bughunt.api.queries import is_in_full_sight, query_of
from bughunt.api.schema import dialect_of
from bughunt.api.transactions import (
    Transaction,
    calls_in,
    catches_database_error,
    endings_in,
    is_detached,
    role_of,
    trait_of,
    transactions,
    write_of,
)

_FEW_STATEMENTS = 3


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=transactions)
def failed_transaction_continued(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A failed statement is caught, and the same transaction carries on.

    Why it breaks: PostgreSQL refuses every later statement of the transaction, and turns its commit into a rollback.

    Fires on: a handler that swallows a write's database error, where the transaction has other statements, or the
    write is in a loop. Where the handler names no database error, it is medium if the `try` is about the write or in
    full sight, and otherwise low.

    Quiet on: a savepoint or nested block around the write; a handler that rolls back, raises or returns; SQLite and
    MySQL, which keep the transaction usable, except under Django.
    """
    if transaction.form == "hook" or not transaction.body.find(ir.Catch):
        return
    sent = [
        call for call in calls_in(repo, transaction) if query_of(repo, call) or write_of(repo, call) or _is_flush(call)
    ]
    for guarded in transaction.body.find(ir.Try):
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
            outcome = (
                f"`{dotted(later[0].callee)}` on line {later[0].line} is refused"
                if later
                else "the other writes are lost"
            )
            yield Finding(
                failing,
                bug=f"an error from `{dotted(failing.callee)}` is caught, and the aborted transaction carries on",
                trigger=f"it breaks a constraint, as a duplicate key does: {outcome}",
                remedy="put a savepoint (a nested transaction) around the write, or avoid the error with ON CONFLICT",
                subject=failing.name,
                related=[(handler, "caught here")],
                severity=_severity(repo, guarded, handler),
            )


def _severity(repo: Repo, guarded: ir.Try, handler: ir.Catch) -> Severity:
    if not catches_everything(handler):
        return Severity.HIGH
    is_about_the_write = sum(len(block.statements) for block in guarded.body.find(ir.Block)) <= _FEW_STATEMENTS
    return Severity.MEDIUM if is_about_the_write or is_in_full_sight(repo, guarded) else Severity.LOW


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
    is_buffered = call.name in ("add", "add_all", "merge")  # A session sends nothing until it is flushed.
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
