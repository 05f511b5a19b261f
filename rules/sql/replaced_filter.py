from collections.abc import Iterator
from itertools import combinations

from bughunt.api import Finding, Repo, Seam, Severity, can_follow, ir, quoted, rule, string_of
from bughunt.api.queries import Query, queries


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def replaced_filter(query: Query, repo: Repo) -> Iterator[Finding]:
    """A second `where` replaces the conditions that the query already has.

    Why it breaks: in TypeORM and Drizzle, `where` sets the whole filter. The earlier condition, often the one on the
    owner or tenant, is lost.

    Fires on: a `where` that can run after another filter of the same builder.

    Quiet on: `andWhere`; branches that exclude each other; a `where` that repeats the earlier condition; a clone; and
    Knex and Kysely, whose `where` adds.
    """
    replacing = query.traits.get("replaces_filters")
    calls = [call for role, call in query.steps if role == "filter" and call.args] if replacing else []
    if not query.is_whole and any(not step.role for step in query.steps[1:-1]):
        return  # An unknown step may copy the builder, or begin a subquery.
    for earlier, later in combinations(calls, 2):
        lost = earlier.args[0]
        if later.name != replacing or not _is_written_out(lost) or _gist(lost) in _gist(later.args[0]):
            continue
        if later.module is earlier.module and (later.contains(earlier) or can_follow(earlier, later)):
            yield Finding(
                later.args[0],
                bug=f"this `{later.name}` replaces the earlier condition {quoted(lost)}",
                trigger=f"a row matches {quoted(later.args[0])} but not {quoted(lost)}: it is included",
                remedy=f"combine the two with {query.traits['spellings']['both']}",
                subject=query.table or "",
                related=[(lost, "the condition that is lost")],
            )
            return


def _is_written_out(condition: ir.Node) -> bool:
    """A list of conditions that grows between the two calls is in both, and `1 = 1` is there to be replaced."""
    is_filler = not any(map(str.isalpha, (string_of(condition) or "x").lower().replace("true", "")))
    return not is_filler and not isinstance(condition, ir.Name) and not condition.find(ir.Spread)


def _gist(condition: ir.Node) -> str:
    return "".join((string_of(condition) or condition.text).split())
