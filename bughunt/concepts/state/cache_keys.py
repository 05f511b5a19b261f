"""What a cached value is computed from, and its key leaves out."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.state.caches import Memo, computation_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import inputs_of
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, unawaited

_NAMES_THE_VALUE = frozenset({"hash", "token", "sha", "256", "md", "5", "digest", "checksum", "etag"})
_NOT_AN_INPUT = frozenset(
    {"self", "cls", "db", "conn", "connection", "cursor", "session", "client", "tx", "txn", "transaction", "ctx"}
    | {"context", "logger", "log", "options", "opts", "config", "timeout", "ttl", "force", "callback", "fn", "func"}
    | {"loader", "default", "factory", "value", "data", "request", "req", "args", "kwargs", "signal", "info"}
    | {"destinations", "servers", "hosts", "mirrors"}
)
_CALLER = Pattern(r"(req(uest)?\.user|current_user|g\.user)(\.(id|pk))?")


def omitted_inputs(memo: Memo) -> Iterator[str]:
    """Parameters, and the user behind the request, as they are written."""
    function = memo.node.function
    if memo.key is None or function is None or _refuses_a_hit(memo):
        return
    keyed = inputs_of(memo.key)
    in_key = [each.site for each in keyed if isinstance(each.site, ir.Param) and each.site.scope is function]
    steps = _steps_of(computation_of(memo.value))
    handed = [param for step in steps for param in _params_handed_to(step)]
    keys = [param for param in in_key if "key" in words(param.name) and param not in handed]
    if keys or any(_NAMES_THE_VALUE.issuperset(words(param.name)) for param in in_key):
        return  # The caller vouches that this names the value.
    for param in handed:
        is_input = (_NOT_AN_INPUT | memo.constants).isdisjoint(words(param.name))
        is_omitted = param.scope is function and param not in in_key and is_input
        if is_omitted and _only_feeds(param, steps):
            yield param.name
    key_text = " ".join([memo.key.text, *(each.site.text for each in keyed)])
    if "user" not in key_text.lower() and not memo.key.find(ir.Call):
        given = (each for step in steps if isinstance(step, ir.Call) for each in step.args)
        yield from (dotted(each) for each in given if _CALLER.fullmatch(dotted(each)))


def _refuses_a_hit(memo: Memo) -> bool:
    """A registry, in which a key that is taken is an error."""
    tests = (each for each in memo.node.scope.find(ir.If) if dotted(memo.container) in each.test.text)
    return any(isinstance(last, ir.Raise) for each in tests for last in each.then.statements[-1:])


def _steps_of(computation: ir.Node) -> list[ir.Node]:
    """The computation, and those of the local variables that are made only to be handed to it."""
    variables = (variable_of(each) for each in computation.args) if isinstance(computation, ir.Call) else ()
    values = (each.bindings[0].value for each in variables if each and len(each.bindings) == len(each.uses) == 1)
    return [computation, *(unawaited(value) for value in values if value and value.scope is computation.scope)]


def _params_handed_to(computation: ir.Node) -> Iterator[ir.Param]:
    """Parameters that are plain arguments of a call, of the calls that it is chained to, or of calls in a sum."""
    if isinstance(computation, ir.Op) and computation.operator in ("+", "-", "*", "/"):
        yield from (param for operand in computation.operands for param in _params_handed_to(unawaited(operand)))
    is_computed = isinstance(computation, ir.Call) and computation.name not in ("max", "min")  # Not a running record.
    for name in computation.find(ir.Name) if is_computed else ():
        call, bindings = name.enclosing(ir.Call), reaching(name)
        is_plain = call and call.start == computation.start and name is not call.callee
        if is_plain and not isinstance(name.parent, ir.Member) and len(bindings) == 1:
            yield from (site for site, _, _ in bindings if isinstance(site, ir.Param) and site.name)


def _only_feeds(param: ir.Param, steps: list[ir.Node]) -> bool:
    """Any other use may check the cached value against the parameter, or adapt it."""
    variable = variable_of(param.target)
    others = (use for use in variable.uses if not any(step.contains(use) for step in steps)) if variable else ()
    return variable is not None and all(is_logging(use.statement) for use in others)
