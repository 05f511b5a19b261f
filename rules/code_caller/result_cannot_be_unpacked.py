from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, conditions_at, ir, place_of, quoted, rule, unawaited
from bughunt.api.contracts import (
    holds_for_all,
    is_expected,
    keeps_parameters,
    likely_target,
    misshapen_result,
    rating_of_failure,
)
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Assign, is_local=True)
def result_cannot_be_unpacked(assign: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A Python function's result is unpacked into more or fewer values than one of its paths returns.

    Why it breaks: the unpacking raises a ValueError, or a TypeError for None. The path is usually an early return or a
    handler, which was meant to fail softly or was missed when the tuple grew.

    Fires on: `a, b = f()` where the project's `f` returns a tuple of another length, None or a flag on some path.
    Changing either side is caught. None may be a path that this caller never takes, so in a grown project it is low
    unless the function is declared to return a tuple.

    Quiet on: a starred target; a path that the arguments choose, as `with_total=True` does; a caller that tests the
    result first, or catches the error by name.
    """
    target, call = assign.target, unawaited(assign.value) if assign.value else None
    if not (assign.is_python and isinstance(target, ir.List) and isinstance(call, ir.Call)):
        return
    callee, length = likely_target(repo, call.callee), len(target.items)
    if not isinstance(callee, ir.Function) or any(isinstance(each, ir.Spread) for each in target.items):
        return
    result = misshapen_result(callee, length)
    if result is None or not keeps_parameters(repo, callee) or is_expected(call, "TypeError", "ValueError"):
        return
    is_promised = callee.returns is not None and callee.returns.name.lower().endswith("tuple")
    is_firm = isinstance(result.value, ir.List) or is_promised or is_in_full_sight(repo, assign)
    if any(call.text in test.text for test, holds in conditions_at(assign) if holds):
        return
    if holds_for_all(repo, call.callee, lambda each: isinstance(each, ir.Function) and misshapen_result(each, length)):
        yield Finding(
            assign,
            bug=f"the result of `{callee.name}` is unpacked into {length} values, but it can {quoted(result)}",
            trigger=f"`{callee.name}` reaches line {result.line}: unpacking into {quoted(target)} raises in "
            f"{place_of(assign)}",
            remedy=f"return {length} values on every path of `{callee.name}`, or test the result before unpacking it",
            subject=callee.name,
            related=[(result, "returned here")],
            severity=rating_of_failure(repo, assign) if is_firm else Severity.LOW,
        )
