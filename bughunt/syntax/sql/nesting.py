"""The limit on how deeply a SQL statement may nest."""

from __future__ import annotations

from itertools import accumulate

from bughunt.core.limits import MAX_SQL_NESTING
from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.outline import without_noise

_MARKS = Pattern(r"([(\[]|\bcase\b)|[)\]]|\bend\b")


def is_nested_too_deeply(sql: str) -> bool:
    if sql.count("(") + sql.count("[") + sql.lower().count("case") <= MAX_SQL_NESTING:
        return False
    depths = accumulate(1 if opens else -1 for opens in _MARKS.regex.findall(without_noise(sql)))
    return max(depths, default=0) > MAX_SQL_NESTING
