from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, quoted, rule
from bughunt.api.state import MONEY, SCORES, names_in, uses_exact_numbers

_TRUNCATES = frozenset({"int", "parseInt", "Math.floor", "Math.trunc", "math.floor", "math.trunc"})
_ROUNDS = _TRUNCATES | {"round", "Math.round"}


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Op)
def truncated_amount(product: ir.Op, repo: Repo) -> Iterator[Finding]:
    """Money or a score is cut to a whole number at the wrong step.

    Why it breaks: 19.99 times 100 is 1998.9999999999998, which truncates to 1998; and a ratio made whole before it is
    scaled can only be 0 or 100.

    Fires on: `int(price * 100)` and its like; `points // total * 100`, `round(points / total) * 100` and
    `int(price) * 100`.

    Quiet on: rounding after scaling; Decimal; rounding to the nearest hundred.
    """
    if product.operator != "*" or not any(
        isinstance(each, ir.Literal) and each.value == 100 for each in product.operands
    ):
        return
    value = next((each for each in product.operands if not isinstance(each, ir.Literal)), None)
    if value is None or uses_exact_numbers(product.module):
        return
    names, user = names_in(value), product.parent
    is_cut = isinstance(value, ir.Call) and dotted(value.callee) in _ROUNDS and len(value.args) == 1
    inner = value.args[0] if is_cut and isinstance(value, ir.Call) else value
    is_ratio = (
        isinstance(inner, ir.Op)
        and inner.operator == ("/" if is_cut else "//")
        and not isinstance(inner.operands[1], ir.Literal)
    )
    node: ir.Node
    if is_ratio and not (MONEY | SCORES | {"correct"}).isdisjoint(names):
        node, trigger = product, f"{quoted(inner)} is two thirds: the result is 0 or 100, not 67"
    elif MONEY.isdisjoint(names) or isinstance(inner, ir.Op):
        return
    elif is_cut:
        node, trigger = product, f"{quoted(inner)} is 19.49: the result is 1900, not 1949"
    elif isinstance(user, ir.Call) and dotted(user.callee) in _TRUNCATES and not isinstance(user.parent, ir.Op):
        node, trigger = user, f"{quoted(value)} is 19.99: the product is 1998.9999999999998, so a cent is lost"
    else:
        return
    yield Finding(
        node,
        bug=f"{quoted(node)} drops the fraction at the wrong step",
        trigger=trigger,
        remedy="multiply by 100 first, then round to the nearest whole number",
        subject="truncation",
    )
