from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.asynchrony import runs_in_browser
from bughunt.api.failures import is_script, occasion_of, result_gaps


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=ir.Function)
def missing_return(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """A function forgets to return the result that its caller needs.

    Why it breaks: the caller gets `None` or `undefined`. It crashes far from the cause, takes every answer for no, or
    stores an empty value.

    Fires on: a value that ends a branch as a bare statement; and a function with no `return` that is a property, a
    callback of `filter` or its like, a Django view's, form's or serializer's hook, or whose result a caller tests or
    reads. It is low in a script or a browser.

    Quiet on: a body that is a placeholder, or always throws; a method that another class defines too; a string that
    serves as a comment; a bare expression in a `try`, which is there to see whether it fails; a check
    that raises by itself, whose caller would only raise again.
    """
    for node, silent, effect in result_gaps(repo, function):
        is_dropped = bool(silent.find(ir.Return))
        subject = place_of(silent) if silent.name else f"a callback in {place_of(silent)}"
        yield Finding(
            node,
            bug=f"{subject} " + ("works out a value and drops it" if is_dropped else "returns nothing"),
            trigger=f"{occasion_of(node)} in {place_of(node)}: {effect}".replace("any call in", "any call of"),
            remedy="return or assign the value" if is_dropped else f"return the result from {subject}",
            subject=silent.name,
            related=[] if silent is function else [(silent.body.statements[-1], "ends with no value")],
            severity=Severity.LOW if is_script(node.module) or runs_in_browser(repo, node.module) else None,
        )
