from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.migrations import is_migration
from bughunt.api.queries import (
    Query,
    is_for_staff,
    is_in_full_sight,
    is_listed_for_users,
    is_one_off,
    is_paged,
    is_part_of_a_write,
)
from bughunt.api.schema import (
    RowPass,
    Table,
    assumed_model,
    gives_models,
    has_own_manager,
    lazy_attribute,
    model_of_query,
    relation_of,
    row_passes,
)


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=row_passes)
def lazy_load_per_row(rows: RowPass, repo: Repo) -> Iterator[Finding]:
    """A relation or a deferred column is loaded separately for each row of a query (N+1).

    Why it breaks: the read looks like a plain attribute, but sends a query each time, so a long list is slow.

    Fires on: a loop, a serialiser or a paginator's callback that reads a lazy relation or a column left out by `only`,
    `defer` or `deferred`, directly or through helpers, nested serialisers and the model's own properties. Where other
    code decides how many rows there are, it is low unless they are a page that users ask for. A page of one parent's
    rows must also have a paginator of its own, or load other relations eagerly.

    Quiet on: relations that the query or the model loads eagerly, a foreign key's own column, reads on an error path or
    in a `return`, loops that save each row or prepare a write, queries that are partly out of sight, migrations and
    one-off scripts.
    """
    query, path = rows.query, rows.node.module.path
    if is_migration(repo, path) or is_one_off(path) or not gives_models(query):
        return
    table = model_of_query(repo, query) or assumed_model(repo, rows)
    if table is None or query.rows != "many" or is_part_of_a_write(repo, rows.node):
        return
    usual = (read for read in rows.reads(table) if not _is_rare(read.entry, read.node, rows.node))
    lazy = [(name, read) for read in usual if (name := lazy_attribute(repo, table, query, read))]
    if (
        not lazy
        or "prefetch_related_objects(" in rows.node.scope.text
        or has_own_manager(repo, table, query, adding="eager")
    ):
        return
    name, read = lazy[0]
    view = None if rows.node.function else rows.node.enclosing(ir.Class)
    is_firm = is_in_full_sight(repo, rows.node) or _slows_a_listing(repo, rows)
    yield Finding(
        read.entry,
        bug=f"`{table.model}.{name.replace('__', '.')}` is loaded with a query of its own for each row",
        trigger=f"{f'`{view.name}`' if view else place_of(rows.node)} gets 100 rows of `{table.name}`: "
        "up to 100 more queries follow",
        remedy=_remedy(repo, query, table, name),
        subject=f"{table.model}.{name}",
        related=[
            (query.steps[0].call, "the rows come from here"),
            *([] if read.node is read.entry else [(read.node, "read here")]),
        ],
        severity=None if is_firm else Severity.LOW,
    )


def _is_rare(entry: ir.Node, read: ir.Node, loop: ir.Node) -> bool:
    """On an error path, or in the `return` that ends the loop."""
    ending = entry.enclosing(ir.Return)
    is_last = isinstance(loop, ir.Loop) and ending is not None and loop.contains(ending) and ending.scope is loop.scope
    return is_last or bool(read.enclosing(ir.Catch) or read.enclosing(ir.Raise))


def _remedy(repo: Repo, query: Query, table: Table, name: str) -> str:
    """A library's model spells the clause in `eager_load`, and in `eager_join` if one row has its own."""
    if name not in table.relations and table.column(name):
        return f"stop deferring `{name}` in the query for `{table.model}`"
    # A lock cannot be taken over the outer join that a nullable relation needs.
    relation = relation_of(repo, table, name)
    is_joinable = relation and not relation.is_many and not query.locks
    form = (is_joinable and query.traits.get("eager_join")) or query.traits.get("eager_load")
    if not form:
        return f"load `{name}` eagerly in the query for `{table.model}`"
    return f"add `{form.format(model=table.model, name=name)}` to the query"


def _slows_a_listing(repo: Repo, rows: RowPass) -> bool:
    """A list that may be brief matters only if its query takes care over others."""
    if rows.is_listing:
        is_costly = not rows.may_be_brief or rows.query.has_step("eager")
        return is_costly and not is_for_staff(rows.node)
    return is_paged(repo, rows.query) and is_listed_for_users(repo, rows.node)
