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
    variable_of,
    words,
)
from bughunt.api.failures import is_logging
from bughunt.api.state import Memo, computation_of, memos

_NAMES_THE_VALUE = frozenset({"hash", "token"})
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

    Quiet on: connections, options and other means to the value; a key that the caller supplies; parameters that the
    key is derived from, or that the function also uses on a hit.
    """
    function = memo.node.function
    if memo.key is None or function is None or not memo.is_named_a_cache:
        return
    in_key = [b.site for b in inputs_of(memo.key) if isinstance(b.site, ir.Param) and b.site.scope is function]
    if any(_NAMES_THE_VALUE.issuperset(words(param.name)) or "key" in words(param.name) for param in in_key):
        return  # The caller vouches that this names the value.
    for param in _params_handed_to(computation_of(memo.value)):
        is_omitted = param.scope is function and param not in in_key and _NOT_AN_INPUT.isdisjoint(words(param.name))
        if is_omitted and _only_feeds(param, computation_of(memo.value)):
            yield Finding(
                memo.node,
                bug=f"the value cached in {quoted(memo.container)} depends on `{param.name}`, which its key leaves out",
                trigger=f"call {place_of(function)} twice, changing only `{param.name}`: "
                "the second call gets the first one's result",
                remedy=f"add `{param.name}` to the key",
                subject=dotted(memo.container),
                related=[(definition_of(repo, memo.key), "the key")],
            )
            return


def _params_handed_to(computation: ir.Node) -> Iterator[ir.Param]:
    """Parameters that are plain arguments of a call, or of the calls that it is chained to."""
    is_computed = isinstance(computation, ir.Call) and computation.name not in ("max", "min")  # Not a running record.
    for name in computation.find(ir.Name) if is_computed else ():
        call, bindings = name.enclosing(ir.Call), reaching(name)
        is_plain = call and call.start == computation.start and not isinstance(name.parent, ir.Member)
        if is_plain and len(bindings) == 1 and isinstance(bindings[0].site, ir.Param) and bindings[0].site.name:
            yield bindings[0].site


def _only_feeds(param: ir.Param, computation: ir.Node) -> bool:
    """Any other use may check the cached value against the parameter, or adapt it."""
    variable = variable_of(param.target)
    return variable is not None and all(computation.contains(use) or is_logging(use.statement) for use in variable.uses)
