"""All the failures in a stretch of plain text, whichever programs wrote it."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.investigation.failures import Failure
from bughunt.investigation.logs.lines import Line
from bughunt.investigation.logs.node_stacks import THROWN, node_failures
from bughunt.investigation.logs.postgres import postgres_failures
from bughunt.investigation.logs.pytest_output import pytest_failures
from bughunt.investigation.logs.tap import tap_failures
from bughunt.investigation.logs.tracebacks import RAISED, tracebacks


def failures_in(lines: Sequence[Line]) -> list[Failure]:
    """In the log's order. Where two readers take the same line, the one that knows the test wins."""
    found: dict[tuple[int, str], Failure] = {}
    for read in (pytest_failures, tap_failures, tracebacks, node_failures, postgres_failures):
        for failure in read(lines):
            found.setdefault((failure.log_line, failure.error), failure)
    return sorted(found.values() or _bare_errors(lines), key=lambda failure: failure.log_line)


def _bare_errors(lines: Sequence[Line]) -> list[Failure]:
    """`KeyError: 'total'`, pasted with no stack."""
    found = []
    for line in lines:
        raised = RAISED.fullmatch(line.text)
        if raised and raised[2] and (THROWN.fullmatch(raised[1]) or ".errors." in raised[1]):
            found.append(Failure(raised[1], raised[2], line.number))
    return found
