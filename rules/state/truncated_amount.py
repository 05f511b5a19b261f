from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, quoted, rule
from bughunt.api.state import Rounding, early_roundings


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=early_roundings, is_unproven=True)
def truncated_amount(rounding: Rounding, repo: Repo) -> Iterator[Finding]:
    """Money or a score is cut to a whole number at the wrong step.

    Why it breaks: 19.99 times 100 is 1998.9999999999998, which truncates to 1998; a ratio made whole before it is
    scaled can only be 0 or 100; and the errors of rounded terms add up.

    Fires on: `int(price * 100)` and its like; `points // total`, `round(points / total) * 100` and `int(price) * 100`.
    Rounding each term of a sum, or a percentage down, can be a policy: it is medium.

    Quiet on: rounding after scaling or summing; Decimal; rounding to the nearest hundred.
    """
    node = rounding.node
    yield Finding(
        node,
        bug=f"{quoted(node)} drops the fraction at the wrong step",
        trigger=rounding.example,
        remedy=rounding.remedy,
        subject="truncation",
        severity=Severity.MEDIUM if rounding.may_be_meant else None,
    )
