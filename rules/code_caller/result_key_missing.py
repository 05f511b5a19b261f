from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, call_options, constant_of, ir, options_of, rule, words
from bughunt.api.processes import json_type_of
from bughunt.api.routes import route_of

_VERDICTS = ("ok", "success", "status")
_SUCCESSES = (True, "ok", "success", "done")


def _families(repo: Repo, module: ir.Module) -> Iterator[list[ir.Function]]:
    by_owner: dict[ir.Class | None, list[ir.Function]] = {}
    for function in module.find(ir.Function):
        if function.name and not function.name.startswith("_"):
            by_owner.setdefault(function.owner, []).append(function)
    yield from (family for family in by_owner.values() if len(family) >= 3)


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=_families, is_unproven=True)
def result_key_missing(family: list[ir.Function], repo: Repo) -> Iterator[Finding]:
    """One method's success result lacks a key that all its siblings' results carry.

    Why it breaks: a caller that treats the methods alike reads the key from each, and fails or misreads this one.

    Fires on: methods of one class, or functions of one file with results marked `ok`, `success` or `status`, where at
    least two others all have a flag, or three others all have any key, that one lacks.

    Quiet on: failure results, records with spread keys, and a declared return type that a checker holds them to.
    """
    results = {each: found for each in family if (found := _successes(each, repo))}
    for function, own in results.items() if len(results) >= 3 else ():
        own_keys = {key for keys in own.values() for key in keys}
        siblings = [
            each
            for each, found in results.items()
            if each is not function and any(own_keys & {*k} for k in found.values())
        ]
        others = [pair for sibling in siblings for pair in results[sibling].items()]
        shared = [key for key in others[0][1] if all(key in keys for _, keys in others)] if siblings[1:] else []
        for key in shared if function.is_python or function.returns is None else ():
            is_flag = words(key)[:1] == ("already",) or any(
                json_type_of(repo, keys[key]) == "boolean" for _, keys in others
            )
            lacking = [node for node, keys in own.items() if key not in keys and not keys.keys().isdisjoint(shared)]
            is_habit = is_flag or (len(siblings) >= 3 and not {*shared}.isdisjoint(_VERDICTS))
            if key in (*_VERDICTS, "data", "message", "msg") or not lacking or not is_habit:
                continue
            yield Finding(
                lacking[0],
                bug=f"`{function.name}` returns a success without `{key}`, which its {len(siblings)} siblings all have",
                trigger=f"read `{key}` from the result of `{function.name}`, as for `{siblings[0].name}`: it is "
                "not there",
                remedy=f"add `{key}` to this result",
                subject=key,
                related=[(others[0][0], f"has `{key}`")],
            )


def _successes(function: ir.Function, repo: Repo) -> dict[ir.Node, dict[str, ir.Node]]:
    """A method's record needs no verdict to count, so long as it holds no error."""
    is_method = function.owner is not None and route_of(repo, function) is None  # A view's record feeds a template.
    found: dict[ir.Node, dict[str, ir.Node]] = {}
    for value in (each.value for each in function.find(ir.Return)):
        is_built = (
            isinstance(value, ir.Call) and not value.args and (value.name == "dict" or value.name.endswith("Result"))
        )
        if value and (is_built or isinstance(value, ir.Record)):
            keys, is_complete = call_options(repo, value) if isinstance(value, ir.Call) else options_of(repo, value)
            verdicts = [constant_of(repo, keys[key]) for key in _VERDICTS if key in keys]
            is_success = verdicts[0] in _SUCCESSES if verdicts else is_method and "error" not in keys
            if is_complete and is_success:
                found[value] = keys
    return found
