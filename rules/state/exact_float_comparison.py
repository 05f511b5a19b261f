from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, is_null, quoted, rule, string_of
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import (
    MONEY,
    SCORES,
    declared_float_step,
    inexact_step,
    is_parsed_answer,
    names_in,
    uses_exact_numbers,
)

_GRADED = MONEY | SCORES | {"answer", "answers", "correct", "submitted", "scores", "prices", "amounts"}


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Op, is_unproven=True)
def exact_float_comparison(comparison: ir.Op, repo: Repo) -> Iterator[Finding]:
    """A score or an amount that is added up in floats is compared exactly.

    Why it breaks: ten times 0.1 adds up to 0.9999999999999999, so full marks or a settled balance is missed.

    Fires on: `==` or `!=` on a sum or product of floats whose names speak of scores, answers or money; a submitted
    number parsed and compared with the correct one. In code in full sight, also two parameters declared `float`, and a
    sum compared with a float.

    Quiet on: rounding first; a comparison of a sum with zero; integers, Decimal and Fraction; a single division.
    """
    if comparison.operator not in ("==", "!=") or any(
        is_null(side) or string_of(side) is not None for side in comparison.operands
    ):
        return
    step = next(filter(None, map(inexact_step, comparison.operands)), None)
    declared = None if step else declared_float_step(comparison)
    is_parsed = not step and is_parsed_answer(comparison) and not runs_in_browser(repo, comparison.module)
    step = comparison if is_parsed else step or declared
    if step is None or _GRADED.isdisjoint(names_in(comparison) | names_in(step)):
        return
    if uses_exact_numbers(comparison.module) or (
        step is declared and not is_parsed and not is_in_full_sight(repo, comparison)
    ):
        return
    is_zero = any(isinstance(side, ir.Literal) and side.value == 0 for side in comparison.operands)
    if is_zero and not (isinstance(step, ir.Op | ir.Assign) and step.operator.startswith("-")):
        return
    yield Finding(
        comparison,
        bug=f"{quoted(comparison)} compares floats exactly",
        trigger=f"{quoted(step)} meets values such as 0.1 and 0.2: "
        "the result is off in its last digit and the test goes the wrong way",
        remedy="compare within a tolerance, or count in whole units",
        subject=comparison.operator,
        related=[] if comparison.contains(step) else [(step, "computed in floats")],
    )
