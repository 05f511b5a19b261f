from collections.abc import Iterator

from bughunt.api import Finding, Language, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule
from bughunt.api.failures import is_logging, is_script, seems_python_2
from bughunt.api.processes import ROW, Encoding, encodings, enqueues, is_json_job, task_decorator, uncarried_in
from bughunt.api.queries import is_in_full_sight

_OUTCOMES = {
    "NaN": ("writes `NaN`, which a strict parser such as `JSON.parse` rejects", "send `None` instead"),
    "Set": ("writes `{}`, and its items are lost", "spread it into an array"),
    "Map": ("writes `{}`, and its entries are lost", "convert it with `Object.fromEntries`"),
}
_CONVERSIONS = {
    "set": "`sorted(…)`",
    "datetime": "`.isoformat()`",
    "NumPy value": "`.tolist()`",
    "byte string": "it as text or Base64",
    "lazy sequence": "`list(…)`",
    "caught exception": "`str(…)`",
    ROW: "its id or fields",
}


def _boundaries(repo: Repo, module: ir.Module) -> Iterator[Encoding]:
    yield from encodings(repo, module)
    for job in enqueues(repo, module):
        values = [*job.args, *job.keywords.values()]
        if any(any(uncarried_in(repo, value)) for value in values) and is_json_job(repo, job):
            yield Encoding(job.call, values, job.model.get("carries", []), f"`{dotted(job.call.callee)}`")
    for function in module.find(ir.Function):
        if (
            (decorator := task_decorator(repo, function))
            and "task" in decorator.text
            and "result" not in decorator.text
        ):
            results = [each.value for each in function.find(ir.Return) if each.value]
            yield Encoding(
                function, results, ["datetime", "Decimal", "UUID", "NaN"], f"the result of `{function.name}`"
            )


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=_boundaries, is_local=True)
def value_json_cannot_carry(encoding: Encoding, repo: Repo) -> Iterator[Finding]:
    """A value that JSON has no form for is dumped, returned or queued.

    Why it breaks: a set, Decimal, datetime, UUID, Path, byte string, lazy sequence, exception, NumPy value, database
    row or BigInt makes the encoder throw. A JavaScript Set or Map silently becomes `{}`, and NaN becomes `null` or
    invalid JSON.

    Fires on: such a value, also inside a record, a helper's result, a loaded row's field or a dumped Pydantic model or
    dataclass, given to an encoder, a JSON request or response, or a job. A helper may give it on a path that is not
    taken, and a task's result may never be stored, so those are low unless the code is in full sight. So is a script,
    and an item that is lost from a log or an error.

    Quiet on: an encoder with a converter (`default=`, `cls=`, a replacer), the kinds that a library converts itself,
    queues that pickle, and Python 2's strings and lists.
    """
    for part, kind in (found for value in encoding.values for found in uncarried_in(repo, value)):
        language = part.module.language
        if kind in encoding.carries or (kind == "BigInt" and repo.mentioning("BigInt.prototype", language)):
            continue
        if encoding.carries and repo.mentioning("pickle", language) and _is_pickled(repo):
            continue
        if kind in ("byte string", "lazy sequence") and seems_python_2(repo, part.module):
            continue
        outcome, remedy = _OUTCOMES.get(
            kind, ("raises a TypeError", f"send {_CONVERSIONS.get(kind, 'it as a string')}")
        )
        if kind == "NaN" and not part.is_python:
            outcome, remedy = "writes `null` in its place", "send a finite number, or an explicit `null`"
        is_declared = part.function is None and part.enclosing(ir.Class) is not None
        is_near = part.module is encoding.node.module and not is_declared
        is_direct = isinstance(encoding.node, ir.Call) and part.scope is encoding.node.scope
        is_minor = (kind in _OUTCOMES and _is_only_shown(encoding.node)) or is_script(part.module)
        yield Finding(
            part if is_near else encoding.node,
            bug=f"{quoted(part)} is a {kind}, which JSON cannot carry",
            trigger=f"{place_of(encoding.node)} runs: encoding it for {encoding.label} {outcome}",
            remedy=remedy,
            subject=f"{kind} {dotted(part)}",
            related=[(encoding.node, "encoded here") if is_near else (part, "made here")],
            severity=None if (is_direct and not is_minor) or is_in_full_sight(repo, encoding.node) else Severity.LOW,
        )


def _is_only_shown(encoder: ir.Node) -> bool:
    """In the text of an error or a log, which merely says less than it should."""
    statement = encoder.statement
    return isinstance(statement, ir.Raise) or (isinstance(statement, ir.Call) and is_logging(statement))


def _is_pickled(repo: Repo) -> bool:
    return any("task_serializer" in repo.text(path).lower() for path in repo.mentioning("pickle", Language.PYTHON))
