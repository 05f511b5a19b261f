"""The fields that an ORM query names, and whether its model has them."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.reading import class_value, snake_case
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.lookup import SQL_BUILDERS
from bughunt.facts.schema.relations import relation_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of


def fields_named(query: Query) -> Iterator[tuple[str, Node]]:
    """The names in filters, orders, column lists and written values that must belong to the query's own table."""
    named = [(each.column, each.node) for each in query.filters if query.conditions]  # Not a bare key.
    named = [(name, node) for name, node in named if not _is_bound_value(query, node) and not _is_computed(node)]
    named += [(each.column, each.node) for each in query.order if each.column and not _is_in_path(each.node)]
    named = [(name, node) for name, node in named if name not in ("ASC", "DESC")]
    if not query.drops_unknown_keys:
        named += [(name, value.parent or value) for name, value in query.written.items()]
    for name, node in named if _is_one_chain(query) and not query.has_step("join") else ():
        first = name.partition(".")[0]
        owners = [each.base for each in node.find(ir.Member) if each.name == first]
        is_own = isinstance(node, ir.Field | ir.Literal) or all(
            each.text.endswith(query.table or "?") for each in owners
        )
        if first.isidentifier() and not first.startswith("_") and is_own:
            yield first, node


def _is_bound_value(query: Query, node: Node) -> bool:
    """In `where(condition, { name })`, the record holds the condition's parameters."""
    later = (each for role, call in query.steps if role == "filter" for each in call.args[1:])
    return any(isinstance(each, ir.Record) and each.contains(node) for each in later)


def _is_computed(node: Node) -> bool:
    return node.is_python and isinstance(node, ir.Field) and node.key is None


def _is_one_chain(query: Query) -> bool:
    """Written in one function, from one model, and not annotated with names out of sight."""
    calls = [step.call for step in query.steps]
    starts = {dotted(call.receiver) for call in calls if isinstance(call.receiver, ir.Member)}
    made_up = (step.call for step in query.steps if step.role in ("annotate", "select", "other"))
    is_local = all(call.scope is query.node.scope for call in calls)
    return is_local and len(starts) <= 1 and all(each.key for call in made_up for each in call.keywords)


def _is_in_path(key: Node) -> bool:
    """Sequelize sorts by an included model's column with `[Model, "column", "ASC"]`."""
    path = key.parent
    return (
        isinstance(path, ir.List)
        and isinstance(path.parent, ir.List)
        and (len(path.items) > 2 or path.items[0] is not key or not string_of(key))
    )


def is_unknown_field(repo: Repo, table: Table, query: Query, name: str) -> bool:
    """True only if it is no column, relation, compound key, attribute of the model or name that the query makes up."""
    if table.column(name) or name in table.relations or not table.is_complete:
        return False
    if not table.model and (query.library not in SQL_BUILDERS or table.column(snake_case(name))):
        return False  # The name is a model's or a naming plug-in's, and not the column's.
    if table.is_open and (table.library not in ("sequelize", "typeorm", "drizzle") or name.lower().endswith("id")):
        return False
    if isinstance(table.node, ir.Class) and class_value(repo, table.node, name):
        return False
    if table.library == "prisma" and (f'"{name}"' in table.node.text or _is_compound_key(table, name)):
        return False
    makers = [step.call for step in query.steps if step.role in ("annotate", "select", "group", "other")]
    given = (each for call in makers for each in (*call.args, *call.keywords))
    if any(name in each.text for each in given):
        return False
    if any(name in query.options[key].text for key in ("attributes", "extras") if key in query.options):
        return False
    return not relation_of(repo, table, name) and not is_given_elsewhere(repo, table, name)


def _is_compound_key(table: Table, name: str) -> bool:
    """Prisma names one by its fields, joined with underscores."""
    keys = ((table.column(each) for each in index.columns) for index in table.indexes if index.is_unique)
    return any(name == "_".join(each.attribute for each in key if each) for key in keys)


def is_given_elsewhere(repo: Repo, table: Table, name: str) -> bool:
    """A `backref` that cannot be followed may still supply it."""
    signs = (f"backref{opening}{quote}{name}{quote}" for opening in "=(" for quote in "\"'")
    return table.library == "sqlalchemy" and any(repo.mentioning(sign, table.node.module.language) for sign in signs)
