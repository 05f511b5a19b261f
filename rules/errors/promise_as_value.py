from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, next_call, place_of, quoted, reaching, rule
from bughunt.api.asynchrony import (
    PROMISE_METHODS,
    Use,
    async_callee,
    has_only_plain_namesakes,
    is_known_pending,
    misused_promises,
)
from bughunt.api.failures import is_script
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import is_check


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=misused_promises)
def promise_as_value(use: Use, repo: Repo) -> Iterator[Finding]:
    """A promise or coroutine is tested or worked on as if it were its result.

    Why it breaks: the object is always truthy and has none of the result's fields, so a check always goes the same
    way and text reads `[object Promise]`.

    Fires on: an unawaited async call, or a variable that holds one, used as a condition, compared with a literal,
    indexed, unpacked, put into text, stored in a column, placed in a response, a template's context or the object that
    an async function returns, or handed to a helper that needs the plain value. In a grown project it is low unless a
    declaration or a model says that the call is async, and when a method is called on a JavaScript library's result,
    which may be a stream or a builder; for a JavaScript function that only ever gives `true`, or is returned with an
    empty default; and in a script.

    Quiet on: a promise that is only awaited later, returned, collected or chained; a variable that caches a promise and
    is tested for being set; a query builder; a field of a GraphQL result; the methods that jQuery and Bluebird add; a
    plain function of the project that other code awaits needlessly.
    """
    call, node = use.source, use.node
    is_compared = isinstance(node.parent, ir.Op) and node.parent.operator in ("==", "!=")
    if use.kind == "condition" and not is_compared and is_check(repo, call):
        return  # The auth seam reports it, as critical.
    if not call.is_python and not is_known_pending(repo, call) and has_only_plain_namesakes(repo, call):
        return
    callee, kind = f"`{dotted(call.callee)}`", "coroutine" if call.is_python else "promise"
    if use.kind == "condition":
        trigger = f"{callee} would give a falsy result: {place_of(call)} goes on as if it were truthy"
    else:
        trigger = f"any run of {place_of(call)} that reaches {quoted(node.parent or node)}: it gets the {kind} itself"
    function = async_callee(repo, call)
    may_be_an_object = next_call(node) is not None and function is None and not call.is_python
    is_declared = call.name not in PROMISE_METHODS and is_known_pending(repo, call) and not may_be_an_object
    is_harmful = is_declared and (call.is_python or function is None or not _only_gives_true(function))
    is_harmful = is_harmful and not is_script(call.module) and not _is_returned_with_a_default(node)
    can_await = call.function is None or call.function.is_async
    yield Finding(
        call,
        bug=f"the {kind} from {callee} is used as a {use.kind} without await",
        trigger=trigger,
        remedy=f"await {callee}" + ("" if can_await else f" and make {place_of(call)} async"),
        subject=call.name,
        related=[(node, "used here")] if isinstance(node, ir.Name) else [],
        severity=None if is_harmful or is_in_full_sight(repo, call) else Severity.LOW,
    )


def _is_returned_with_a_default(promise: ir.Node) -> bool:
    """`return load() || {}` still gives its caller the result."""
    choice = promise.parent
    if promise.is_python or not isinstance(choice, ir.Op) or choice.operator != "or":
        return False
    default = choice.operands[-1]
    is_empty = isinstance(default, ir.Record | ir.List) or (isinstance(default, ir.Literal) and not default.value)
    return is_empty and isinstance(choice.parent, ir.Return)


def _only_gives_true(function: ir.Function) -> bool:
    """Its promise is as truthy as its result."""
    results = [each.value for each in function.find(ir.Return)]
    values = [
        v for each in results for v in ([b.value for b in reaching(each)] if isinstance(each, ir.Name) else [each])
    ]
    is_falling_off = not any(isinstance(last, ir.Return) for last in function.body.statements[-1:])
    return bool(values) and not is_falling_off and all(isinstance(v, ir.Literal) and v.value is True for v in values)
