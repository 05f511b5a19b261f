"""The rows that an ORM query loads, and the attributes that code reads from them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.iterations import Iteration
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.results import uses_of_binding
from bughunt.concepts.tables.reading import class_value, decorators_of
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.models import models_in
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, member_bindings, own_classes, resolve
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import symbol_of, unawaited

_HELPER_DEPTH = 2
_MAX_CALLING_FILES = 10
_KEEPS_ROWS = frozenset({"list", "tuple", "sorted", "reversed"})


class Read(NamedTuple):
    """`row.name` at `node`. `entry` is where the code that holds the row sets it off: itself, or a helper's call."""

    name: str
    node: Node
    entry: Node


def query_behind(repo: Repo, rows: Node) -> Query | None:
    """The ORM query whose rows an expression holds."""
    for _ in range(4):
        rows = unawaited(rows)
        if query := query_held_by(repo, rows):
            return query if query.kind == "select" else None
        if isinstance(rows, ir.Call) and rows.name in _KEEPS_ROWS and rows.args:
            rows = rows.args[0]
        elif isinstance(rows, ir.Index) and isinstance(rows.key, ir.Op):
            rows = rows.base
        elif isinstance(rows, ir.Name) and len(bindings := reaching(rows)) == 1 and bindings[0].value:
            rows = bindings[0].value
        else:
            break
    return None


def offered_queries(repo: Repo, module: ir.Module) -> Iterator[tuple[ir.Function, Query]]:
    """The unsent queries that the class methods of the file's models return, for their callers to finish."""
    for table in models_in(repo, module) if module.holds(b"classmethod") else ():
        for method in table.node.body.statements if isinstance(table.node, ir.Class) else ():
            if isinstance(method, ir.Function) and "classmethod" in decorators_of(method):
                returned = (query_held_by(repo, each.value) for each in method.find(ir.Return) if each.value)
                yield from (
                    (method, query) for query in returned if query and not query.is_run and query.kind == "select"
                )


def modules_calling(repo: Repo, method: ir.Function) -> list[ir.Module]:
    paths = repo.mentioning(symbol_of(method), method.module.language)
    return list(filter(None, map(repo.module, paths[:_MAX_CALLING_FILES])))


def gives_models(query: Query) -> bool:
    """False when it selects columns, or several models, and so gives tuples or records."""
    chosen = [step.call for step in query.steps if step.role == "select"]
    lists = chosen[1:] if query.library == "typeorm" else chosen  # Its builder begins with an alias.
    return all(len(call.args) == 1 and call.args[0] is query.model for call in lists)


def has_own_manager(repo: Repo, table: Table, query: Query, adding: str = "") -> bool:
    """Whether the query starts from a manager of the project's own that can add clauses unseen.

    With `adding`, the clauses of that role.
    """
    start = query.steps[0].call.receiver if query.steps else None
    model = table.node if isinstance(table.node, ir.Class) else None
    manager = class_value(repo, model, start.name) if isinstance(start, ir.Member) else None
    if manager is None:
        return class_value(repo, model, "query_class") is not None
    classes = [
        value
        for name in definition_of(repo, manager).find(ir.Name)
        if isinstance(value := resolve(repo, name), ir.Class)
    ]
    if not classes:
        return "Manager" not in manager.text
    bodies = [each for kind in classes for each in own_classes(repo, kind)]
    starts = [binding.site for each in bodies for binding in declared_members(each).get("get_queryset", ())]
    return any(not adding or _may_add(query, start, adding) for start in starts)


def _may_add(query: Query, start: Node, role: str) -> bool:
    """Whether a manager's `get_queryset` has such a step, or calls something that could."""
    roles = {name: step.get("role") for names, step in query.traits["steps"].items() for name in names.split()}
    calls = (each for each in start.find(ir.Call) if each.name not in ("super", "get_queryset", "Q"))
    return any(roles.get(call.name, role) == role for call in calls)


def item_uses(iteration: Iteration) -> list[ir.Name]:
    item = iteration.item
    return uses_of_binding(item.target) if isinstance(item, ir.Loop | ir.Param) and item.target else []


def reads_of(
    repo: Repo, table: Table, holders: list[Node] | list[ir.Name], depth: int = _HELPER_DEPTH
) -> Iterator[Read]:
    """The attributes read from a row, in the model's own methods and in the helpers that it is handed to as well."""
    for holder in holders:
        user = holder.parent
        if isinstance(user, ir.Member) and not (isinstance(user.parent, ir.Assign) and user.parent.target is user):
            yield Read(user.name, user, user)
            sites = member_bindings(repo, table.node, user.name) if isinstance(table.node, ir.Class) else []
            if sites and isinstance(method := sites[0].site, ir.Function) and method.is_python and method.params:
                yield from reads_in(repo, table, method.params[0], user, depth)
        call = user.parent if isinstance(user, ir.Field) else user
        if depth and isinstance(call, ir.Call) and call.callee is not holder and (helper := callee_of(repo, call)):
            for param, argument in arguments_by_param(call, helper).items():
                yield from reads_in(repo, table, param, call, depth) if argument is holder else ()


def reads_in(repo: Repo, table: Table, param: ir.Param, entry: Node, depth: int = _HELPER_DEPTH) -> Iterator[Read]:
    """What a helper reads from the row in a parameter whatever its other arguments are."""
    uses = [use for use in uses_of_binding(param.target) if not conditions_at(use)] if depth else []
    return (read._replace(entry=entry) for read in reads_of(repo, table, uses, depth - 1))
