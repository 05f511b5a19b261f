from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.contracts import Target, holds_for_all, keeps_parameters, rating_of_failure

_ON_VALUES = ("<", "<=", ">", ">=", "+", "-", "*", "/", "//")


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Function, is_local=True)
def function_not_called(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """One of the project's Python functions or methods is used where its result is meant.

    Why it breaks: a function is always true and equals no value, so the test goes one way for every input. Counting
    with it, indexing it or looping over it raises a TypeError.

    Fires on: a function without its parentheses as a condition, compared with a literal, or in arithmetic, an index or
    a loop's header.

    Quiet on: a property, or a decorator that may make one; a member that a subclass or other code replaces; a test of
    an optional hook that is then called.
    """

    def is_plain(target: Target) -> bool:
        return isinstance(target, ir.Function) and keeps_parameters(repo, target)

    for use, outcome in _used_as_values(function) if function.is_python else ():
        if holds_for_all(repo, use, is_plain) and f"{use.text}(" not in use.statement.text:
            yield Finding(
                use,
                bug=f"{quoted(use)} is a function, and is used without being called",
                trigger=f"{place_of(use)} reaches this line: {quoted(use)} never runs, and {outcome}",
                remedy=f"call it: `{use.text}()`",
                subject=use.text.rpartition(".")[2],
                severity=rating_of_failure(repo, use),
            )


def _used_as_values(function: ir.Function) -> Iterator[tuple[ir.Node, str]]:
    is_true, raises = "it counts as true whatever it would return", "using it raises a TypeError"
    for branch in function.find(ir.If):
        yield branch.test, is_true
    for op in function.find(ir.Op):
        if op.operator in ("not", "?:"):
            yield op.operands[0], is_true
        elif op.operator in ("and", "or"):
            is_tested = isinstance(op.parent, ir.If)
            yield from ((each, is_true) for each in (op.operands if is_tested else op.operands[:-1]))
        elif op.operator in _ON_VALUES:
            yield from ((each, raises) for each in op.operands)
        elif op.operator in ("==", "!=") and isinstance(last := op.operands[-1], ir.Literal) and last.value is not None:
            yield op.operands[0], f"it never equals {quoted(last)}"
    yield from ((loop.source, raises) for loop in function.find(ir.Loop) if loop.source)
    yield from ((index.base, raises) for index in function.find(ir.Index))
