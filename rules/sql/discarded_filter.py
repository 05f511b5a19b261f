from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    arguments_by_param,
    callers_of,
    conditions_at,
    dotted,
    ir,
    is_null,
    quoted,
    root_of,
    rule,
    variable_of,
)
from bughunt.api.queries import Query, is_in_full_sight, queries

_BAD_VALUE = Pattern(r"(Value|Validation|Field|Type)Error")
_NARROWING = frozenset({"filter", "order", "limit", "offset", "distinct", "join"})


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def discarded_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """A query is narrowed, and the narrowed query is thrown away.

    Why it breaks: Django, SQLAlchemy, peewee and Kysely return a new query from each step, and leave the old one alone.

    Fires on: `query.filter(…)`, `order_by`, `limit` and the like as a statement of their own. It is low in dead code,
    such as a branch for an optional parameter that no caller gives.

    Quiet on: Knex, Drizzle and TypeORM builders, which change in place; a call that runs the query; a query that
    nothing uses afterwards; a filter that is built in a `try`, to see whether its values are valid.
    """
    call, holder = query.node, root_of(query.node)
    if query.is_run or not isinstance(call.parent, ir.Block) or not query.traits.get("is_lazy"):
        return
    if query.traits.get("changes_in_place") or query.steps[-1].role not in _NARROWING or query.kind != "select":
        return
    if not isinstance(holder, ir.Name) or (len(query.steps) == 1 and query.table is None and not call.keywords):
        return  # Nothing shows that the receiver is a query.
    begins_here = (
        query.table is not None and call.contains(query.steps[0].call) and query.steps[0].call.module is call.module
    )
    if begins_here or not _is_used_later(call, holder) or _is_a_probe(call):
        return
    condition = (
        quoted(query.conditions[-1]) if query.steps[-1].role == "filter" and query.conditions else f"`{call.name}`"
    )
    yield Finding(
        call,
        bug=f"the result of `{holder.id}.{call.name}(…)` is discarded, so it changes nothing",
        trigger=f"this line runs: rows of `{query.table or holder.id}` are used as if {condition} were not there",
        remedy=f"keep the result: `{holder.id} = {holder.id}.{call.name}(…)`",
        subject=f"{call.name} {query.filters[-1].column if query.filters else ''}",
        severity=Severity.LOW if _awaits_an_argument(repo, call) else None,
    )


def _is_a_probe(call: ir.Call) -> bool:
    """Building a filter checks its values, so one may be built only to see whether that raises."""
    attempt = call.parent.parent if call.parent else None
    if not isinstance(attempt, ir.Try) or attempt.body.statements[:1] != [call]:
        return False
    is_used = any(each.id == root_of(call).text for each in attempt.body.find(ir.Name) if each.start >= call.end)
    return not is_used and any(_BAD_VALUE.search(each.text.partition(":")[0]) for each in attempt.handlers)


def _awaits_an_argument(repo: Repo, call: ir.Call) -> bool:
    """Whether it narrows by an optional parameter that the function's callers all leave out."""
    function, used = call.function, {name.id for name in call.find(ir.Name)}
    optional = [each for each in function.params if each.name in used and is_null(each.default)] if function else []
    if not (function and optional and conditions_at(call)) or is_in_full_sight(repo, call):
        return False
    callers = callers_of(repo, function) or []
    return bool(callers) and not any(optional[0] in arguments_by_param(each, function) for each in callers)


def _is_used_later(call: ir.Call, holder: ir.Name) -> bool:
    if holder.id in ("self", "this"):
        field = ".".join(dotted(call).split(".")[:2]).removesuffix("()")
        return any(each.start >= call.end and dotted(each) == field for each in call.scope.find(ir.Member))
    variable = variable_of(holder)
    return any(use.start >= call.end or use.scope is not call.scope for use in (variable.uses if variable else ()))
