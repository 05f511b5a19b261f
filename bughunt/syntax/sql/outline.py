"""What can be told of SQL text without the parser, which is slow to load."""

from __future__ import annotations

import re
from functools import cache, lru_cache

from bughunt.core.pattern import Pattern

HOLE = "\x01"
"""Stands in SQL text for an expression of the host language."""
_NAME = r"""(?:"[^"\n]+"|[\w.`\[\]\x01])+"""
_STATEMENT = Pattern(
    rf"""[\s(]*(?:
        select\s.{{0,5000}}?\bfrom\s+(?:\(|{_NAME}(?:\s+(?:as\s+)?\w+)?\s*(?:$|[,;()\x01]
            |\b(?:where|join|left|right|inner|outer|cross|full|natural|order|group|limit|offset|for|union|having)\b))
      | select\s+(?:\d|\*|\x01|[\w.]+\()
      | insert\s+(?:or\s+\w+\s+|ignore\s+)?into\s+{_NAME}\s*(?:\(|\x01|\b(?:values|select|set|as|default)\b)
      | update\s+(?:only\s+)?{_NAME}\s+(?:(?:as\s+)?\w+\s+)?set\s
      | delete\s+from\s+{_NAME}(?:\s+(?:as\s+)?\w+)?\s*(?:$|[;\x01]|\b(?:where|using|returning)\b)
      | with\s+(?:recursive\s+)?{_NAME}\s*(?:\([^)]*\)\s*)?as\s*(?:(?:not\s+)?materialized\s*)?\(
      | (?:create|alter|drop)\s+(?:or\s+replace\s+|unique\s+|temp\w*\s+|materialized\s+)*
        (?:table|index|view|type|function|trigger|sequence|schema|extension)\s
      | (?:begin|commit|rollback|start\s+transaction)(?:\s+(?:transaction|work|immediate|exclusive))?
        \s*(?:$|;|isolation\b)
      | (?:truncate|lock)\s+table\s | (?:rollback\s+to\s+|release\s+)?savepoint\s | do\s+\$
    )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_OPENERS = ("select", "insert", "update", "delete", "with", "create", "alter", "drop", "begin", "commit", "rollback")
_NEEDED_AFTER = {
    "select": ("from", "(", "*", HOLE, *"0123456789"),
    "insert": ("into",),
    "update": ("set",),
    "delete": ("from",),
    "with": ("(",),
    **dict.fromkeys(
        ("create", "alter", "drop"),
        ("table", "index", "view", "type", "function", "trigger", "sequence", "schema", "extension"),
    ),
    **dict.fromkeys(("begin", "commit", "rollback", "savepoint"), ("",)),
    "start": ("transaction",),
    "truncate": ("table",),
    "lock": ("table",),
    "release": ("savepoint",),
    "do": ("$",),
}
"""By its first word, a statement holds one of these. Most English does not, which spares compiling `_STATEMENT`."""
_OPENINGS = (*_NEEDED_AFTER, "(", "--", "/*")
_VERB_AND_CLAUSE = Pattern(r"\s*([A-Z]{5,6})\b.{0,500}?\s(FROM|INTO|SET)\s", re.DOTALL)
_VERBS_OF = {"FROM": ("SELECT", "DELETE"), "INTO": ("INSERT",), "SET": ("UPDATE",)}
_NOISE = Pattern(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'", re.DOTALL)
_PARENTHESES = Pattern(r"[()]")
_VERB = Pattern(r"\b(select|insert|update|delete)\b")
_WRITE = Pattern(
    rf"\b(?:(insert)\s+(?:or\s+\w+\s+|ignore\s+)?into|(delete)\s+from"
    rf"|(update)(?=\s+{_NAME}\s+(?:(?:as\s+)?\w+\s+)?set\s))\s+({_NAME})"
)
_UPSERT = Pattern(r"\bon\s+(conflict|duplicate)\b|\binsert\s+(or\s+(replace|ignore)|ignore)\b")
_FROM = Pattern(rf"\bfrom\s+({_NAME})")
_LOCK = Pattern(r"\bfor\s+(no\s+key\s+)?(update|share|key\s+share)\b|\bpg_\w*advisory\w*_lock|^\s*lock\s")


def looks_like_sql(text: str) -> bool:
    """Whether the text has the form of a whole statement, as English that starts with "Select" has not."""
    if not text.lstrip()[:12].lower().startswith(_OPENINGS):
        return False
    bare = without_noise(text) if "--" in text or "/*" in text else text
    verb, *rest = bare.lower().replace(";", " ").lstrip("( \t\r\n").split(maxsplit=1) or [""]
    is_likely = any(sign in "".join(rest) for sign in _NEEDED_AFTER.get(verb, ()))
    return is_likely and bool(_STATEMENT.match(without_noise(text)))


def misspelt_verb(text: str) -> str:
    """The first word, if it is in capitals and one slip away from the verb that the rest calls for."""
    opening = _VERB_AND_CLAUSE.match(text)
    return opening[1] if opening and any(opening[1] in misspellings_of(verb) for verb in _VERBS_OF[opening[2]]) else ""


@cache
def misspellings_of(word: str) -> frozenset[str]:
    """With a letter left out, or two swapped."""
    shorter = (word[:at] + word[at + 1 :] for at in range(len(word)))
    swapped = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
    return frozenset((*shorter, *swapped))


@lru_cache(maxsize=1024)
def without_noise(sql: str) -> str:
    """Comments and the insides of strings blanked. Offsets are kept."""

    def blank(noise: re.Match[str]) -> str:
        return f"'{' ' * (len(noise[0]) - 2)}'" if noise[0][0] == "'" else " " * len(noise[0])

    return _NOISE.regex.sub(blank, sql)


def levels(sql: str) -> list[str]:
    """The statement, then each parenthesised part of it, each with `()` for what it holds in turn."""
    text, start = without_noise(sql), 0
    closed: list[str] = []
    open_levels: list[list[str]] = [[]]
    for mark in _PARENTHESES.regex.finditer(text):
        open_levels[-1].append(text[start : mark.start()])
        start = mark.end()
        if mark[0] == "(":
            open_levels[-1].append("()")
            open_levels.append([])
        elif len(open_levels) > 1:
            closed.append("".join(open_levels.pop()))
    open_levels[-1].append(text[start:])
    return [*map("".join, open_levels), *closed]


def kind_and_table(sql: str) -> tuple[str, str | None]:
    """A statement that writes anywhere, even in a CTE, counts as that write."""
    text, outer = without_noise(sql), levels(sql)[0]
    if not text.lstrip("( \t\n").lower().startswith(_OPENERS[:5]):
        return "other", None
    if write := _WRITE.search(outer) or _WRITE.search(text):
        verb = (write[1] or write[2] or write[3]).lower()
        return "upsert" if verb == "insert" and _UPSERT.search(text) else verb, _table(write[4])
    source = _FROM.search(outer) or _FROM.search(text)
    return "select" if _VERB.search(text) else "other", _table(source[1]) if source else None


def takes_lock(sql: str) -> bool:
    return bool(_LOCK.search(without_noise(sql)))


def _table(written: str) -> str | None:
    return None if HOLE in written else written.rpartition(".")[2].strip('"`[]')
