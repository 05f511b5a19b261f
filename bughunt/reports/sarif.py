"""SARIF 2.1.0, as GitHub code scanning takes it."""

from __future__ import annotations

import json
import os
from inspect import cleandoc
from itertools import groupby
from urllib.parse import quote

from bughunt import __version__
from bughunt.api.declarations import Rule
from bughunt.core.vocabulary import Severity
from bughunt.engine.results import Location, Reported
from bughunt.reports import sentences
from bughunt.reports.columns import UTF_16_UNITS, columns_in, replaced_span
from bughunt.reports.report import Report

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.CRITICAL: "error", Severity.HIGH: "error", Severity.MEDIUM: "warning", Severity.LOW: "note"}
_LONGEST_DESCRIPTION = 1000
_MOST_RELATED = 100
Json = dict[str, object]


def render(report: Report) -> str:
    outcome = report.outcome
    indexes = {rule.name: index for index, rule in enumerate(report.rules)}
    notifications: list[Json] = [{"level": "error", "message": _message(crash)} for crash in outcome.crashes]
    notifications += [
        {
            "level": "note" if each.kind == sentences.SIBLING else "warning",
            "message": _message(each.text),
            "locations": [_place(each.path, startLine=each.line)],
        }
        for each in sentences.notices(report)
    ]
    delta = [sentences.since_last_run(report.delta)] if report.delta and report.has_previous else []
    notifications += [
        {"level": "note", "message": _message(note)} for note in (*report.notes, *sentences.fixes(report), *delta)
    ]
    succeeded = not (outcome.crashes or outcome.read_nothing)
    run = {
        "tool": {
            "driver": {"name": "bughunt", "version": __version__, "rules": [_rule(each) for each in report.rules]}
        },
        "columnKind": "utf16CodeUnits",
        "invocations": [{"executionSuccessful": succeeded, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, indexes[finding.rule], report) for finding in outcome.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: Rule) -> Json:
    documentation = cleandoc(rule.documentation) or rule.name
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary or rule.name},
        "fullDescription": {"text": " ".join(documentation.split())[:_LONGEST_DESCRIPTION]},
        "help": {"text": documentation},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": [rule.seam]},
    }


def _result(finding: Reported, rule_index: int, report: Report) -> Json:
    related = enumerate(finding.related[:_MOST_RELATED], 1)
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(sentences.told(finding._replace(related=()), suggests=report.suggests)),
        "locations": [_span(finding.location, report)],
        "relatedLocations": [
            {"id": number, "message": _message(note), **_place(place.path, startLine=place.line)}
            for number, (place, note) in related
        ],
        # GitHub's uploader computes `primaryLocationLineHash` itself, and warns of any other value.
        "partialFingerprints": {"bughunt/v1": finding.fingerprint},
        "properties": {"severity": finding.severity.label},
        **({"fixes": [_fix(finding, report)]} if report.edits.get(finding.fingerprint) else {}),
    }


def _fix(finding: Reported, report: Report) -> Json:
    changes = [
        {
            "artifactLocation": {"uri": quote(os.fsencode(path))},
            "replacements": [
                _replacement(*replaced_span(each, UTF_16_UNITS, report.repo.snapshot), each.text) for each in edits
            ],
        }
        for path, edits in groupby(report.edits[finding.fingerprint], key=lambda edit: edit.path)
    ]
    return {"description": _message(finding.remedy), "artifactChanges": changes}


def _replacement(start: tuple[int, int], end: tuple[int, int], text: str) -> Json:
    region = {"startLine": start[0], "startColumn": start[1], "endLine": end[0], "endColumn": end[1]}
    return {"deletedRegion": region, "insertedContent": {"text": text}}


def _message(text: str) -> Json:
    """`[text](target)` would be an embedded link."""
    return {"text": text.replace("](", r"\](")}


def _span(place: Location, report: Report) -> Json:
    start, end = columns_in(UTF_16_UNITS, place, report.repo.snapshot)
    return _place(place.path, startLine=place.line, startColumn=start, endLine=place.end_line, endColumn=end)


def _place(path: str, **region: int) -> Json:
    return {"physicalLocation": {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": region}}
