from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, place_of, rule
from bughunt.api.migrations import is_migration
from bughunt.api.queries import Query, is_in_full_sight, is_one_off, queries
from bughunt.api.schema import fields_named, has_own_manager, is_unknown_field, model_of_query, table_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def unknown_field(query: Query, repo: Repo) -> Iterator[Finding]:
    """An ORM query names a field that its model or table does not have.

    Why it breaks: the ORM or the database rejects the query every time it runs.

    Fires on: such a name in a filter, an order, a column list or the values of a write. In a grown project it is
    low unless the library is SQLAlchemy or Prisma, and always in a one-off script.

    Quiet on: relations in either direction, annotations and aliases, models that are only partly known, queries that
    pass through a helper or join other tables, queries through a query class of the project's own, and migrations,
    which see an earlier schema. `unknown-lookup` covers Django.
    """
    if (
        query.sql
        or query.row
        or query.library == "django"
        or any(step.call.name == "withSchema" for step in query.steps)
        or is_migration(repo, query.node.module.path)
        or any(not step.role and step is not query.steps[-1] and step.call.name != "all" for step in query.steps)
    ):
        return
    named = [(name, node) for name, node in fields_named(query) if node.module is query.node.module]
    model = model_of_query(repo, query) if named else None
    if not named or (model and all(model.column(name) or name in model.relations for name, _ in named)):
        return
    table = table_of(repo, query)
    is_firm = _is_strict(query) and not is_one_off(query.node.module.path)
    for name, node in dict(reversed(named)).items() if table else ():
        if table and is_unknown_field(repo, table, query, name) and not has_own_manager(repo, table, query):
            owner, known = table.model or table.name, [column.attribute for column in table.columns.values()]
            yield Finding(
                node,
                bug=f"`{owner}` has no field `{name}`",
                trigger=f"any run of {place_of(node)}: the query on `{name}` is rejected",
                remedy=f"correct `{name}`, or add it to `{owner}`.{did_you_mean(name, [*known, *table.relations])}",
                subject=f"{owner}.{name}",
                related=[(table.node, f"`{owner}` is defined here")],
                severity=None if is_firm or is_in_full_sight(repo, node) else Severity.LOW,
            )


def _is_strict(query: Query) -> bool:
    """Whether a name can only be the model's. Other libraries also take aliases and columns that associations add."""
    return bool(query.traits.get("takes_only_fields")) and not query.has_step("unique")
