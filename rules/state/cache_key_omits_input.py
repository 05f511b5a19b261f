from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    dotted,
    inputs_of,
    ir,
    place_of,
    quoted,
    reaching,
    rule,
    unawaited,
    variable_of,
    words,
)
from bughunt.api.failures import is_logging
from bughunt.api.queries import takes_any_input
from bughunt.api.state import Memo, computation_of, memos

_NAMES_THE_VALUE = frozenset({"hash", "token", "sha", "256", "md", "5", "digest", "checksum", "etag"})
_VARIES_THE_VALUE = frozenset(
    {"locale", "lang", "language", "currency", "timezone", "page", "limit", "offset", "tenant", "role", "format"}
)
_NOT_AN_INPUT = frozenset(
    {"self", "cls", "db", "conn", "connection", "cursor", "session", "client", "tx", "txn", "transaction", "ctx"}
    | {"context", "logger", "log", "options", "opts", "config", "timeout", "ttl", "force", "callback", "fn", "func"}
    | {"loader", "default", "factory", "value", "data", "request", "req", "args", "kwargs", "signal", "info"}
    | {"destinations", "servers", "hosts", "mirrors"}
)


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=memos)
def cache_key_omits_input(memo: Memo, repo: Repo) -> Iterator[Finding]:
    """A cached value depends on a parameter that its key leaves out.

    Why it breaks: the first caller's value is served to callers with another value of that parameter.

    Fires on: a function that builds its own key, and computes the cached value from a parameter that the key ignores.
    It is high for a locale, a page, a tenant or the like, and in a brief function that stands alone. Any other
    parameter may be only a means to the value, and is low.

    Quiet on: connections, options and other means to the value; a key that the caller supplies; parameters that the
    key is derived from, or that the function also uses on a hit.
    """
    function = memo.node.function
    if memo.key is None or function is None or not memo.is_named_a_cache:
        return
    in_key = [b.site for b in inputs_of(memo.key) if isinstance(b.site, ir.Param) and b.site.scope is function]
    steps = _steps_of(computation_of(memo.value))
    handed = [param for step in steps for param in _params_handed_to(step)]
    keys = [param for param in in_key if "key" in words(param.name) and param not in handed]
    if keys or any(_NAMES_THE_VALUE.issuperset(words(param.name)) for param in in_key):
        return  # The caller vouches that this names the value.
    for param in handed:
        is_omitted = param.scope is function and param not in in_key and _NOT_AN_INPUT.isdisjoint(words(param.name))
        if is_omitted and _only_feeds(param, steps):
            is_proved = not _VARIES_THE_VALUE.isdisjoint(words(param.name)[-1:]) or takes_any_input(repo, function)
            yield Finding(
                memo.node,
                bug=f"the value cached in {quoted(memo.container)} depends on `{param.name}`, which its key leaves out",
                trigger=f"call {place_of(function)} twice, changing only `{param.name}`: "
                "the second call gets the first one's result",
                remedy=f"add `{param.name}` to the key",
                subject=dotted(memo.container),
                related=[(definition_of(repo, memo.key), "the key")],
                severity=None if is_proved else Severity.LOW,
            )
            return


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
