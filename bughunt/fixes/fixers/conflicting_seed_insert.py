"""Skips the row when it is there already."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo
from bughunt.api.migrations import Migration
from bughunt.api.schema import dialect_of
from bughunt.fixes.edits import Declined, Edit, inserted


def fix(repo: Repo, finding: Finding, migration: Migration) -> Iterator[Edit]:
    node = finding.node
    values = re.search(
        r"(?is)\binsert\s+into\b.*\bvalues\s*\(.*?\)(?=\s*(?:returning\b|;|[\"'`]{1,3}\s*[,)]|[\"'`]{0,3}\Z))",
        node.text,
    )
    if values is None or dialect_of(repo, migration.path) == "mysql":
        raise Declined("this insert has no conflict clause that can be written in place")
    if "returning" in node.text[values.end() :].lower():
        raise Declined("the row that it returns is needed, and a skipped insert returns none")
    yield inserted(node, node.start + len(node.text[: values.end()].encode()), " ON CONFLICT DO NOTHING")
