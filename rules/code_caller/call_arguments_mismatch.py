from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, ir, place_of, rule
from bughunt.api.contracts import failure_of, is_expected, rating_of_failure


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Call, is_local=True)
def call_arguments_mismatch(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A Python function or class of the project is called with arguments that it does not take.

    Why it breaks: nothing checks the call until it runs, and then it raises a TypeError every time. The caller that a
    change of parameters forgets is usually on a path that the tests do not take.

    Fires on: too many arguments, an unknown or repeated keyword, or a required parameter left out, in a call of a
    function, method, constructor or dataclass, or one handed to a thread, pool, `partial` or background task. Changing
    either side is caught. Examples, old migrations and `__main__` blocks are low.
    So is a use that another sure failure always forestalls. One in a handler of every error is medium.

    Quiet on: what a spread may supply; a decorator that may change the parameters; a receiver of uncertain class, or
    with a subclass that takes the arguments; a call whose TypeError is caught by name.
    """
    failure = failure_of(repo, call) if call.is_python else None
    if failure is None or is_expected(call, "TypeError"):
        return
    callee, slots, (fault, name) = failure
    names = [slot.name for slot in slots]
    hint = did_you_mean(name, names) if name and name not in names else ""
    yield Finding(
        next((each for each in call.keywords if each.key == name), call),
        bug=f"`{callee.name}` {fault}",
        trigger=f"{place_of(call)} reaches this call: it raises a TypeError, and `{callee.name}` never runs",
        remedy=f"match the call to `{callee.name}({', '.join(names)})`.{hint}",
        subject=f"{callee.name} {name}",
        related=[(callee, "defined here")],
        severity=rating_of_failure(repo, call),
    )
