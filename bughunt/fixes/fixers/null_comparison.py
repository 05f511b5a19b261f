"""Writes `IS NULL` or `IS NOT NULL`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo
from bughunt.api.sql import Statement
from bughunt.fixes.edits import Edit


def fix(repo: Repo, finding: Finding, statement: Statement) -> Iterator[Edit]:
    source, start = finding.node.module.source, finding.node.start
    found = re.compile(rb"[\w.\"`]+(\s*(=|!=|<>)\s*)(null)\b", re.IGNORECASE).match(source, start)
    if found:
        test = " IS " if found[2] == b"=" else " IS NOT "
        yield Edit(finding.node.module.path, *found.span(1), test if found[3].isupper() else test.lower())
