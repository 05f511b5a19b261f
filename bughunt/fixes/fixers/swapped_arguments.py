"""Exchanges the two arguments."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir, quoted
from bughunt.api.processes import enqueue_of
from bughunt.fixes.edits import Edit, replaced


def fix(repo: Repo, finding: Finding, call: ir.Call) -> Iterator[Edit]:
    job = enqueue_of(repo, call)
    named = [each for each in (job.args if job else call.args) if quoted(each) in finding.remedy]
    if len(named) == 2:
        yield from (replaced(named[0], named[1].text), replaced(named[1], named[0].text))
