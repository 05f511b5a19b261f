from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.queries import Query, queries
from bughunt.api.schema import Table, may_seek_deleted_row, model_of_query, when_deleted_row_is_sought


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def deleted_row_hidden(query: Query, repo: Repo) -> Iterator[Finding]:
    """A soft-deleted row is looked for through the scope that hides it.

    Why it breaks: a paranoid model adds `deletedAt IS NULL` to every read, so the row is never found.

    Fires on: such a read that filters for a deletion time, that loads the row to restore it, or that loads the subject
    of the model's own deletion event.

    Quiet on: `paranoid: false` and `withDeleted`, and a handler that goes on to delete the row itself.
    """
    switch = query.traits.get("shows_deleted")
    if switch is None or query.kind != "select" or query.row or not query.is_whole:
        return
    if switch["name"] in (*query.options, *(step.call.name for step in query.steps)):
        return
    table = model_of_query(repo, query) if may_seek_deleted_row(query) else None
    purpose = when_deleted_row_is_sought(query, table) if table and table.hides_deleted else None
    if table and purpose and not _has_own_scope(query, table, switch["spelling"]):
        yield Finding(
            query.node,
            bug=f"a deleted `{table.model}` is looked for through the scope that hides deleted rows",
            trigger=f"{purpose}: the read finds nothing, though the row is there",
            remedy=f"pass `{switch['spelling']}`",
            subject=table.model,
        )


def _has_own_scope(query: Query, table: Table, switch: str) -> bool:
    """A named scope, or the model's own finder, may lift the filter."""
    is_custom = query.has_step("scope") or f" {query.node.name}" in table.node.text
    options = (record for record in table.node.find(ir.Record, deep=True) if record.get(switch.partition(":")[0]))
    return is_custom and any(
        switch in each.text and not (each.get("model") or each.get("association")) for each in options
    )
