"""The fields of a model's loaded rows that can hold None."""

from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.table import Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.rows import has_own_manager
from bughunt.resolve.repo import Repo
from bughunt.syntax.ir import Node

_NEVER_NONE = Pattern(r"json|file|image")  # Filled in practice, or wrapped by the model.


def nullable_field(table: Table, name: str) -> Node | None:
    """The declaration of an optional relation, or of a nullable column with no default."""
    if relation := table.relations.get(name):
        return relation.node if relation.is_optional else None
    column = table.column(name)
    is_nullable = column and table.means_null(column) and not column.has_default and not _NEVER_NONE.search(column.type)
    return column.node if column and is_nullable else None


def may_select_filled_rows(repo: Repo, table: Table, query: Query) -> bool:
    """By a join, a manager, or a filter on more than keys, such as a status that implies a value."""
    by_keys = all(
        table.is_unique([each.column]) or each.column in table.relations or each.column.lower().endswith("id")
        for each in query.filters
    )
    return not by_keys or query.has_step("join") or has_own_manager(repo, table, query)
