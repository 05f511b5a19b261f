from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.processes import json_type_of

_VERDICTS = ("ok", "success", "status")
_SUCCESSES = (True, "ok", "success", "done")


def _families(repo: Repo, module: ir.Module) -> Iterator[list[ir.Function]]:
    by_owner: dict[ir.Class | None, list[ir.Function]] = {}
    for function in module.find(ir.Function):
        if function.name and not function.name.startswith("_"):
            by_owner.setdefault(function.owner, []).append(function)
    yield from (family for family in by_owner.values() if len(family) >= 3)


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=_families)
def result_key_missing(family: list[ir.Function], repo: Repo) -> Iterator[Finding]:
    """One method's success result lacks a key that all its siblings' results carry.

    Why it breaks: a caller that treats the methods alike reads the key from each, and fails or misreads this one.

    Fires on: methods of one class, or functions of one file, that return records marked `ok`, `success` or `status`,
    where at least two others all have a flag, or three others all have any key, that one lacks.

    Quiet on: failure results, records with spread keys, and a declared return type that a checker holds them to.
    """
    results = {each: found for each in family if (found := _successes(each))}
    for function, records in results.items() if len(results) >= 3 else ():
        others = [record for sibling, found in results.items() if sibling is not function for record in found]
        shared = [field.key for field in others[0].fields if field.key and all(each.get(field.key) for each in others)]
        for key in shared if function.is_python or function.returns is None else ():
            is_flag = all(json_type_of(repo, each.get(key) or each) == "boolean" for each in others[:1])
            lacking = [record for record in records if record.get(key) is None]
            if key in (*_VERDICTS, "data", "message", "msg") or not lacking or len(results) < (3 if is_flag else 4):
                continue
            sibling = next(each for each in results if each is not function)
            yield Finding(
                lacking[0],
                bug=f"`{function.name}` returns a success without `{key}`, "
                f"which its {len(results) - 1} siblings all have",
                trigger=f"read `{key}` from the result of `{function.name}`, as for `{sibling.name}`: it is not there",
                remedy=f"add `{key}` to this result",
                subject=key,
                related=[(others[0], f"has `{key}`")],
            )


def _successes(function: ir.Function) -> list[ir.Record]:
    records = [each.value for each in function.find(ir.Return) if isinstance(each.value, ir.Record)]
    return [each for each in records if each.is_complete and any(_is_success(each.get(key)) for key in _VERDICTS)]


def _is_success(verdict: ir.Node | None) -> bool:
    return isinstance(verdict, ir.Literal) and verdict.value in _SUCCESSES
