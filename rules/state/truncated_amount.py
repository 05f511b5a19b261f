from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, quoted, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import Rounding, early_roundings


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=early_roundings)
def truncated_amount(rounding: Rounding, repo: Repo) -> Iterator[Finding]:
    """Money or a score is cut to a whole number at the wrong step.

    Why it breaks: 19.99 times 100 is 1998.9999999999998, which truncates to 1998; a ratio made whole before it is
    scaled can only be 0 or 100; and the errors of rounded terms add up.

    Fires on: `int(price * 100)` and its like; `points // total`, `round(points / total) * 100` and `int(price) * 100`.
    Rounding each term of a sum, or a percentage down, can be a policy: it is medium in code in full sight, and
    otherwise low.

    Quiet on: rounding after scaling or summing; Decimal; rounding to the nearest hundred.
    """
    node, severity = rounding.node, None
    if rounding.may_be_meant:
        severity = Severity.MEDIUM if is_in_full_sight(repo, node) else Severity.LOW
    yield Finding(
        node,
        bug=f"{quoted(node)} drops the fraction at the wrong step",
        trigger=rounding.example,
        remedy=rounding.remedy,
        subject="truncation",
        severity=severity,
    )
