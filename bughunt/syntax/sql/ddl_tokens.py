"""A cursor over the tokens of one statement. A parenthesised group is one token that holds others."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.outline import HOLE

_TOKEN = Pattern(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|[eE]'(?:[^'\\]|\\.)*+'?|[\w\x01][\w$\x01]*|(?:'[^']*+'?)++|"[^"]*+"?|`[^`]*+`?"""
    r"""|(\$\w*\$).*?(?:\1|\Z)|\S""",
    re.DOTALL,
)


class NotUnderstood(Exception):
    """The statement does not have the form that its first words promise."""


class Token(NamedTuple):
    word: str
    """In upper case; the opening bracket for a group."""
    start: int
    end: int
    inner: Sequence[Token] = ()


def tokenised(sql: str) -> Tokens:
    level: list[Token] = []
    outer: list[tuple[list[Token], str, int]] = []
    for found in _TOKEN.regex.finditer(sql):
        word = found[0].upper()
        if word in ("(", "["):
            outer.append((level, word, found.start()))
            level = []
        elif word in (")", "]") and outer:
            inner, (level, opener, start) = level, outer.pop()
            level.append(Token(opener, start, found.end(), inner))
        elif not word.startswith(("--", "/*")):
            level.append(Token(word, *found.span()))
    return Tokens(sql, outer[0][0] if outer else level)


class Tokens:
    def __init__(self, sql: str, tokens: Sequence[Token]) -> None:
        self.sql = sql
        self.tokens = tokens
        self.at = 0

    def __bool__(self) -> bool:
        return self.at < len(self.tokens)

    @property
    def span(self) -> tuple[int, int]:
        return (self.tokens[0].start, self.tokens[-1].end) if self.tokens else (0, 0)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].word if self.at + ahead < len(self.tokens) else ""

    def next(self) -> Token:
        if not self:
            raise NotUnderstood
        self.at += 1
        return self.tokens[self.at - 1]

    def take(self, *phrases: str) -> str:
        """Passes over the first of the phrases that comes next, and returns it."""
        first = self.peek()
        for phrase in phrases:
            if first and phrase.startswith(first):
                words = phrase.split()
                if all(self.peek(ahead) == word for ahead, word in enumerate(words)):
                    self.at += len(words)
                    return phrase
        return ""

    def skip_to(self, phrase: str) -> bool:
        """Passes over everything up to the end of the phrase. Stays put if the phrase does not come."""
        start = self.at
        while self:
            if self.take(phrase):
                return True
            self.at += 1
        self.at = start
        return False

    def holds(self, phrase: str) -> bool:
        return Tokens(self.sql, self.tokens[self.at :]).skip_to(phrase)

    def name(self) -> str:
        """The last part of a qualified name."""
        token = self.next()
        while self.take("."):
            token = self.next()
        written = self.sql[token.start : token.end]
        if HOLE in written or not (written[0].isalnum() or written[0] in "_\"`'["):
            raise NotUnderstood
        return written[1:-1] if written[0] in "\"`'[" else written.lower()

    def text(self, until: Container[str] = ()) -> str:
        """Passes over tokens up to one of the words, and returns them as written, on one line."""
        start = self.at
        while self and self.peek() not in until:
            self.at += 1
        passed = self.tokens[start : self.at]
        return " ".join(self.sql[passed[0].start : passed[-1].end].split()) if passed else ""

    def group(self) -> Tokens:
        """What is inside the parentheses that come next; nothing if none do."""
        return Tokens(self.sql, self.next().inner if self.peek() == "(" else ())

    def split(self, separator: str = ",") -> list[Tokens]:
        parts: list[list[Token]] = [[]]
        for token in self.tokens[self.at :]:
            if token.word == separator:
                parts.append([])
            else:
                parts[-1].append(token)
        return [Tokens(self.sql, part) for part in parts if part]
