"""For each function of a plan that writes to the database: how it commits and fails, and what tests cover it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api.routes import route_of
from bughunt.api.transactions import Transaction, Write, autocommits, controls_in, transaction_at, writes
from bughunt.planning.checks.code import is_success
from bughunt.planning.concern import Evidence, shortened
from bughunt.planning.edge_cases import EdgeCases
from bughunt.planning.snippets import WRAPPER
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, next_call, string_of, unawaited

_REPLIES = ("json", "jsonify", "send", "JSONResponse", "JsonResponse")
_MESSAGE_KEYS = ("error", "error_message", "message", "detail", "reason")


class Mutation(NamedTuple):
    """`edge_cases` maps each case to the test that covers it, or to None."""

    name: str
    evidence: Evidence
    writes: list[str]
    success_path: str
    error_path: str
    rollback: str
    results: list[str]
    errors: list[str]
    edge_cases: dict[str, str | None]


def failures_in(function: ir.Function) -> list[ir.Node]:
    """Where it raises, or returns a result that says that it failed."""
    returned = [
        each
        for each in function.find(ir.Return)
        if isinstance(each.value, ir.Record) and is_success(each.value) is False
    ]
    return sorted([*function.find(ir.Raise), *returned], key=lambda node: node.start)


def mutations(survey: Survey) -> Iterator[Mutation]:
    edge_cases, writers = EdgeCases(survey), list(_writers(survey))
    owners = Counter(name for name, _ in {(function.name, _owner(function)) for _, function, _ in writers})
    for code, function, own in writers:
        name, owner = function.name, _owner(function) if owners[function.name] > 1 else ""
        route = None if name else route_of(code.repo, function)
        label = route.label.strip("`") if route else f"{owner}.{name}".lstrip(".")
        results = list(_results(code, function))
        failures: list[ir.Node] = [each for each in results if is_success(ir.Record(_fields(each))) is False]
        failures += [each for each in function.find(ir.Raise, deep=True) if each.value]
        yield Mutation(
            label if label not in ("", WRAPPER) else "(unnamed)",
            survey.quote_code(code, function),
            list(dict.fromkeys(f"{write.kind} {write.label}" for write in own)),
            *_paths(code, function, own),
            results=list(dict.fromkeys(map(_shape, results))),
            errors=list(dict.fromkeys(filter(None, map(_message, sorted(failures, key=lambda each: each.start))))),
            edge_cases=edge_cases.of(name or "".join(re.findall(r"/([a-z]\w*)", label)[-1:]), owner),
        )


def _writers(survey: Survey) -> Iterator[tuple[Code, ir.Function, list[Write]]]:
    for code in (each for each in survey.product if not each.steps):
        grouped: dict[ir.Function, list[Write]] = {}
        for write in writes(code.repo, code.module):
            holders = [each for each in write.node.ancestors() if isinstance(each, ir.Function)]
            if holders and _reaches_the_database(code, write):
                is_own = (each for each in holders if each.name or route_of(code.repo, each))
                grouped.setdefault(next(is_own, holders[-1]), []).append(write)
        yield from ((code, function, own) for function, own in grouped.items())


def _owner(function: ir.Function) -> str:
    return function.owner.name if function.owner else ""


def _reaches_the_database(code: Code, write: Write) -> bool:
    """A library's own object is saved too: `Canvas(path).save()`."""
    maker = dotted(write.made.callee).partition(".")[0] if write.made and not write.query else ""
    sources = (each.source for each in code.module.find(ir.Import, deep=True) if each.local == maker)
    return all(source[0] in ".@" or imported_path(code.repo, code.module, source) for source in sources)


def _paths(code: Code, function: ir.Function, own: list[Write]) -> tuple[str, str, str]:
    regions = [transaction_at(code.repo, write.node) for write in own]
    is_batch = all(map(_is_batched, own))
    is_managed = is_batch or all(region and region.form not in ("implicit", "statements") for region in regions)
    if is_batch:
        success = "commits as one batch"
    elif all(regions):
        success = "commits when the transaction's block ends" if is_managed else "commits explicitly"
    elif any(regions):
        success = "some writes are outside the transaction"
    elif all(write.query and autocommits(code.repo, write.query) for write in own):
        success = "each write commits on its own"
    else:
        success = "no commit shown"
    tries = [each for each in function.find(ir.Try, deep=True) if any(each.body.contains(write.node) for write in own)]
    reactions = [
        f"catches {', '.join(each.text for each in handler.types) or 'everything'} and "
        + ("raises" if handler.find(ir.Raise) else "returns" if handler.find(ir.Return) else "carries on")
        for each in tries
        for handler in each.handlers
    ]
    for chained in filter(None, (next_call(write.node) for write in own)):
        if chained.name == "catch":
            reactions.append(
                f"catches everything and {'raises' if chained.find(ir.Raise, deep=True) else 'carries on'}"
            )
    rollback = _managed_rollback(tries, regions) if is_managed else _own_rollback(code, function, tries)
    return success, "; ".join(dict.fromkeys(reactions)) or "the error reaches the caller", rollback


def _is_batched(write: Write) -> bool:
    """Prisma runs a list of queries in one transaction."""
    batch = write.node.parent
    return isinstance(batch, ir.List) and isinstance(batch.parent, ir.Call) and batch.parent.name == "$transaction"


def _managed_rollback(tries: list[ir.Try], regions: list[Transaction | None]) -> str:
    inner = (each for each in tries if any(region and region.body.contains(each) for region in regions))
    is_hidden = any(not handler.find(ir.Raise) for each in inner for handler in each.handlers)
    return "not for an error that is caught inside the transaction" if is_hidden else "automatic"


def _own_rollback(code: Code, function: ir.Function, tries: list[ir.Try]) -> str:
    undoes = [
        call
        for scope in (function, *function.find(ir.Function, deep=True))
        for call in controls_in(code.repo, scope, "rollback")
    ]
    after_errors = [place for each in tries for place in (*each.handlers, each.final) if place]
    if any(place.contains(call) for place in after_errors for call in undoes):
        return "explicit"
    return "explicit, but not after an error" if undoes else "none shown"


def _results(code: Code, function: ir.Function) -> Iterator[ir.Node]:
    """What it returns or replies with, itself or through the callback of a transaction."""
    replies = [call for call in function.find(ir.Call) if call.name in _REPLIES and _record_of(code, call.argument(0))]
    returned = [unawaited(each.value) for each in function.find(ir.Return) if each.value]
    for value in sorted({*replies, *returned}, key=lambda each: each.start):
        is_wrapped = isinstance(value, ir.Call) and "transaction" in value.name.lower()
        if callbacks := [each for each in value.children() if is_wrapped and isinstance(each, ir.Function)]:
            yield from _results(code, callbacks[0])
        elif isinstance(value, ir.Call) and value in replies:
            yield _record_of(code, value.argument(0)) or value
        else:
            yield _record_of(code, value) or value


def _record_of(code: Code, value: ir.Node | None) -> ir.Record | None:
    found = definition_of(code.repo, value) if isinstance(value, ir.Name) else value
    return found if isinstance(found, ir.Record) else None


def _fields(value: ir.Node) -> list[ir.Field]:
    """Those of a record, or of a call such as `Result(success=True)`."""
    if isinstance(value, ir.Call) and not value.args and (value.name[:1].isupper() or value.name == "dict"):
        return list(value.keywords)
    return value.fields if isinstance(value, ir.Record) else []


def _shape(value: ir.Node) -> str:
    if not _fields(value):
        return shortened(value.text, 60)
    fields = (
        f"{each.key}: {each.value.text}"
        if isinstance(each.value, ir.Literal) and each.key in ("success", "ok", "status")
        else each.key or "…"
        for each in _fields(value)
    )
    return f"{value.name}({', '.join(fields)})" if isinstance(value, ir.Call) else f"{{{', '.join(fields)}}}"


def _message(failure: ir.Node) -> str:
    """Its text, or else the expression that gives it. An error that is raised again has none of its own."""
    fields = (each.value for each in failure.find(ir.Field) if each.key in _MESSAGE_KEYS)
    said = next((each for each in fields if not isinstance(each, ir.Record)), None)
    if said is None and isinstance(failure, ir.Raise) and failure.value:
        parts = failure.value.args if isinstance(failure.value, ir.Call) else []
        texts = (each for each in parts if string_of(each) or isinstance(each, ir.Template | ir.Op))
        is_new = isinstance(failure.value, ir.Call) or failure.value.text[:1].isupper()
        said = next(texts, failure.value if is_new else None)
    return shortened(said.text, 80) if said else ""
