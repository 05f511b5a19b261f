from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, ir, quoted, reaching, rule, words
from bughunt.api.queries import Filter, Query, Sort, queries
from bughunt.api.schema import can_tie, is_shared_by_nature, model_of_query, table_of
from bughunt.api.sql import clauses_of

_RANGED = Pattern(r"(?s)[<>].*\blimit\b")
_RISES = {">": True, ">=": True, "gt": True, "gte": True, "<": False, "<=": False, "lt": False, "lte": False}


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def cursor_disagrees_with_order(query: Query, repo: Repo) -> Iterator[Finding]:
    """The filter that continues from the last page does not match the order of the pages.

    Why it breaks: "after the cursor" means the rows not yet seen only if it compares the sort key, in its direction.

    Fires on: a limited query that compares a column with a cursor but is sorted by another column, the other way or
    not at all; and a strict comparison on a column such as `created_at` with no tie-breaker. A cursor is a value named
    as one (`cursor`, `last_id`, `after_id`), or one that the loop around the query moves on.

    Quiet on: ranges with two ends, compound cursors, and an order chosen at run time.
    """
    if query.kind != "select" or (query.sql and not _RANGED.search(query.sql.filled())):
        return
    clauses = clauses_of(repo, query)
    ranges = [each for each in clauses.filters if each.operator in _RISES]
    cursors = [each for each in ranges if each.value and (_is_cursor(each.value) or _is_id_bound(each))]
    is_limited = clauses.limit or (isinstance(query.node.parent, ir.Index) and isinstance(query.node.parent.key, ir.Op))
    if len(cursors) != 1 or not is_limited or sum(each.column == cursors[0].column for each in ranges) > 1:
        return
    if (query.sql and clauses.has_unread_filters) or not all(sort.column for sort in clauses.order):
        return
    if fault := _fault(repo, query, cursors[0], clauses.order):
        assert cursors[0].value is not None
        yield Finding(
            cursors[0].node,
            bug=f"the next page compares `{cursors[0].column}` with {quoted(cursors[0].value)}, {fault[0]}",
            trigger=f"the second page of `{query.table}` is fetched: {fault[1]}",
            remedy="compare exactly the columns of the order, in their direction, and end both with a unique key",
            subject=f"{query.table} {cursors[0].column}",
            related=[(sort.node, "the order") for sort in clauses.order[:1]],
            severity=fault[2],
        )


def _fault(repo: Repo, query: Query, cursor: Filter, order: list[Sort]) -> tuple[str, str, Severity | None] | None:
    column = cursor.column.replace("pk", "id")
    if not order:
        model = model_of_query(repo, query)
        is_known = query.sql or (
            not query.has_step("order", "scope") and (query.library != "django" or (model and not model.ordering))
        )
        return (
            ("but the rows have no order", "rows below the last one's value are skipped", None)
            if is_known and query.is_run
            else None
        )
    keys = [(sort.column or "").replace("pk", "id") for sort in order]
    fixed = [each.column for each in clauses_of(repo, query).filters if each.operator == "="]
    leading = next((sort for sort, key in zip(order, keys, strict=True) if key not in fixed or key == column), order[0])
    if keys.count(column) > 1:
        return None
    if keys[order.index(leading)] != column:
        return (
            f"but the rows are sorted by `{leading.column}`",
            "rows repeat or are skipped where the two orders differ",
            None,
        )
    if leading.is_descending == _RISES[cursor.operator]:
        return (
            "but the rows are sorted the other way",
            "it holds the first page's rows again, never the later ones",
            None,
        )
    is_strict = cursor.operator in ("<", ">", "lt", "gt") and not any(name == cursor.column for name in fixed)
    if is_strict and is_shared_by_nature(column) and can_tie(table_of(repo, query), [column], fixed):
        return "which is not unique", f"rows that share the last row's `{column}` are skipped", Severity.MEDIUM
    return None


def _is_id_bound(test: Filter) -> bool:
    """`after` alone may be any date, but beside an id it is a cursor."""
    return test.column in ("id", "pk") and words(dotted(test.value))[-1:] in (("after",), ("before",))


def _is_cursor(value: ir.Node) -> bool:
    if isinstance(value, ir.Call) and len(value.args) == 1:
        return _is_cursor(value.args[0])
    parts = words(dotted(value))
    if "cursor" in parts or (
        parts[-2:-1] in (("last",), ("after",), ("before",), ("seen",)) and parts[-1] in ("id", "pk")
    ):
        return True
    loop = value.enclosing(ir.Loop)
    moves = reaching(value) if isinstance(value, ir.Name) and loop and loop.source is None else []
    return any(
        loop and each.value and loop.contains(each.site) and each.site.start > value.start and "[" in each.value.text
        for each in moves
    )
