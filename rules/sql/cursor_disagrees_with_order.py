from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, quoted, rule
from bughunt.api.queries import Cursor, Query, cursor_of, distinct_queries
from bughunt.api.schema import can_tie, is_shared_by_nature, model_of_query, table_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=distinct_queries)
def cursor_disagrees_with_order(query: Query, repo: Repo) -> Iterator[Finding]:
    """The filter that continues from the last page does not match the order of the pages.

    Why it breaks: "after the cursor" means the rows not yet seen only if it compares the sort key, in its direction.

    Fires on: a limited query that compares a column with a cursor but is sorted by another column, the other way or
    not at all; and a strict comparison on a column such as `created_at` with no tie-breaker. A cursor is a value named
    as one (`cursor`, `last_id`, `after_id`), or one that the loop around the query moves on.

    Quiet on: ranges with two ends, compound cursors, a fixed bound on pages that an offset cuts, and an
    order chosen at run time.
    """
    cursor = cursor_of(repo, query)
    if cursor and (fault := _fault(repo, query, cursor)):
        yield Finding(
            cursor.test.node,
            bug=f"the next page compares `{cursor.test.column}` with {quoted(cursor.value)}, {fault[0]}",
            trigger=f"the second page of `{query.table}` is fetched: {fault[1]}",
            remedy="compare exactly the columns of the order, in their direction, and end both with a unique key",
            subject=f"{query.table} {cursor.test.column}",
            related=[(sort.node, "the order") for sort in cursor.order[:1]],
            severity=fault[2],
        )


def _fault(repo: Repo, query: Query, cursor: Cursor) -> tuple[str, str, Severity | None] | None:
    if not cursor.order:
        is_unordered = query.is_run and not _may_have_order(repo, query)
        return (
            ("but the rows have no order", "rows below the last one's value are skipped", None)
            if is_unordered
            else None
        )
    column = _plain(cursor.test.column)
    keys = [sort for sort in cursor.order if sort.column not in cursor.fixed or _plain(sort.column) == column]
    leading = (keys or cursor.order)[0]
    if sum(_plain(sort.column) == column for sort in keys) > 1:
        return None
    if _plain(leading.column) != column:
        return f"but the rows are sorted by `{leading.column}`", "rows repeat or are skipped where the two differ", None
    if leading.is_descending == cursor.rises:
        return "but the rows are sorted the other way", "it holds the first page's rows again, never later ones", None
    if cursor.is_strict and is_shared_by_nature(column) and can_tie(table_of(repo, query), [column], cursor.fixed):
        return "which is not unique", f"rows that share the last row's `{column}` are skipped", Severity.MEDIUM
    return None


def _plain(column: str | None) -> str:
    return "id" if column == "pk" else column or ""


def _may_have_order(repo: Repo, query: Query) -> bool:
    if not query.traits.get("models_have_order"):
        return query.has_step("order", "scope")
    model = model_of_query(repo, query)
    return query.has_step("order") or model is None or bool(model.ordering)
