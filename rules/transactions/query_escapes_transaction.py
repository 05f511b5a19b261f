from collections.abc import Iterator

from bughunt.api import Effect, Finding, Repo, Seam, Severity, dotted, effects_of, ir, next_call, rule
from bughunt.api.queries import Query, query_of
from bughunt.api.transactions import (
    Transaction,
    calls_in,
    is_detached,
    is_same_table,
    is_shared,
    joins_ambiently,
    opened_here,
    trait_of,
    transactions_in_use,
    writing_calls_in,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions_in_use)
def query_escapes_transaction(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A query inside a transaction runs on another connection.

    Why it breaks: its write survives a rollback, its read misses the transaction's own rows, and it waits for a second
    connection, or for the transaction's own lock, while the first is held.

    Fires on: the global client or the pool used in place of the handle, and a Sequelize call with no `transaction`,
    directly or in a helper; a Python helper that writes through a connection of its own. A write to a table that the
    transaction has locked is high. A read counts in the transaction's own callback, or where the transaction has
    written that table.

    Quiet on: projects whose queries join ambiently (AsyncLocalStorage, CLS, Django); a service built on the handle;
    work in a `catch`, which is meant to outlive the rollback; a call that is not waited for.
    """
    if transaction.manner.joins == "ambient" or transaction.form == "hook":
        return
    joined: list[Query] = []
    for call in calls_in(repo, transaction):
        if call.enclosing(ir.Catch) or _is_left_running(call):
            continue
        effects = [each for each in effects_of(repo, call, query_of, 2) if each.what.kind != "other"]
        escaped = [each for each in effects if _escapes(repo, each, transaction)]
        joined += [each.what for each in effects if each not in escaped and (each.what.is_write or each.what.locks)]
        for effect in sorted(escaped, key=lambda each: not each.what.is_write):
            if finding := _finding(call, effect, transaction, joined):
                yield finding
                break


def _is_left_running(call: ir.Call) -> bool:
    is_voided = isinstance(call.parent, ir.Op) and call.parent.operator == "void"
    cannot_wait = isinstance(call.parent, ir.Assign) and call.function is not None and not call.function.is_async
    return is_voided or (not call.is_python and (cannot_wait or isinstance(call.parent, ir.Block)))


def _escapes(repo: Repo, effect: Effect[Query], transaction: Transaction) -> bool:
    query, opener, handle = effect.what, transaction.opener, transaction.handle
    if not query.is_run or any(each.enclosing(ir.Catch) or _is_left_running(each) for each in effect.calls):
        return False
    if effect.is_direct and _is_joined_by_a_clause(query.node, handle):
        return False
    if query.locks and trait_of(repo, query.library, "joins") == "option":
        return False  # Reported as a lock outside a transaction.
    if dotted(query.handle).startswith("this.") and not all(dotted(each).startswith("this.") for each in effect.calls):
        return False  # Another object's client, which may have been built on the transaction.
    if effect.is_direct and handle and transaction.form == "callback" and isinstance(opener, ir.Call):
        is_outer_client = query.handle is not None and dotted(query.handle) != dotted(handle)
        is_outer_client &= dotted(query.handle) == dotted(opener.receiver) or bool(
            query.sql and is_shared(query.handle)
        )
        if is_outer_client and not any(name.id == dotted(handle) for name in query.node.find(ir.Name)):
            return not joins_ambiently(repo, query.library, opener.module.language)
    if query.node.is_python and query.handle and not effect.is_direct and opened_here(repo, query.handle):
        return query.is_write and any(each.end <= effect.calls[0].start for each in writing_calls_in(repo, transaction))
    return is_detached(repo, query)


def _is_joined_by_a_clause(call: ir.Call, handle: ir.Node | None) -> bool:
    """As by `.usingConnection(db)` or `.transacting(trx)`, further along the chain."""
    while follower := next_call(call):
        if handle and any(dotted(argument) == dotted(handle) for argument in follower.args):
            return True
        call = follower
    return False


def _finding(call: ir.Call, effect: Effect[Query], transaction: Transaction, joined: list[Query]) -> Finding | None:
    query, name = effect.what, dotted(call.callee)
    table = f"`{query.table}`" if query.table else "the database"
    held = next((each for each in joined if is_same_table(each.table, query.table)), None)
    if query.is_write and held and held.locks:
        trigger = f"it writes the {table} row that line {held.node.line} locked: it waits for its own transaction"
    elif query.is_write:
        trigger = f"a later step fails: the transaction rolls back, but the {query.kind} of {table} stays"
    elif held and held.is_write and (effect.is_direct or (len(effect.calls) == 2 and not query.node.enclosing(ir.If))):
        trigger = f"it reads {table} without seeing what the transaction has just written there"
    elif effect.is_direct and transaction.form in ("callback", "statements", "block"):
        trigger = (
            f"as many calls at once as the pool has connections: each holds one and waits for another to read {table}"
        )
    else:
        return None
    handle = f"`{dotted(transaction.handle)}`" if isinstance(transaction.handle, ir.Name) else "the transaction"
    return Finding(
        call,
        bug=f"`{name}` {'writes' if query.is_write else 'reads'} {table} outside the open transaction",
        trigger=trigger,
        remedy=f"run the query through {handle}" if effect.is_direct else f"pass {handle} down to the query",
        subject=f"{call.name} {query.table}",
        related=[(transaction.opener, "the transaction") if effect.is_direct else (query.node, "the query")],
        severity=Severity.HIGH if query.is_write and held and held.locks and effect.is_direct else None,
    )
