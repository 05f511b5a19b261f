from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    can_follow,
    dotted,
    ir,
    rule,
    variable_of,
    words,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Escape,
    Transaction,
    always_happens,
    client_behind,
    escapes_from,
    is_handle_misplaced,
    is_pool,
    made_beside,
    runs_alone,
    transactions_in_use,
    writing_calls_in,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions_in_use)
def query_escapes_transaction(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A query inside a transaction runs on another connection.

    Why it breaks: its write survives a rollback, its read misses the transaction's own rows, and it waits for a second
    connection, or for the transaction's own lock, while the first is held.

    Fires on: the global client or the pool used in place of the handle, and a Sequelize call with no `transaction`,
    directly or in a helper, or with it in the wrong argument; a helper whose optional handle is left out; a Python
    write through a connection of its own, as in a nested `engine.begin()`. A write to a table that the transaction has
    locked is high. Outside full sight only a JavaScript ORM's query, or one sent straight to a pool, is medium: a write
    in the same file that another follows, one that refers to a new row or misplaces the handle, a write by a helper
    that is handed the outer client, or a read of a row that the transaction has written. The rest are low. A
    transaction whose handle no query is given is reported once.

    Quiet on: projects whose queries join ambiently (AsyncLocalStorage, CLS, Django); a service built on the handle;
    work in a `catch`, which is meant to outlive the rollback; a call that is not waited for.
    """
    if transaction.manner.joins == "ambient" or transaction.form == "hook":
        return
    findings = [each for escape in escapes_from(repo, transaction) if (each := _finding(repo, escape, transaction))]
    if _is_unused(transaction):
        findings = sorted(findings, key=lambda each: each.severity is Severity.LOW)[:1]
    yield from findings


def _is_unused(transaction: Transaction) -> bool:
    variable = variable_of(transaction.handle) if transaction.handle else None
    if transaction.form == "statements" and transaction.manner.joins == "option":
        return variable is not None and all(isinstance(use.parent, ir.Member) for use in variable.uses)
    return transaction.form == "callback" and not (variable and variable.uses)


def _finding(repo: Repo, escape: Escape, transaction: Transaction) -> Finding | None:
    effect, held = escape
    query, call = effect.what, effect.calls[0]
    table = f"`{query.table}`" if query.table else "the database"
    is_stuck = query.is_write and held is not None and held.what.locks
    is_misplaced = effect.is_direct and is_handle_misplaced(repo, query, transaction)
    if held and is_stuck:
        trigger = f"it writes the {table} row that line {held.calls[0].line} locked: it waits for its own transaction"
        is_shown = always_happens(effect)
    elif query.is_write:
        trigger = f"a later step fails: the transaction rolls back, but the {query.kind} of {table} stays"
        is_slip = is_misplaced or (not effect.is_direct and client_behind(repo, effect) is not None)
        is_near = query.node.module is call.module or _is_unused(transaction)
        is_tied = held is not None or made_beside(repo, call) or (is_near and _is_followed(repo, call, transaction))
        is_shown = is_slip or (always_happens(effect) and is_tied)
    elif held and held.what.is_write and len(effect.calls) <= 2 and always_happens(effect):
        trigger = f"it reads {table} without seeing what the transaction has just written there"
        is_unmoved = query.rows == "count" and held.what.kind == "update"
        is_shown = not is_unmoved and not _keys_in(call).isdisjoint(_keys_in(held.calls[0].statement))
    elif effect.is_direct and transaction.form in ("callback", "statements", "block"):
        trigger = (
            f"as many calls at once as the pool has connections: each holds one and waits for another to read {table}"
        )
        is_shown = False
    else:
        return None
    is_by_orm = query.sql is None and not call.is_python  # Other handles are known only by their names.
    is_known = is_by_orm or (effect.is_direct and is_pool(repo, query.handle))
    is_firm = (is_shown and is_known and not runs_alone(repo, call.module)) or is_in_full_sight(repo, call)
    handle = f"`{dotted(transaction.handle)}`" if isinstance(transaction.handle, ir.Name) else "the transaction"
    return Finding(
        call,
        bug=f"`{dotted(call.callee)}` {'writes' if query.is_write else 'reads'} {table} outside the open transaction"
        + (f", as {handle} is not the `transaction` of its options" if is_misplaced else ""),
        trigger=trigger,
        remedy=f"run the query through {handle}" if effect.is_direct else f"pass {handle} down to the query",
        subject=f"{call.name} {query.table}",
        related=[(transaction.opener, "the transaction") if effect.is_direct else (query.node, "the query")],
        severity=Severity.HIGH if is_stuck and effect.is_direct else None if is_firm else Severity.LOW,
    )


def _is_followed(repo: Repo, write: ir.Call, transaction: Transaction) -> bool:
    later = (each for each in writing_calls_in(repo, transaction) if write.end <= each.start)
    return write.enclosing(ir.Loop) is not None or any(can_follow(write, each) for each in later)


def _keys_in(node: ir.Node) -> set[str]:
    """Values such as `orderId` and `order.id`, by which two queries are known to mean one row."""
    values = (dotted(each) for each in (*node.find(ir.Name), *node.find(ir.Member)))
    return {each for each in values if words(each)[-1:] == ("id",)}
