from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    conditions_at,
    dotted,
    ir,
    next_call,
    place_of,
    root_of,
    rule,
    user_of,
    variable_of,
    words,
)
from bughunt.api.queries import Query, is_in_full_sight, queries
from bughunt.api.transactions import (
    autocommits,
    is_detached,
    may_be_in_transaction,
    trait_of,
    transaction_at,
    transactions,
    write_of,
)

_ROW_LOCK = Pattern(r"\bfor\s+(no\s+key\s+)?(update|share)\b|xact_lock")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=queries)
def lock_outside_transaction(query: Query, repo: Repo) -> Iterator[Finding]:
    """Rows are locked where no transaction is open.

    Why it breaks: the lock ends with its own statement and protects nothing. Django raises instead, which is high.

    Fires on: a locking read that is not given the transaction, or that no transaction surrounds in its function or its
    callers, or that comes just before the function opens one. Outside full sight it is low, except under Django, and
    for a Sequelize lock that has no `transaction` and whose row then decides a write.

    Quiet on: an atomic caller; `ATOMIC_REQUESTS`; a lazy query that is evaluated inside the transaction; drivers that
    begin a transaction by themselves; a connection that a helper was given first; a single statement that locks and
    writes; a Prisma query that is listed in a batch, or returned unawaited for one.
    """
    if not query.locks or query.kind != "select" or (query.sql and not _ROW_LOCK.search(query.sql.filled())):
        return
    if any(role == "lock" and call.scope is not query.node.scope and conditions_at(call) for role, call in query.steps):
        return  # A helper that locks only when asked to.
    run = _evaluation(query)
    if run is None or _is_left_for_a_batch(query) or not _is_outside(repo, query, run):
        return
    rows, raises = f"`{query.table}`" if query.table else "rows", trait_of(repo, query.library, "polices_blocks")
    yield Finding(
        query.node,
        bug=f"the lock on {rows} is taken outside any transaction",
        trigger=f"call {place_of(run)} with no transaction open: Django raises TransactionManagementError"
        if raises
        else f"two calls of {place_of(run)} at once: the lock on {rows} ends with the SELECT, so both go on",
        remedy=f"in {place_of(run)}, put the lock on {rows}, and the writes that it protects, in "
        + trait_of(repo, query.library, "open_with", "one transaction"),
        subject=query.table or "",
        severity=Severity.HIGH if raises else None if _is_relied_on(repo, query, run) else Severity.LOW,
    )


def _is_relied_on(repo: Repo, query: Query, lock: ir.Node) -> bool:
    if is_in_full_sight(repo, lock):
        return True
    if trait_of(repo, query.library, "joins") != "option":
        return False  # Any helper may have begun a transaction on the connection.
    holder = user_of(lock)[1]
    row = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    fields = [
        use.parent for use in (row.uses if row else ()) if isinstance(use.parent, ir.Member) and not next_call(use)
    ]
    return any(_decides_a_write(repo, field, fields) for field in fields)


def _decides_a_write(repo: Repo, field: ir.Member, fields: list[ir.Member]) -> bool:
    """Whether a field of the locked row is tested, written back, or goes into the values of a write."""
    statement = field.statement
    if isinstance(statement, ir.Assign) and statement.target is field:
        return statement.operator != "=" or any(each.name == field.name and each is not field for each in fields)
    calls = (each for each in field.ancestors() if isinstance(each, ir.Call))
    return isinstance(statement, ir.If) or any(write_of(repo, call) for call in calls)


def _is_left_for_a_batch(query: Query) -> bool:
    """A query that runs only when awaited can be built first, and then handed to a transaction in a list."""
    node = query.node
    if node.is_python or isinstance(node.parent, ir.Await):
        return False
    batches = (call for call in node.module.find(ir.Call, deep=True) if "transaction" in words(call.name))
    listed = [each for call in batches for each in call.args[:1] if not isinstance(each, ir.Function)]
    builder = node.function.name if node.function and isinstance(node.parent, ir.Return) else None
    return any(each.contains(node) or any(call.name == builder for call in each.find(ir.Call)) for each in listed)


def _evaluation(query: Query) -> ir.Node | None:
    if query.is_run:
        return query.node
    holder = query.node.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    return next((use for use in variable.uses if isinstance(use.parent, ir.Loop)), None) if variable else None


def _is_outside(repo: Repo, query: Query, run: ir.Node) -> bool:
    if is_detached(repo, query):
        return trait_of(repo, query.library, "joins") == "option" or not transaction_at(repo, run)
    if run.function is None or transaction_at(repo, run):
        return False
    if trait_of(repo, query.library, "joins") != "ambient":
        variable = variable_of(root_of(query.handle)) if query.handle else None
        is_handed = variable is not None and (
            isinstance(variable.own[0].site, ir.Param)
            or any(
                isinstance(use.parent, ir.Call) and use.scope is run.scope and use.end <= run.start
                for use in variable.uses
            )
        )
        is_own = query.sql is not None and not is_handed and not dotted(query.handle).startswith("this.")
        return is_own and autocommits(repo, query) and not may_be_in_transaction(repo, run)
    opens_later = any(
        each.opener.scope is run.scope and run.end <= each.opener.start for each in transactions(repo, run.module)
    )
    return not may_be_in_transaction(repo, run, if_unknown=not opens_later)
