from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, quoted, rule, string_of


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Op)
def type_check_always_passes(test: ir.Op, repo: Repo) -> Iterator[Finding]:
    """The check of an incoming value's type joins its tests so that it cannot tell good from bad.

    Why it breaks: the value came as JSON from another program, and this check was all that stood between a string
    or a missing value and the code that needs a number.

    Fires on: `typeof x === "number" || !Number.isNaN(x)`, and `typeof x !== "a" || typeof x !== "b"`.

    Quiet on: the global `isNaN`, which converts its argument, and tests of different values.
    """
    if test.is_python or test.operator != "or":
        return
    typed = [found for operand in test.operands if (found := _typeof(operand))]
    denied = [each.operands[0] for each in test.operands if isinstance(each, ir.Op) and each.operator == "not"]
    numbers = [
        each.args[0].text
        for each in denied
        if isinstance(each, ir.Call) and dotted(each) == "Number.isNaN()" and each.args
    ]
    for value, operator, kind in typed:
        is_open = operator == "==" and kind == "number" and value.text in numbers
        is_covered = operator == "!=" and any(v.text == value.text and o == "!=" and k != kind for v, o, k in typed)
        if is_open or is_covered:
            yield Finding(
                test,
                bug=f"the type check of {quoted(value)} is true for every value",
                trigger=f"{quoted(value)} is a string or missing: it is accepted as a number"
                if is_open
                else f"{quoted(value)} is a {kind}: it is treated like a value of the wrong type",
                remedy="join the tests with `&&`",
                subject=dotted(value),
            )
            return


def _typeof(test: ir.Node) -> tuple[ir.Node, str, str | None] | None:
    match test:
        case ir.Op(operator="==" | "!=", operands=[ir.Op(operator="typeof", operands=[value]), ir.Literal() as kind]):
            return value, test.operator, string_of(kind)
    return None
