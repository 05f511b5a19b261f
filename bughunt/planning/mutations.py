"""For each function of a plan that writes to the database: how it commits and fails, and what tests cover it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api.transactions import Write, autocommits, controls_in, transaction_at, writes
from bughunt.core.pattern import Pattern
from bughunt.planning.cases import Case, cases_in, described_tests
from bughunt.planning.checks.code import is_success
from bughunt.planning.concern import Evidence, shortened
from bughunt.planning.snippets import WRAPPER
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_EDGE_CASES = {
    "empty filter": Pattern(
        r"(empty|no|without|missing)[ _-](filter|where|condition|ids)|(filters?|where|ids)\s*[=:]\s*(\{\}|\[\])"
    ),
    "empty data": Pattern(
        r"(empty|no|without)[ _-](data|payload|input|values|body|list|items|update)|(data|values"
        r"|items)\s*[=:]\s*(\{\}|\[\])"
    ),
    "no row returned": Pattern(
        r"no[ _-](rows?|match)|not[ _-]?found|non-?existent|fetchone\.return_value = None|rowcount\W+0|rows: \[\]"
    ),
    "dropped connection": Pattern(
        r"OperationalError|InterfaceError|\bECONN|disconnect|connection[ _-]?(error|lost|drop|closed|reset)"
        r"|(dropped|lost)[ _-]connection"
    ),
    "constraint violation": Pattern(r"Integrity|violat|constraint|duplicate|P2002|23505"),
    "retry": Pattern(r"retry|retrie|idempoten|twice"),
}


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
    cases = [*(case for code in survey.tests for case in cases_in(code)), *described_tests(survey)]
    for code in (each for each in survey.product if not each.steps):
        grouped: dict[ir.Function, list[Write]] = {}
        for write in writes(code.repo, code.module):
            holders = [each for each in write.node.ancestors() if isinstance(each, ir.Function)]
            if holders and _reaches_the_database(code, write):
                grouped.setdefault(next((each for each in holders if each.name), holders[-1]), []).append(write)
        for function, own in grouped.items():
            name = function.name if function.name not in ("", WRAPPER) else "(unnamed)"
            returned = [each.value for each in function.find(ir.Return) if each.value]
            yield Mutation(
                name,
                survey.quote_code(code, function),
                list(dict.fromkeys(f"{write.kind} {write.label}" for write in own)),
                *_paths(code, function, own),
                results=list(dict.fromkeys(map(_shape, returned))),
                errors=list(dict.fromkeys(text for each in failures_in(function) for text in _messages(each))),
                edge_cases=_coverage([case for case in cases if re.search(rf"(?<![a-z]){re.escape(name)}", case.text)]),
            )


def _reaches_the_database(code: Code, write: Write) -> bool:
    """A library's own object is saved too: `Canvas(path).save()`."""
    maker = dotted(write.made.callee).partition(".")[0] if write.made and not write.query else ""
    sources = (each.source for each in code.module.find(ir.Import, deep=True) if each.local == maker)
    return all(source[0] in ".@" or imported_path(code.repo, code.module, source) for source in sources)


def _paths(code: Code, function: ir.Function, own: list[Write]) -> tuple[str, str, str]:
    regions = [transaction_at(code.repo, write.node) for write in own]
    is_managed = all(region and region.form not in ("implicit", "statements") for region in regions)
    if all(regions):
        success = "commits when the transaction's block ends" if is_managed else "commits explicitly"
    elif any(regions):
        success = "some writes are outside the transaction"
    elif all(write.query and autocommits(code.repo, write.query) for write in own):
        success = "each write commits on its own"
    else:
        success = "no commit shown"
    tries = [each for each in function.find(ir.Try, deep=True) if any(each.body.contains(write.node) for write in own)]
    handlers = [handler for each in tries for handler in each.handlers]
    reactions = [
        f"catches {', '.join(each.text for each in handler.types) or 'everything'} and "
        + ("raises" if handler.find(ir.Raise) else "returns" if handler.find(ir.Return) else "carries on")
        for handler in handlers
    ]
    undoes = controls_in(code.repo, function, "rollback")
    rollback = "automatic" if is_managed else "explicit" if undoes else "none shown"
    return success, "; ".join(reactions) or "the error reaches the caller", rollback


def _shape(value: ir.Node) -> str:
    if not isinstance(value, ir.Record):
        return shortened(value.text, 60)
    fields = (
        f"{each.key}: {each.value.text}"
        if isinstance(each.value, ir.Literal) and each.key in ("success", "ok", "status")
        else each.key or "…"
        for each in value.fields
    )
    return f"{{{', '.join(fields)}}}"


def _messages(failure: ir.Node) -> list[str]:
    strings = [*failure.find(ir.Template), *(each for each in failure.find(ir.Literal) if isinstance(each.value, str))]
    return [shortened(each.text, 80) for each in strings if each.text.strip("\"'") != "error"]


def _coverage(cases: list[Case]) -> dict[str, str | None]:
    return {
        edge: next((case.name for case in cases if sign.search(case.text)), None) for edge, sign in _EDGE_CASES.items()
    }
