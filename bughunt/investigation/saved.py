"""Reads back the JSON that `investigate --format json` wrote."""

from __future__ import annotations

import re

import msgspec

from bughunt.core.errors import CouldNotCheck
from bughunt.investigation.records import VERSION, DefectReport

_REMEDY = "`rca` takes a log, or the output of `bughunt investigate --format json`."
_MARK = re.compile(rb'"report"\s*:\s*"(DEFECT|RCA)_REPORT"')


class _Header(msgspec.Struct):
    version: int


def is_saved_report(start: bytes) -> bool:
    """A damaged one counts too, so that it is refused and not taken for a log."""
    return bool(_MARK.search(start))


def read_defect_report(name: str, text: str) -> DefectReport:
    try:
        version = msgspec.json.decode(text, type=_Header).version
        if version > VERSION:
            raise CouldNotCheck(f"{name} has version {version}, and this bughunt reads {VERSION}. Upgrade bughunt.")
        return msgspec.json.decode(text, type=DefectReport)
    except msgspec.DecodeError as error:
        raise CouldNotCheck(f"{name} is not a saved defect report: {error}. {_REMEDY}") from None
