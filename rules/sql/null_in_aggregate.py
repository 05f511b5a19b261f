from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import COMPARISONS, Expr, Statement, can_be_missing, source_read_by, sql_statements

_COLLECTS = Pattern(r"(array|jsonb?|jsonb?_object)_agg|json_group_array|json_arrayagg")
_SUSPECT = Pattern(r"(?s)(_agg|_array|arrayagg)\s*\(.*\b(left|right|full)\b")
_DROPS_NULLS = Pattern(r"\b(filter|compact)\(|\[(None|null)\]|\[0\][\w.?]* *(is|[!=]=)|\bfor\b.*\bif\b")
_KEEPS_ELEMENTS = ("", "coalesce", "to_json", "to_jsonb", "json_build_object", "jsonb_build_object")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements, is_unproven=True)
def null_in_aggregate(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """An array or JSON aggregate over a LEFT JOIN gives `[null]` for a row with no match.

    Why it breaks: the join keeps such a row with NULLs, and the aggregate collects them as one element. Callers get a
    list of one null, or of one object full of nulls, where they expect an empty list. COALESCE does not help.

    Fires on: `array_agg`, `json_agg`, `jsonb_agg` and the like over only the joined table's columns, in a grouped
    query. It is low when the list stays inside the statement or the code filters out nulls.

    Quiet on: `FILTER (WHERE …)`, `array_remove`, a CASE or HAVING around it, and a join whose misses are filtered out.
    """
    if not _SUSPECT.search(statement.text):
        return
    for call in statement.exprs:
        if not call.is_aggregate or not _COLLECTS.fullmatch(call.name) or call.filter or call.select.having:
            continue
        if any(
            holder.op in ("case", *COMPARISONS) or holder.name not in _KEEPS_ELEMENTS for holder in call.ancestors()
        ):
            continue
        read = [each for argument in call.args for each in argument.walk() if each.op in ("column", "star")]
        sources = [source_read_by(repo, statement, column) for column in read]
        source = sources[0] if sources else None
        if source is None or not all(each and can_be_missing(repo, statement, each) for each in sources):
            continue
        kept, joined = call.select.sources[0], source.table or source.name
        yield Finding(
            statement.at(call),
            bug=f"`{call.name}` also collects the NULL row that the outer join of `{joined}` makes",
            trigger=f"a row of `{kept.table or kept.name}` has no `{joined}`: its list has one null element "
            f"instead of none",
            remedy=f"add `FILTER (WHERE {read[0].label.removesuffix('.')} IS NOT NULL)`, and COALESCE to an empty list",
            subject=statement.subject(joined),
            related=[(statement.at(source), "the outer join")],
            severity=None if _reaches_code_unfiltered(statement, call) else Severity.LOW,
        )


def _reaches_code_unfiltered(statement: Statement, call: Expr) -> bool:
    sender = statement.query.node if statement.query else None
    after = sender.module.source[sender.end : sender.scope.end].decode(errors="replace") if sender else ""
    name = next((each.name for each in call.select.outputs if call in each.expr.walk()), "")
    lines = (line for line in after.splitlines() if name in line or statement.node.is_python)
    return call.select is statement.root and not any(map(_DROPS_NULLS.search, lines))
