"""Queries that no transaction can cover, because of the handle that they go through."""

from __future__ import annotations

from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.query import Query
from bughunt.concepts.transactions.control import trait_of
from bughunt.concepts.transactions.regions import HANDLE_NAMES, Manner, Transaction, transaction_at, transactions
from bughunt.core.naming import words
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

_POOLS = (("pool",), ("engine",))
_POOL_ORIGINS = ("pg.Pool()", "sqlalchemy.orm.sessionmaker()")


def is_pool(repo: Repo, handle: Node | None) -> bool:
    """A pool, or an engine or a maker of sessions around one, gives each user whichever connection is free."""
    return handle is not None and (words(dotted(handle))[-1:] in _POOLS or origin_of(repo, handle) in _POOL_ORIGINS)


def goes_to_pool(repo: Repo, call: ir.Call) -> bool:
    """Whether the call is made on a pool, or on a wrapper that always hands it straight to one."""
    if is_pool(repo, call.receiver):
        return True
    wrapper = callee_of(repo, call)
    forwarded = [each for each in wrapper.find(ir.Call) if each.name == call.name] if wrapper else []
    return len(forwarded) == 1 and is_pool(repo, forwarded[0].receiver) and not conditions_at(forwarded[0])


def is_detached(repo: Repo, query: Query) -> bool:
    """Whether the query runs on a connection of its own, whatever transaction its callers have open."""
    if any(not HANDLE_NAMES.isdisjoint(words(dotted(test))[-1:]) for test, _ in conditions_at(query.node)):
        return False  # The fallback of a helper whose transaction is optional.
    joins = trait_of(repo, query.library, "joins")
    if query.sql is not None and joins != "ambient":
        is_own = is_pool(repo, query.handle) or (is_shared(query.handle) and query.node.name.startswith("$"))
    elif joins == "option":
        is_own = query.handle is None and query.is_whole
    else:
        is_own = joins == "handle" and not query.node.is_python and is_shared(query.handle)
    return is_own and not joins_ambiently(repo, query.library, query.node.module.language)


def is_shared(handle: Node | None) -> bool:
    """A client that belongs to the module or to the object, and not one that was handed in or derived here."""
    root = root_of(handle) if handle else None
    if not isinstance(root, ir.Name) or not HANDLE_NAMES.isdisjoint(words(dotted(handle))) or "(" in dotted(handle):
        return False
    variable = variable_of(root)
    return variable is None or isinstance(variable.scope, ir.Module)


@memoised
def joins_ambiently(repo: Repo, library: str, language: Language) -> bool:
    """Whether the project routes queries to the open transaction by itself, as with AsyncLocalStorage."""
    if any(repo.mentioning(word, language) for word in trait_of(repo, library, "ambient_with", ())):
        return True
    stores = repo.mentioning("AsyncLocalStorage", language) + repo.mentioning("TransactionHost", language)
    return any(not HANDLE_NAMES.isdisjoint(words(repo.text(path))) for path in stores)


@memoised
def transactions_in_use(repo: Repo, module: ir.Module) -> list[Transaction]:
    """Those that the file opens, and in the form "handed" those that its functions get from a caller and query in."""
    handed: dict[ir.Scope, Transaction] = {}
    for query in () if module.is_python else queries(repo, module):
        name = query.handle
        variable = variable_of(name) if isinstance(name, ir.Name) and name.id in HANDLE_NAMES else None
        if variable and isinstance(variable.scope, ir.Function) and not transaction_at(repo, query.node):
            handle = variable.own[0].target
            handed.setdefault(variable.scope, Transaction(handle, variable.scope, "handed", Manner(), handle))
    return [*transactions(repo, module), *handed.values()]
