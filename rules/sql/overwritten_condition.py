from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, quoted, rule
from bughunt.api.queries import Query, distinct_queries, overwritten_key


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=distinct_queries)
def overwritten_condition(query: Query, repo: Repo) -> Iterator[Finding]:
    """A `where` object is given the same key twice, so that one condition silently replaces the other.

    Why it breaks: an object keeps the last value of each key. With both options set, the query loses a bound of its
    range, or the `OR` that limited it to the user's own rows.

    Fires on: two `OR` or `AND` lists, or two records that test different things under one key, such as
    `createdAt: { gte }` and `createdAt: { lte }`, brought in by conditional spreads or by assignments.

    Quiet on: branches that exclude each other or test the same value, a later entry that spreads or repeats the
    earlier, and one plain value in place of another.
    """
    for where in () if query.node.is_python else query.conditions:
        if found := overwritten_key(repo, where, set(query.traits.get("connectives", ()))):
            earlier, later = found
            yield Finding(
                later.value,
                bug=f"this `{later.key}` replaces the earlier one, {quoted(earlier.value)}",
                trigger=f"both are given: rows of `{query.table}` that fail the earlier condition are included",
                remedy=f"merge the two values of `{later.key}`, or list both conditions under AND",
                subject=later.key,
                related=[(earlier.value, "the condition that is lost")],
            )
