"""The placeholders in SQL text, in every driver's style."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.outline import without_noise

_PLACEHOLDER = Pattern(
    r"""(?x) "[^"]*" | `[^`]*` | (?P<tag>\$(?:[a-z_]\w*)?\$) (?s:.*?) (?P=tag) | %% | :: | \\\?
    | (?<![\w$]) (?P<dollar>\$\w+) | (?<![\w\])]) (?P<colon>:(?:\.\.\.)?[a-z_]\w*) | (?<![\w@<]) (?P<at>@[a-z_]\w*)
    | (?P<percent>%(?:\(\w+\))?s\b) | (?P<mark>\?(?:\?|\d+)?(?![|&](?![|&])))"""
)
_LAST_TOKEN = Pattern(r"(\w+|\S)\s*\Z")
_ENDS_OPERAND = Pattern(r"\s*(?:[),;]|\Z|(?:and|or|order|group|limit)\b)")
_BEFORE_OPERAND = Pattern(
    r"select|where|and|or|not|on|in|is|from|join|into|update|set|values|by|limit|offset|having|like|ilike|glob|regexp"
    r"|match|between|case|when|then|else|distinct|interval|zone|escape|returning|using|as|table|first|next|[^\w)\]'\"`?\x01]"
)


class Placeholder(NamedTuple):
    """`style` is "?", "%s", "%(name)s", "$1", "$name", ":name" or "@name". A numbered one's `name` is its number."""

    style: str
    name: str
    start: int
    end: int


def expects_operand(text: str, offset: int) -> bool:
    """Whether what stands at `offset` must be a value or a name, as opposed to an operator or a further clause."""
    token = _LAST_TOKEN.search(text[:offset].rstrip()[-20:])
    return token is None or bool(_BEFORE_OPERAND.fullmatch(token[1]))


def _is_key_test(text: str, start: int, end: int) -> bool:
    """Between two values, `?` is PostgreSQL's test for a JSON key."""
    return not expects_operand(text, start) and not _ENDS_OPERAND.match(text[end : end + 40])


@lru_cache(maxsize=1024)
def placeholders_in(sql: str) -> tuple[Placeholder, ...]:
    text, found = without_noise(sql), []
    for match in _PLACEHOLDER.regex.finditer(text):
        kind, written = match.lastgroup, match[0]
        name = written.removesuffix(")s").lstrip("$:.@%(?") if written != "%s" else ""
        if kind in (None, "tag") or (kind == "mark" and _is_key_test(text, *match.span())):
            continue
        if name.isdigit():
            style = "$1"
        elif kind == "percent":
            style = "%(name)s" if name else "%s"
        else:
            style = "?" if kind == "mark" else f"{written[0]}name"
        found.append(Placeholder(style, name, *match.span()))
    return tuple(found)
