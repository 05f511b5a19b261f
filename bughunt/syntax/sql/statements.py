"""Splits a SQL script into statements without parsing it, since the parser is slow to load."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

_TOKENS = rb"""
    (?P<divider> ^[ \t]*--[ \t]*(?-i:BLOCK[ \t]+\w+[ \t\r]*$|name:[^\n]*)
      | -->[ \t]*statement-breakpoint | ^[ \t]*GO[ \t]*$ )
  | (?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) | ^\\[^\n]* )
  | \bE'(?:[^'\\]|\\.)*+'? | '[^']*+'? | "[^"]*+"? | `[^`]*+`?
  | (?P<tag>\$(?:[a-z_]\w*)?\$) .*? (?:(?P=tag)|\Z)
  | (?P<end> ; )
  | (?P<word> \w+ )
  | \S
"""
_ROUTINES = frozenset({b"TRIGGER", b"PROCEDURE", b"FUNCTION"})
_CLOSES_OTHER = frozenset({b"IF", b"LOOP", b"WHILE", b"REPEAT"})


@cache
def _tokens() -> re.Pattern[bytes]:
    return re.compile(_TOKENS, re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE)


def statement_spans(script: bytes) -> Iterator[tuple[int, int]]:
    """Where each statement starts and ends, less the comments around it and its semicolon."""
    start, end = -1, 0
    is_routine, open_blocks, count, previous = False, 0, 0, b""
    for token in _tokens().finditer(script):
        kind = token.lastgroup
        if kind == "comment":
            continue
        if kind == "divider" or (kind == "end" and open_blocks <= 0):
            if start >= 0:
                yield start, end
            start, is_routine, open_blocks, count = -1, False, 0, 0
            continue
        start, end = token.start() if start < 0 else start, token.end()
        count += 1
        if count <= 5 or is_routine:
            # An unquoted routine body holds semicolons between BEGIN and END.
            word = token[0].upper()
            is_routine = is_routine or (word in _ROUTINES and script[start : start + 6].upper() == b"CREATE")
            if is_routine:
                opens = word in _CLOSES_OTHER if previous == b"END" else word in (b"BEGIN", b"CASE")
                open_blocks += opens - (word == b"END")
            previous = word
    if start >= 0:
        yield start, end
