from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.sql import FanOut, fan_outs


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=fan_outs)
def join_fan_out(fan_out: FanOut, repo: Repo) -> Iterator[Finding]:
    """A join repeats the rows that a sum adds up or a page is cut from.

    Why it breaks: each row appears once for every match on the many side. A total counts it that many times, and a page
    holds fewer distinct rows than its size.

    Fires on: a SUM beside a join to many rows, also in one Django `aggregate` or `annotate`; counts of two separate
    to-many joins; and a page that selects nothing from the many side, with no DISTINCT or GROUP BY.

    Quiet on: joins on a unique key, DISTINCT aggregates, sums that also use the many side, and groups by the many side.
    """
    node, repeated, many, under, join, subject = fan_out
    yield Finding(
        node,
        bug=f"the join of `{many}` repeats `{repeated}` under {under}",
        trigger=f"one row matches two of `{many}`: `{repeated}` is counted twice",
        remedy=f"aggregate `{many}` in a subquery, or test for it with EXISTS",
        subject=f"{subject} {repeated} {many}",
        related=[(join, "the join, or the read that it spoils")],
    )
