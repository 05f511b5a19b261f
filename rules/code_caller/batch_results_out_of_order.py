from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    depends_on_site,
    dotted,
    explicit_params,
    ir,
    resolve,
    rule,
    unawaited,
)

_UNALIGNED = frozenset({"filter", "all", "values", "findAll", "findMany", "whereIn", "in_bulk", "find", "order_by"})


def _batch_functions(repo: Repo, module: ir.Module) -> Iterator[ir.Function]:
    if not module.holds(b"Loader"):
        return
    yield from (each for each in module.find(ir.Function, deep=True) if each.name in ("batch_load", "batch_load_fn"))
    for call in module.find(ir.Call, deep=True):
        given = call.argument(0, "load_fn") if call.name == "DataLoader" else None
        if given and isinstance(function := resolve(repo, given), ir.Function):
            yield function


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=_batch_functions)
def batch_results_out_of_order(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """A data loader returns the rows that a query found, rather than one result for each key in order.

    Why it breaks: the loader pairs results with keys by position. The database returns rows in its own order and
    leaves out those that are missing.

    Fires on: a batch function that returns a query's result as it is.

    Quiet on: a result that is mapped back over the keys.
    """
    params = explicit_params(function)
    for result in (each.value for each in function.find(ir.Return) if each.value and params):
        value = unawaited(definition_of(repo, unawaited(result)))
        while isinstance(value, ir.Call) and dotted(value.callee) in ("list", "Promise.resolve") and value.args:
            value = unawaited(definition_of(repo, value.args[0]))
        if not isinstance(value, ir.Call) or value.name not in _UNALIGNED or dotted(value.receiver) == "Promise":
            continue
        is_query = ".objects" in dotted(value) or ".query" in dotted(value) or value.name.startswith(("find", "where"))
        if is_query and depends_on_site(value, params[0]):
            yield Finding(
                result,
                bug=f"the loader returns rows in the database's order, not one for each of `{params[0].name}`",
                trigger=f"`{params[0].name}` are unsorted, or one has no row: "
                "callers get each other's rows, or the batch fails",
                remedy=f"index the rows by key, and return one entry for each of `{params[0].name}`",
                subject=function.name,
            )
