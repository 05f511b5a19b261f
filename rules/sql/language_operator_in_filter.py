from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, is_null, quoted, rule, words
from bughunt.api.queries import Query, distinct_queries, is_column, is_condition


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=distinct_queries)
def language_operator_in_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """A filter is put together with the language's own operator, which never reaches the SQL.

    Why it breaks: `and`, `or`, `&&` and `||` give one of their operands and drop the other. Python's `is`, `in` and
    `not` give a plain boolean, so the filter matches every row or none.

    Fires on: such an operator between two conditions of SQLAlchemy, peewee, Drizzle or Django's `Q`; and
    `column is None`, `column in values`, `not column` or `Model == value` in the first two. It is low where an inner
    join or a comparison already does what `link is not None` was meant to.

    Quiet on: `wanted && condition`, which makes a condition optional, and a test that chooses between two conditions.
    """
    for written in query.conditions:
        for op in _operators_in(query, written):
            if (fault := _fault(query, op)) is None:
                continue
            rows = f"`{query.table}`" if query.table else "this query"
            yield Finding(
                op,
                bug=f"{quoted(op)} is worked out by {'Python' if op.is_python else 'JavaScript'}, not by the database",
                trigger=f"{rows} is filtered here: {fault[0]}",
                remedy=fault[1],
                subject=f"{query.table} {op.operator}",
                severity=Severity.LOW if _is_implied(query, op) else None,
            )
            return


def _is_implied(query: Query, op: ir.Op) -> bool:
    """A comparison of the column, or an inner join along it, already leaves out the rows in which it is NULL."""
    link = op.operands[0]
    if op.operator != "!=" or not is_null(op.operands[-1]) or not isinstance(link, ir.Member):
        return False
    beside = (each for each in query.conditions if isinstance(each, ir.Op) and each.operator in ("<", "<=", ">", ">="))
    if any(each.operands[0].text == link.text for each in beside):
        return True
    joined = (dotted(call.argument(0)) for _, call in query.steps if call.name == "join" and not call.keywords)
    return any(words(each.rpartition(".")[2]) == words(link.name.removesuffix("_id")) for each in joined)


def _operators_in(query: Query, condition: ir.Node) -> Iterator[ir.Op]:
    """Those that stand where a condition belongs."""
    if isinstance(condition, ir.Op):
        yield condition
    is_joining = isinstance(condition, ir.Op) and condition.operator in ("&", "|")
    if is_joining or (isinstance(condition, ir.Call) and condition.name in query.traits.get("connectives", ())):
        for part in filter(None, condition.children()):
            yield from _operators_in(query, part)


def _fault(query: Query, op: ir.Op) -> tuple[str, str] | None:
    first, spellings = op.operands[0], query.traits.get("spellings", {})
    if op.operator in ("and", "or") and op.operator in spellings:
        is_lost = sum(is_condition(query, operand) for operand in op.operands) > 1
        return ("only one of the conditions is sent", f"join them with {spellings[op.operator]}") if is_lost else None
    if op.operator in ("in", "not in") and op.operator in spellings and is_column(query, first):
        return "the condition is a constant, whatever the column holds", f"write it with {spellings[op.operator]}"
    is_model = query.model and first.text == query.model.text and dotted(first).rpartition(".")[2][:1].isupper()
    if op.operator in ("==", "!=") and op.is_python and is_model:
        return "the model is compared, and none of its columns, so the condition is a constant", "name the column"
    is_identity = op.operator in ("==", "!=") and b"is" in op.module.source[first.end : op.operands[1].start].split()
    if (is_identity or op.operator == "not") and "is" in spellings and is_column(query, first):
        result = "every row matches" if op.operator == "!=" else "no row matches"
        return (
            f"the condition is a constant, and {result}",
            f"write it with {spellings['is' if is_identity else 'not']}",
        )
    return None
