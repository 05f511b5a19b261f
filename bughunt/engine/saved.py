"""The two JSON files that one run leaves for a later one: the baseline, and a saved report."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bughunt.core.cache import digest
from bughunt.core.errors import CouldNotCheck
from bughunt.core.vocabulary import Severity
from bughunt.engine.results import Reported

BASELINE_VERSION = 1
REPORT_VERSION = 1


class Accepted(NamedTuple):
    """A finding in the baseline. Its subject is a digest, so the file quotes no code."""

    path: str
    symbol: str
    rule: str
    severity: Severity
    subject: str
    shape: str


def as_accepted(finding: Reported) -> Accepted:
    return Accepted(
        finding.path, finding.symbol, finding.rule, finding.severity, digest(finding.subject), finding.shape
    )


def baseline_text(findings: Iterable[Reported]) -> str:
    """One finding a line, sorted, and with no line numbers, so that the file merges and reviews well."""
    entries = sorted(map(as_accepted, findings))
    lines = [f"\n    {json.dumps(each._asdict() | {'severity': each.severity.label})}" for each in entries]
    return f'{{\n  "version": {BASELINE_VERSION},\n  "accepted": [{",".join(lines)}\n  ]\n}}\n'


def read_baseline(name: str, text: str) -> list[Accepted]:
    remedy = "Write it again with `bughunt baseline`."
    entries = _entries(name, text, BASELINE_VERSION, "accepted", Accepted._fields, remedy)
    if odd := [each["severity"] for each in entries if each["severity"].upper() not in Severity.__members__]:
        raise CouldNotCheck(f"{name} has the unknown severity `{odd[0]}`. {remedy}")
    return [Accepted(**each)._replace(severity=Severity[each["severity"].upper()]) for each in entries]


def read_report(name: str, text: str) -> dict[str, str]:
    """The path of each finding, by its fingerprint."""
    remedy = "--previous takes the output of `--format json`."
    entries = _entries(name, text, REPORT_VERSION, "findings", ("fingerprint", "path"), remedy)
    return {each["fingerprint"]: each["path"] for each in entries}


def _entries(name: str, text: str, version: int, key: str, fields: Sequence[str], remedy: str) -> list[dict[str, Any]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CouldNotCheck(f"{name} is not valid JSON: {error}. {remedy}") from None
    document = document if isinstance(document, dict) else {}
    written_in, entries = document.get("version"), document.get(key)
    if isinstance(written_in, int) and written_in > version:
        raise CouldNotCheck(f"{name} has version {written_in}, and this bughunt reads {version}. Upgrade bughunt.")
    if written_in != version or not isinstance(entries, list):
        raise CouldNotCheck(f'{name} lacks `"version": {version}` or the list `"{key}"`. {remedy}')
    for number, entry in enumerate(entries, 1):
        for field in fields:
            if not isinstance(entry, dict) or not isinstance(entry.get(field), str):
                raise CouldNotCheck(f"entry {number} of {name} has no text under `{field}`. {remedy}")
    return [{field: entry[field] for field in fields} for entry in entries]
