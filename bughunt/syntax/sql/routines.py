"""Finds the queries in SQL text, also inside function bodies, DO blocks and views, without the parser."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.outline import without_noise

_QUERY = Pattern(r"[\s(]*(select|insert|update|delete|with)\b")
_HOLDER = Pattern(
    r"\s*(?:do\b|create\s+(?:or\s+replace\s+)?(?:materialized\s+)?(?:function|procedure|(?P<view>view))\s+(?P<name>[\w.\"]+))"
)
_BODY = Pattern(r"(?s)(\$(?:[a-z_]\w*)?\$)(.*)\1")
_OTHER_LANGUAGE = Pattern(r"\blanguage\s+'?(?!sql\b|plpgsql\b)\w")
_OPENING = Pattern(
    r"\b(?:select|perform|insert\s+into|delete\s+from)\b|\bupdate\s+(?:only\s+)?[\w.\"]+\s+(?:(?:as\s+)?\w+\s+)?set\b"
    r"|\bwith\s+(?:recursive\s+)?\w+\s*(?:\([^()]*\)\s*)?as\b|(?P<string>\$\w*\$)(?s:.*?)(?P=string)"
)
_BOUNDARY = Pattern(r"[();]|\bloop\b")
_DECLARATIONS = Pattern(r"(?s)\bdeclare\b.*?\bbegin\b")
_DECLARED = Pattern(r"(?:[(,;]|\bdeclare\b)\s*(?:(?:in|out|inout|variadic)\s+)?([a-z_]\w*)(?=\s+[a-z_\"])")
_BOUND = Pattern(r"\bfor(?:each)?\s+(\w+)\s+in\b|<<(\w+)>>|\b(tg_\w+)")
_INTO = Pattern(r"\b(?:insert|merge)\s+into\b|(?P<into>\binto\s+(?P<strict>strict\s+)?[\w.]+(?:\s*,\s*[\w.]+)*)")
_IMPLICIT = frozenset({"new", "old", "found", "sqlstate", "sqlerrm"})


class Embedded(NamedTuple):
    """`text` is as long as the original, with PL/pgSQL's PERFORM and INTO written as plain SQL."""

    start: int
    text: str
    routine: str = ""
    variables: frozenset[str] = frozenset()
    rows: str = ""
    """"first" for INTO, and "one" for INTO STRICT."""


def embedded_queries(sql: str) -> Iterator[Embedded]:
    """The queries of one statement: itself, or those in its body."""
    text = without_noise(sql)
    if _QUERY.match(text):
        yield Embedded(0, sql)
    elif holder := _HOLDER.match(text):
        name = (holder["name"] or "").rpartition(".")[2].strip('"').lower()
        if holder["view"]:
            yield from (Embedded(start, sql[start:end], name) for start, end in _spans(text, holder.end(), len(text)))
        elif (body := _BODY.search(text)) and not _OTHER_LANGUAGE.search(text[: body.start()] + text[body.end() :]):
            variables = _variables(text[: body.start()], body[2]) | {name}
            for start, end in _spans(text, *body.span(2)):
                plain, rows = _as_plain_sql(sql[start:end])
                yield Embedded(start, plain, name or "DO", variables, rows)


def _spans(text: str, position: int, limit: int) -> Iterator[tuple[int, int]]:
    while opening := _OPENING.regex.search(text, position, limit):
        position = opening.end()
        if opening["string"]:
            continue
        position, depth = limit, 0
        for mark in _BOUNDARY.regex.finditer(text, opening.start(), limit):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth < 0 or mark[0] not in "()":
                position = mark.start()
                break
        yield opening.start(), position


def _variables(header: str, body: str) -> frozenset[str]:
    declared = (name for part in (header, *_DECLARATIONS.regex.findall(body)) for name in _DECLARED.regex.findall(part))
    bound = ("".join(groups) for groups in _BOUND.regex.findall(body))
    return _IMPLICIT | {name.lower() for name in (*declared, *bound)}


def _as_plain_sql(query: str) -> tuple[str, str]:
    if query[:7].lower() == "perform":
        query = "SELECT " + query[7:]
    into = next((match for match in _INTO.regex.finditer(without_noise(query)) if match["into"]), None)
    if into is None:
        return query, ""
    return query[: into.start()] + " " * len(into[0]) + query[into.end() :], "one" if into["strict"] else "first"
