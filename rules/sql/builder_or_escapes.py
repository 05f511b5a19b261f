from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, quoted, rule, text_of
from bughunt.api.queries import HOLE, Filter, Query, is_in_full_sight, names_tenant, queries

_BARE_OR = Pattern(r"^(?:[^()]|\([^()]*\))*?\sor\s")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def builder_or_escapes(query: Query, repo: Repo) -> Iterator[Finding]:
    """An OR in a query builder escapes the conditions beside it.

    Why it breaks: Knex and TypeORM join their conditions with no parentheses, and AND binds tighter than OR. Rows that
    match the last alternative skip the earlier filters, often the one on the owner or tenant.

    Fires on: `where(scope).where(a).orWhere(b)` where `a` and `b` test one column or both search, or the scope is a
    tenant; and a fragment of SQL with a bare OR beside another condition. Where other code may make up for it, it is
    low if the escaped condition holds only constants.

    Quiet on: alternatives grouped in a callback, in `Brackets` or in parentheses, and `where(a).orWhere(b)` alone.
    """
    if not query.traits.get("joins_conditions_bare"):
        return
    calls = list(dict.fromkeys(call for role, call in query.steps if role == "filter" and call.args))
    if len(calls) > 1 and (found := _in_fragment(repo, calls) or _in_steps(query)):
        alternative, escaped = found
        is_scope = any(
            isinstance(each, ir.Name)
            for value in next(call for call in calls if escaped in call.args).args
            for each in value.find(ir.Name)
        )
        yield Finding(
            alternative,
            bug=f"the OR of {quoted(alternative)} has no parentheses, so it escapes {quoted(escaped)}",
            trigger=f"a row matches one alternative but not {quoted(escaped)}: it is included",
            remedy=f"group the alternatives {query.traits['spellings']['group']}",
            subject=query.table or "",
            related=[(escaped, "the condition that is escaped")],
            severity=None if is_scope or is_in_full_sight(repo, alternative) else Severity.LOW,
        )


def _in_fragment(repo: Repo, calls: list[ir.Call]) -> tuple[ir.Node, ir.Node] | None:
    if any(call.name.startswith("or") for call in calls):
        return None
    for call in calls:
        fragment = call.args[0]
        text = text_of(repo, fragment).filled(HOLE) if isinstance(fragment, ir.Literal | ir.Template) else ""
        if _BARE_OR.search(text):
            return fragment, next(other.args[0] for other in calls if other is not call)
    return None


def _in_steps(query: Query) -> tuple[ir.Node, ir.Node] | None:
    tests = [(each, each.node) for each in query.filters if isinstance(each.node, ir.Call)]
    for (scope, scoping), (near, nearby), (lone, call) in zip(tests, tests[1:], tests[2:], strict=False):
        is_last_or = call.name.startswith("or") and all(
            later.name.startswith("or") for _, later in tests if later.end > call.end
        )
        is_run_of_ands = not scoping.name.startswith("or") and not nearby.name.startswith("or")
        is_meant_for_all = _are_alike(near, lone) or (names_tenant(scope.column) and not names_tenant(lone.column))
        if is_last_or and is_run_of_ands and is_meant_for_all and scope.column != lone.column:
            return call.args[0], scoping.args[0]
    return None


def _are_alike(one: Filter, other: Filter) -> bool:
    return one.column == other.column or all("like" in each.operator for each in (one, other))
