"""Faults of a plan's code that the ordinary rules do not report."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api.queries import HOLE
from bughunt.api.sql import splices, text_origin
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Check, Concern, listed
from bughunt.planning.document import Sentence
from bughunt.planning.snippets import WRAPPER, is_illustration
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.syntax import ir
from bughunt.syntax.shapes import quoted, string_of, symbol_of
from bughunt.syntax.sql.outline import looks_like_sql

F_STRING_SQL = Check("f-string-sql", Axis.CODE, Severity.HIGH, r"f-?string|injection|interpolat|parameteri[sz]")
CONTRACT_KEY = Check("result-breaks-contract", Axis.CODE, Severity.HIGH, r"contract|\bkey\b|shape")
_REQUIRES = Pattern(
    r"\b(?:must|always|every|all|each|shall|should|required?|contract)\b.*\b(?:returns?|results?|responses?)\b"
    r"|\b(?:returns?|results?|responses?)\b.*\b(?:must|always|shall|required?)\b|\bsuccess\w*\b.*\b(?:returns?|keys?)\b"
    r"|\breturns?\b.*\bon success\b|^\W*success:"
)
_FAILURE = Pattern(
    r"[;,.]? (?:and |or |while )?(?:on |an? |every )?(?:errors?|fail\w*)\b(?!`)|^\W*(?:on )?(?:error|fail)"
)
_KEY = Pattern(r"""[{,]\s*["']?(\w+)["']?\s*(?=[:,}])""")
_INNER = Pattern(r"(?<=[^\s])(\s*)(?:\{[^{}]*\}|\[[^\[\]]*\])")
_SUCCESS_KEYS = ("success", "ok", "status")
_IS_NO_STATEMENT = Pattern(r"\A\s*(?:[A-Z][a-z]|SELECT from\b)|\(\.[*+]\??\)", re.NOFLAG)
"""Prose, or a regular expression that reads SQL."""


def f_string_sql(survey: Survey) -> Iterator[Concern]:
    for code in (each for each in survey.code if each.module.is_python):
        spliced = {each.value.parent for each in splices(code.repo, code.module)}
        for template in code.module.find(ir.Template, deep=True):
            text = "".join(part if isinstance(part, str) else HOLE for part in template.parts)
            holes = [part for part in template.parts if not isinstance(part, str)]
            if holes and (template in spliced or (looks_like_sql(text) and not _IS_NO_STATEMENT.search(text))):
                yield _f_string(survey, code, template, holes)


def _f_string(survey: Survey, code: Code, template: ir.Template, holes: list[ir.Node]) -> Concern:
    """Those with no value that a caller chooses are one habit, and one finding for a file of the plan."""
    given = next((each for each in holes if text_origin(code.repo, each, is_data=False)), None)
    shown = quoted(given or holes[0])
    concern = F_STRING_SQL.at(
        survey.quote_code(code, template),
        code.phase.number,
        f"SQL is built with an f-string from {shown}",
        f"{shown} is formatted into the statement's text, so whoever chooses its value can change the statement."
        if given
        else f"{shown} is formatted into the statement's text. No outside value was seen to reach it, but a plan "
        "may hold no f-string SQL: whoever copies the pattern may give it one.",
        "Bind values as parameters. Compose identifiers and clauses with the driver's own SQL builder.",
        symbol_of(template),
    )
    return concern if given else concern.of_fault(concern.evidence.file)


def is_success(record: ir.Record) -> bool | None:
    """None for a record that does not say."""
    for value in filter(None, map(record.get, _SUCCESS_KEYS)):
        if isinstance(value, ir.Literal):
            return value.value is True or string_of(value) in ("ok", "success")
    return False if record.get("error") else None


def broken_contracts(survey: Survey) -> Iterator[Concern]:
    functions = {each.name for code in survey.product for each in code.module.find(ir.Function, deep=True)}
    for source, keys, owners in _contracts(survey, functions):
        for code, function, record in _results(survey):
            held = {field.key for field in record.fields}
            verdict = is_success(record)
            is_bound = function.name in owners if owners else bool(verdict or len(held & set(keys)) * 2 >= len(keys))
            lacking = [key for key in keys if key not in held]
            is_loose = function.name == WRAPPER  # A bare `return` may be any function's.
            if (
                is_bound
                and (verdict or not is_loose)
                and verdict is not False
                and lacking
                and (verdict or held & set(keys))
            ):
                is_alike = verdict and len(held & set(keys)) * 2 >= len(keys) and set(keys) & set(_SUCCESS_KEYS)
                is_telling = survey.is_small_project or held & (set(keys) - set(_SUCCESS_KEYS))
                is_proven = (is_alike and is_telling) or (owners and held & set(keys))
                owner = "this step" if is_loose else f"`{function.name}`"
                yield CONTRACT_KEY.at(
                    survey.quote_code(code, record),
                    code.phase.number,
                    f"The success result of {owner} lacks {listed(lacking)}",
                    f"The contract at {source} requires {listed(keys, 6)}, so a caller that "
                    f"reads `{lacking[0]}` fails.",
                    f"Return {listed(lacking)} too, or change the contract.",
                    function.name,
                ).doubted("the contract may be another function's", unless=is_proven)


def _results(survey: Survey) -> Iterator[tuple[Code, ir.Function, ir.Record]]:
    for code in survey.product:
        for each in code.module.find(ir.Return, deep=True):
            if isinstance(each.value, ir.Record) and each.value.is_complete and each.function and each.function.name:
                yield code, each.function, each.value


def _contracts(survey: Survey, functions: set[str]) -> Iterator[tuple[str, list[str], set[str]]]:
    """Where each is stated, the keys of a success, and the functions that it binds if it names any."""
    for _, sentence in survey.plan.sentences():
        is_headed = "contract" in f"{sentence.headings[-1:]} {sentence.lead}".lower()
        if _REQUIRES.search(sentence.text) or (is_headed and re.search("return|success", sentence.text, re.IGNORECASE)):
            owners = {
                name for span in sentence.spans if (name := span.partition("(")[0].rpartition(".")[2]) in functions
            }
            if keys := [key for key in _keys_in(sentence) if key not in owners]:
                yield f"{sentence.file}:{sentence.line}", keys, owners
    for block in (block for phase in survey.plan.parts for block in phase.blocks if not is_illustration(block)):
        is_stated = "contract" in f"{block.headings[-1:]} {block.lead}".lower() or _REQUIRES.search(block.lead)
        if is_stated and block.text.lstrip().startswith("{") and not _FAILURE.match(block.lead):
            keys = _keys_of(block.text)
            if set(keys) & set(_SUCCESS_KEYS) and not re.search(r"false", block.text.partition("}")[0], re.IGNORECASE):
                yield f"{block.file}:{block.line}", keys, functions & set(re.findall(r"`(\w+)", block.lead))


def _keys_in(sentence: Sentence) -> list[str]:
    spans = sentence._replace(text=_FAILURE.regex.split(sentence.text)[0]).spans
    if shape := next((span for span in spans if span.startswith("{")), None):
        return _keys_of(shape)
    is_about_keys = re.search(r"\b(keys?|fields?|includes?|contains?|carr(y|ies)|ha(s|ve))\b", sentence.text)
    return (
        [span.strip("\"'") for span in spans if re.fullmatch(r"[\"']?[a-z_]\w*[\"']?", span)] if is_about_keys else []
    )


def _keys_of(shape: str) -> list[str]:
    """Those of the outermost record."""
    shape, count = shape.strip()[:4000], 1
    shape = shape[: shape.find("}\n{") + 1] or shape
    while count:
        shape, count = _INNER.regex.subn(r"\g<1>0", shape)
    return _KEY.regex.findall(shape)
