from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, iterations, place_of, quoted, rule
from bughunt.api.migrations import is_migration
from bughunt.api.queries import Query, queries, takes_any_input
from bughunt.api.schema import gives_models, has_own_manager, item_uses, model_of_query, query_behind
from bughunt.api.sql import fails_on_null, first_unguarded, holders_of

_NEVER_NONE = Pattern(r"json|file|image")  # Filled in practice, or wrapped by the model.
Rows = tuple[Query, list[ir.Node]]


def _loaded_rows(repo: Repo, module: ir.Module) -> Iterator[Rows]:
    for query in queries(repo, module):
        if query.sql is None and query.kind == "select" and query.rows in ("one", "first", "optional"):
            yield query, holders_of(query.node)
    for iteration in iterations(repo, module):
        if source := query_behind(repo, iteration.collection):
            yield source, [*item_uses(iteration)]


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=_loaded_rows)
def nullable_field_unchecked(rows: Rows, repo: Repo) -> Iterator[Finding]:
    """A model's nullable field is used as if it always had a value.

    Why it breaks: a row where it is NULL throws on the method call, attribute or arithmetic.

    Fires on: a nullable column with no default, or an optional relation, of a row that the function has just loaded,
    when nothing tests it first. It is low in a function that is long, or that only the project's own
    code feeds.

    Quiet on: a query that filters on the field, a function that sets it, `?.` and `!`, JSON and files, and rows that
    the query or an `if` selects by another field, such as a status that implies the value.
    """
    query, holders = rows
    members = [user for holder in holders if isinstance(user := holder.parent, ir.Member)]
    failing = list(filter(fails_on_null, members))
    table = model_of_query(repo, query) if failing and gives_models(query) and not query.has_unread_filters else None
    if (
        table is None
        or is_migration(repo, query.node.module.path)
        or query.has_step("join")
        or has_own_manager(repo, table, query)
    ):
        return
    if any(
        table.is_unique([each.column]) is not True
        and each.column not in table.relations
        and not each.column.lower().endswith("id")
        for each in query.filters
    ):
        return
    for name in dict.fromkeys(member.name for member in failing):
        column, relation = table.column(name), table.relations.get(name)
        is_nullable = (
            relation.is_optional if relation else column and table.means_null(column) and not column.has_default
        )
        uses = [member for member in members if member.name in (name, f"{name}_id", f"{name}Id")]
        is_set = any(
            isinstance(use.parent, ir.Assign) and use.parent.target is use and use.parent.operator == "="
            for use in uses
        )
        is_filtered = any(name in each.node.text for each in query.filters)
        first = (
            first_unguarded(uses, (each for each in failing if each.name == name))
            if is_nullable and not is_set and not is_filtered
            else None
        )
        tested = [
            each
            for each in members
            if first
            and each.start < first.start
            and isinstance(each.statement, ir.If)
            and each.statement.test.contains(each)
        ]
        declared = relation or column
        if first and declared and not tested and not (column and _NEVER_NONE.search(column.type)):
            yield Finding(
                first,
                bug=f"`{table.model}.{name}` can be null, but {quoted(first)} is used untested",
                trigger=f"a row of `{table.name}` has no `{name}`: {place_of(first)} throws",
                remedy=f"test {quoted(first)} first, or leave such rows out of the query",
                subject=f"{table.model}.{name}",
                related=[(declared.node, "nullable here")],
                severity=None if takes_any_input(repo, first.scope) else Severity.LOW,
            )
