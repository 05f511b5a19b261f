"""Slips in the statements of a schema script or a migration, found by their tokens."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.ddl_definitions import starts_key
from bughunt.syntax.sql.ddl_tokens import Token, Tokens, tokenised
from bughunt.syntax.sql.outline import HOLE
from bughunt.syntax.sql.slips import Slip

_PLAIN = ("CREATE TABLE", "CREATE INDEX", "CREATE UNIQUE INDEX", "ALTER TABLE", "DROP TABLE", "DROP INDEX")
_OPENINGS = (*_PLAIN, "INSERT INTO", "DELETE FROM", "CREATE POLICY", "CREATE OR REPLACE", "CREATE TYPE")
_TYPES = Pattern(
    r"(?:big|small|tiny)?int(?:eger)?|(?:var)?char|text|bool(?:ean)?|uuid|jsonb?|date(?:time)?|timestamp(?:tz)?"
    r"|numeric|decimal|real|float|bytea|blob"
)
_CONTINUES_COLUMN = frozenset(
    {"DEFAULT", "REFERENCES", "CONSTRAINT", "COLLATE", "AFTER", "COMMENT", "AS", "USING", "UNSIGNED", "NATIONAL"}
)
_DIVIDER = Pattern(r"--(?:\s*[^\w\s-]|[a-z])|--[ -]*(?:down|up|split|migrate|changeset)\b|/\*")
"""A comment that some runner may split a script at."""


def slips_in_script(sql: str) -> Iterator[Slip]:
    tokens = tokenised(sql)
    opening = tokens.take(*_PLAIN, "INSERT INTO", "ALTER TYPE")
    if not opening or "\\" in sql or "#" in sql:
        return
    yield from _missing_semicolon(tokens)
    if opening == "CREATE TABLE" and not tokens.holds("AS"):
        body = next((each for each in tokens.tokens if each.word == "("), None)
        yield from _in_definitions(Tokens(sql, body.inner)) if body else ()
    elif opening == "ALTER TABLE":
        yield from _in_alterations(tokens)
    elif opening == "ALTER TYPE" and tokens.skip_to("DROP VALUE"):
        yield Slip(
            tokens.tokens[tokens.at - 2].start, tokens.tokens[tokens.at - 1].end, "a command that does not exist"
        )


def _starts_line(sql: str, previous: Token, token: Token) -> bool:
    return "\n" in sql[previous.end : token.start] and HOLE not in previous.word


def _missing_semicolon(tokens: Tokens) -> Iterator[Slip]:
    for place, (previous, token) in enumerate(pairwise(tokens.tokens), 1):
        if token.word in ("CREATE", "ALTER", "DROP", "INSERT", "DELETE") and previous.word not in (",", "/", "GO"):
            rest = Tokens(tokens.sql, tokens.tokens[place : place + 3])
            opening, gap = rest.take(*_OPENINGS), tokens.sql[previous.end : token.start]
            is_action = opening == "DROP INDEX" and tokens.tokens[0].word == "ALTER"  # MySQL's.
            if opening and not is_action and _starts_line(tokens.sql, previous, token) and not _DIVIDER.search(gap):
                yield Slip(token.start, rest.tokens[rest.at - 1].end, "no semicolon before a statement")


def _stray_comma(tokens: Tokens) -> Iterator[Slip]:
    words = [*(each.word for each in tokens.tokens), ","]
    for place in range(1, len(tokens.tokens)):
        if words[place] == words[place + 1] == ",":
            yield Slip(tokens.tokens[place - 1].start, tokens.tokens[place].end, "a stray comma")


def _in_definitions(body: Tokens) -> Iterator[Slip]:
    yield from _stray_comma(body)
    for part in body.split():
        is_key = starts_key(part)
        for place, (previous, token) in enumerate(pairwise(part.tokens), 1):
            may_open = place > 1 and _starts_line(body.sql, previous, token) and previous.word not in _CONTINUES_COLUMN
            if may_open and _opens_definition(Tokens(body.sql, part.tokens[place:]), is_key, previous):
                yield Slip(token.start, token.end, "no comma before a definition")


def _opens_definition(rest: Tokens, follows_key: bool, previous: Token) -> bool:
    """SQLite needs no comma between two constraints of a table."""
    if rest.peek() in ("KEY", "INDEX"):
        return previous.word == "(" and starts_key(rest)
    if rest.peek(1) == "KEY":
        return not follows_key and rest.peek(2) == "(" and rest.peek() == "PRIMARY"
    is_name = rest.peek().strip('"`').isidentifier() and rest.peek() not in _CONTINUES_COLUMN
    return is_name and not follows_key and bool(_TYPES.fullmatch(rest.peek(1)))


def _in_alterations(tokens: Tokens) -> Iterator[Slip]:
    yield from _stray_comma(tokens)
    for part in tokens.split():
        if part.skip_to("RENAME COLUMN") and part and not part.holds("TO") and HOLE not in part.sql:
            yield Slip(part.tokens[part.at - 2].start, part.span[1], "no TO before the new name")
