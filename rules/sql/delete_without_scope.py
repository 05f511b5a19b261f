import re
from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, inputs_of, ir, place_of, rule, string_of, words
from bughunt.api.queries import Query, distinct_queries, names_tenant, query_of
from bughunt.api.schema import table_of
from bughunt.api.sql import clauses_of

_KEEPS_LIST = Pattern(r"not\W?in\b|exclude\(|~")
_HOUSEKEEPING = Pattern(r"clean|purge|prune|expire|sweep|migrat|seed|reset|all|orphan|sync")
_PARENT = Pattern(r"\b([a-z]\w*(?:_id|(?-i:Id)))\b\s*[=:,)]")


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=distinct_queries)
def delete_without_scope(query: Query, repo: Repo) -> Iterator[Finding]:
    """Code that works on one parent or tenant deletes rows of all of them.

    Why it breaks: the condition describes which rows to drop, but not whose, so it also matches every other
    parent's rows.

    Fires on: a delete of all rows not in a list, in a function that sets or filters the same table by a parent's id;
    a delete by constants alone from a table with a tenant column, in a function that is given a tenant's id.

    Quiet on: a delete that names the parent, or is limited to given primary keys; housekeeping that takes no id;
    a table with no parent.
    """
    function = query.node.function
    if query.kind != "delete" or function is None or not query.table or not query.is_whole:
        return
    if any(each.column in ("id", "pk") and each.operator in ("=", "in") and each.is_required for each in query.filters):
        return
    written = query.sql.filled("?") if query.sql else query.node.text
    column = _parent_in_use(repo, query, function) if _KEEPS_LIST.search(written) else _tenant_left_out(repo, query)
    if column is None or re.search(rf"\b{'_?'.join(words(column)[:-1])}(_?id)?(\b|__)", written, re.IGNORECASE):
        return
    yield Finding(
        query.node,
        bug=f"the delete from `{query.table}` has no condition on `{column}`",
        trigger=f"run {place_of(query.node)} for one `{column}`: "
        f"the matching `{query.table}` rows of every other are deleted too",
        remedy=f"add `{column}` to the delete's condition",
        subject=query.table,
    )


def _parent_in_use(repo: Repo, query: Query, function: ir.Function) -> str | None:
    """The parent column by which the function's other statements on the table work."""
    if query.sql and any(each.operator != "not in" for each in clauses_of(repo, query).filters):
        return None
    if any(each.operator == "=" for each in query.filters) or (query.has_unread_filters and not query.sql):
        return None
    for call in (each for each in function.find(ir.Call, deep=True) if not query.node.contains(each)):
        other = query_of(repo, call)
        table = other.table if other else string_of(call.argument(0))
        text = other.sql.filled("?") if other and other.sql else call.text
        if table == query.table and (match := _PARENT.search(text)):
            return match[1]
    return None


def _tenant_left_out(repo: Repo, query: Query) -> str | None:
    holders = [each for each in query.node.ancestors() if isinstance(each, ir.Function)]
    given = (name.id for each in holders for param in each.params for name in param.target.find(ir.Name))
    if not any(map(names_tenant, given)) or _HOUSEKEEPING.search(holders[-1].name):
        return None
    arguments = [each for call in query.node.find(ir.Call) for each in (*call.args, *call.keywords)]
    if not arguments or any(binding.site.function for each in arguments for binding in inputs_of(each)):
        return None
    table = table_of(repo, query)
    return next(filter(names_tenant, table.columns), None) if table else None
