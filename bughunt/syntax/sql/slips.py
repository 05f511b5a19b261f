"""Slips in a query's text that no database accepts. Text that the parser cannot read is not evidence of one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.outline import HOLE, levels, misspellings_of, misspelt_verb

_QUOTED_NAME = Pattern(r"\"[^\"]*\"|`[^`]*`|(?s:(\$\w*\$).*?\1)|(?<=[.$:@])\w+|\(\w+\)s")
_AFTER_A_QUOTED_NAME = Pattern(r"[\"`][A-Z ]+\s\Z", re.NOFLAG)
"""A closing quote ends the name, so the keyword needs no space."""
_TWO_WHERES = Pattern(r"\bwhere\b(?:(?!select\b|conflict\b|update\b|\x01)[\s\S])*\bwhere\b")
_LATE_CLAUSE = Pattern(
    r"\b(?:(?:order|group)\s+by\b(?=[^\x01;]*\bwhere\b)|limit\s+\S+\s+(?:where|order\s+by|group\s+by)\b)"
)
_ANOTHER_QUERY = Pattern(r"\b(?:union|except|intersect|conflict|duplicate)\b|\bselect\b[\s\S]*\bselect\b")
_JOIN_WITHOUT_FROM = Pattern(r"\s*select\b(?:(?!from\b|\x01)[\s\S])*?\b(?:left|inner)\s+join\b")
_CAPITALS = Pattern(r"\b(?<!AS )[A-Z]{3,6}(?=\s+[a-z(])", re.NOFLAG)
_OPEN_QUOTE = Pattern(r"'(?=[^'\n]*\s*\Z)")
_STRAY_COMMA = Pattern(r",\s*+(?:(?:from|where|order\s+by|group\s+by)\b|[,)])")
_LAST_WORD = Pattern(r"[\w)?]*\s*\Z")
_NEAR = 80
_SLIPS = (
    (Pattern(r"\bset\s+\w+\s*=\s*(?:\d+|' *'|\?|%s|[$:]n+)\s+and\s+\w+\s*="), "AND between two assignments"),
    (Pattern(r"\b(?:where|and|or)\s+(?!not\b)[a-z_][\w.]*\s+\?(?=\s*(?:\)|$|and\b|or\b))"), "a missing operator"),
    (
        Pattern(
            r"\b(?:where|and|or)\s+(?:and|or|where|order\s+by|group\s+by)\b|\b(?:where|and|or)\s*\)|\(\s*(?:and|or)\s"
        ),
        "a missing condition",
    ),
    (
        Pattern(r"\b[a-z_0-9]*[a-z](?:FROM|WHERE|VALUES|ORDER BY|GROUP BY|JOIN|LIMIT|SET|AND)\s", re.NOFLAG),
        "a missing space",
    ),
    (Pattern(r"\bset\s+\w+\s+where\b"), "an assignment with no value"),
    (Pattern(r"\bdo\s+update\s+(?!set\b)\w+\s*="), "no SET after DO UPDATE"),
    (
        Pattern(r"\A\s*(?:(?:limit|offset)\s+[\d$?%:\x01]|(?:order|group)\s+by\b|where\b)"),
        "a semicolon before a clause",
    ),
)


class Slip(NamedTuple):
    start: int
    end: int
    fault: str


def slips_in_query(blanked: str, written: str) -> Iterator[Slip]:
    """`blanked` is the statement without its comments and the insides of its strings."""
    if word := misspelt_verb(blanked):
        yield Slip(blanked.index(word), blanked.index(word) + len(word), "a misspelt keyword")
    is_plain = not any(mark in written for mark in (HOLE, "\\", "#", "$$", "--", "/*"))
    if is_plain and _QUOTED_NAME.regex.sub("", written).count("'") % 2 and '"' not in written:
        if quote := _OPEN_QUOTE.search(written):
            yield Slip(quote.start(), len(written), "a quote that is not closed")
        return
    text = _QUOTED_NAME.regex.sub(lambda name: "n" * len(name[0]), blanked)
    if comma := _STRAY_COMMA.search(text):
        before = _LAST_WORD.regex.search(text, max(comma.start() - _NEAR, 0), comma.start())
        yield Slip((before or comma).start(), comma.end(), "a stray comma")
    for pattern, fault in _SLIPS:
        if (match := pattern.search(text)) and not _AFTER_A_QUOTED_NAME.search(blanked[match.start() : match.end()]):
            yield Slip(*match.span(), fault)
    yield from _misspelt_clauses(text)
    parts = levels(text)
    if HOLE not in text and text.count("(") != text.count(")") and "\\" not in written:
        yield Slip(0, len(text.split()[0]), "parentheses that do not pair")
    elif any(part.lower().count("where") > 1 and _TWO_WHERES.search(part) for part in parts):
        yield Slip(start := text.lower().rindex("where"), start + 5, "a second WHERE")
    elif any(_LATE_CLAUSE.search(part) and not _ANOTHER_QUERY.search(part) for part in parts):
        yield from (Slip(*late.span(), "its clauses out of order") for late in _LATE_CLAUSE.regex.finditer(text))
    elif "join" in text.lower() and any(map(_JOIN_WITHOUT_FROM.match, parts)):
        yield Slip(start := text.lower().index("join"), start + 4, "a JOIN with no FROM before it")


def _misspelt_clauses(text: str) -> Iterator[Slip]:
    """In capitals before a name that is not, in a statement that lacks the clause."""
    lacking = [keyword for keyword in ("FROM", "WHERE", "VALUES") if keyword not in text.upper()]
    for word in _CAPITALS.regex.finditer(text) if lacking else ():
        if word[0] != "VALUE" and any(word[0] in misspellings_of(keyword) for keyword in lacking):
            yield Slip(*word.span(), "a misspelt keyword")
