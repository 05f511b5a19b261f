from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, is_overwritten, iterations, place_of, quoted, rule
from bughunt.api.migrations import is_migration
from bughunt.api.queries import Query, is_in_full_sight, queries
from bughunt.api.schema import (
    gives_models,
    item_uses,
    may_select_filled_rows,
    model_of_query,
    nullable_field,
    query_behind,
)
from bughunt.api.sql import fails_on_null, first_unguarded, holders_of

Rows = tuple[Query, list[ir.Node]]


def _loaded_rows(repo: Repo, module: ir.Module) -> Iterator[Rows]:
    for query in queries(repo, module):
        if query.sql is None and query.kind == "select" and query.rows in ("one", "first", "optional"):
            yield query, holders_of(query.node)
    for iteration in iterations(repo, module):
        if source := query_behind(repo, iteration.collection):
            yield source, [*item_uses(iteration)]


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=_loaded_rows, is_unproven=True)
def nullable_field_unchecked(rows: Rows, repo: Repo) -> Iterator[Finding]:
    """A model's nullable field is used as if it always had a value.

    Why it breaks: a row where it is NULL throws on the method call, attribute or arithmetic.

    Fires on: a nullable column with no default, or an optional relation, of a row that the function has just loaded,
    when nothing tests it first. It is low where other code may see to it that the field is filled.

    Quiet on: a query that filters on the field, a function that sets it, `?.` and `!`, JSON and files, and rows that
    the query or an `if` selects by another field, such as a status that implies the value; in a grown project,
    relations.
    """
    query, holders = rows
    members = [user for holder in holders if isinstance(user := holder.parent, ir.Member)]
    failing = list(filter(fails_on_null, members))
    table = model_of_query(repo, query) if failing and gives_models(query) and not query.has_unread_filters else None
    if table is None or is_migration(repo, query.node.module.path) or may_select_filled_rows(repo, table, query):
        return
    for name in dict.fromkeys(member.name for member in failing):
        declared = nullable_field(table, name)
        uses = [member for member in members if member.name in (name, f"{name}_id", f"{name}Id")]
        if declared is None or any(map(is_overwritten, uses)) or any(name in each.node.text for each in query.filters):
            continue
        if name in table.relations and not is_in_full_sight(repo, query.node):
            continue  # A link is mostly nullable for the sake of a migration or a cycle, and always set.
        first = first_unguarded(uses, (each for each in failing if each.name == name))
        if first and not any(each.start < first.start and _decides_a_branch(each) for each in members):
            yield Finding(
                first,
                bug=f"`{table.model}.{name}` can be null, but {quoted(first)} is used untested",
                trigger=f"a row of `{table.name}` has no `{name}`: {place_of(first)} throws",
                remedy=f"test {quoted(first)} first, or leave such rows out of the query",
                subject=f"{table.model}.{name}",
                related=[(declared, "nullable here")],
            )


def _decides_a_branch(field: ir.Member) -> bool:
    return isinstance(field.statement, ir.If) and field.statement.test.contains(field)
