"""Where a locking read runs, and whether the code counts on its lock."""

from __future__ import annotations

from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import autocommits, trait_of
from bughunt.concepts.transactions.regions import transaction_at, transactions
from bughunt.concepts.transactions.writes import is_same_table, write_of
from bughunt.core.naming import words
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.transactions.callers import may_be_in_transaction
from bughunt.facts.transactions.joining import is_detached, is_pool
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, next_call, root_of, user_of


def is_lock_relied_on(repo: Repo, query: Query, lock: ir.Node) -> bool:
    if is_in_full_sight(repo, lock):
        return True
    if is_pool(repo, query.handle):
        later = (write_of(repo, call) for call in lock.scope.find(ir.Call) if lock.end <= call.start)
        return any(write and is_same_table(write.table, query.table) for write in later)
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


def is_left_for_a_batch(query: Query) -> bool:
    """A query that runs only when awaited can be built first, and then handed to a transaction in a list."""
    node = query.node
    if node.is_python or isinstance(node.parent, ir.Await):
        return False
    batches = (call for call in node.module.find(ir.Call, deep=True) if "transaction" in words(call.name))
    listed = [each for call in batches for each in call.args[:1] if not isinstance(each, ir.Function)]
    builder = node.function.name if node.function and isinstance(node.parent, ir.Return) else None
    return any(each.contains(node) or any(call.name == builder for call in each.find(ir.Call)) for each in listed)


def evaluation_of(query: Query) -> ir.Node | None:
    if query.is_run:
        return query.node
    holder = query.node.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    return next((use for use in variable.uses if isinstance(use.parent, ir.Loop)), None) if variable else None


def runs_outside_transaction(repo: Repo, query: Query, run: ir.Node) -> bool:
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
