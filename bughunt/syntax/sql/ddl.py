"""Lowers one SQL statement to migration steps.

It reads tokens itself: sqlglot leaves a tenth of real migration statements opaque, and loading it and parsing a
project's whole history would take longer than the rest of a run.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from bughunt.core.pattern import Pattern
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_definitions import read_column, read_columns, read_default, read_key, read_type, starts_key
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec, MigrationStep, StepKind, Trait
from bughunt.syntax.sql.ddl_tokens import NotUnderstood, Tokens, tokenised
from bughunt.syntax.sql.outline import HOLE, kind_and_table, without_noise

Locator = Callable[[int, int], Node]
"""Gives the place in a file of a span of the statement."""
Steps = Iterator[MigrationStep]

_FIRST_WORD = Pattern(r"(?:\s+|--[^\n]*|/\*.*?\*/)*+([\w\x01]*)", re.DOTALL)
_SELF_GUARDED_INSERT = Pattern(r"\bnot\s+(exists|in)\b|\bexcept\b")
_JOINED_WRITE = Pattern(r"""\s*(?:(update)|delete\s+\w+\s+from)\s+["`]?(\w+)""")  # MySQL's.
_PROCEDURAL = frozenset({"BEGIN", "THEN", "ELSE", "LOOP"})
_OPENERS = frozenset({"CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "WITH", "EXECUTE", "TRUNCATE"})
_TEMPORARY = ("TEMPORARY", "TEMP", "GLOBAL TEMPORARY", "LOCAL TEMPORARY")
_HARMLESS_ACTIONS = (
    *("OWNER", "SET", "RESET", "ENABLE", "DISABLE", "FORCE", "NO FORCE", "CLUSTER", "REPLICA", "ALTER CONSTRAINT"),
    *("ATTACH", "DETACH", "ALGORITHM", "LOCK", "ENGINE", "COMMENT", "CONVERT", "AUTO_INCREMENT"),
)


def steps_of_statement(sql: str, locate: Locator) -> list[MigrationStep]:
    reader = _Reader(sql, locate)
    try:
        return list(reader.statement())
    except NotUnderstood:
        return [reader.step("unread")]


class _Reader:
    def __init__(self, sql: str, locate: Locator) -> None:
        self.sql = sql
        self.locate = locate
        self.node = locate(0, len(sql))
        self.table = ""

    def step(self, kind: StepKind, *traits: Trait | None, **fields: Any) -> MigrationStep:
        present = frozenset(trait for trait in traits if trait)
        return MigrationStep(kind, self.node, self.table, traits=present, sql=self.sql, **fields)

    def statement(self) -> Steps:
        opening = _FIRST_WORD.match(self.sql)
        verb = opening[1].upper() if opening else ""
        if verb in ("INSERT", "UPDATE", "DELETE", "WITH", "SELECT"):
            yield self.data_change()
            return
        tokens = tokenised(self.sql)
        tokens.take(verb)
        if verb == "CREATE":
            yield from self.create(tokens)
        elif verb == "ALTER":
            yield from self.alter(tokens)
        elif verb == "DROP":
            yield from self.drop(tokens)
        elif verb == "DO":
            yield from self.block(tokens)
        elif verb == "RENAME" and tokens.take("TABLE"):
            for pair in tokens.split():
                self.table = pair.name()
                pair.take("TO")
                yield self.step("rename_table", new_name=pair.name())
        elif verb == "TRUNCATE":
            tokens.take("TABLE")
            for part in tokens.split():
                self.table = part.name()
                yield self.step("delete")
        elif verb == "CLUSTER" or (verb == "VACUUM" and tokens.take("FULL")):
            self.table = tokens.name() if tokens else ""
            yield self.step("other", "rewrite")
        elif verb in ("BEGIN", "START", "COMMIT", "END"):
            yield self.step("begin" if verb in ("BEGIN", "START") else "commit")
        elif verb == "CALL":
            yield self.step("script")
        elif verb == "EXECUTE" or HOLE in verb:
            raise NotUnderstood
        else:
            yield self.step("other", "concurrent" if verb == "REINDEX" and tokens.holds("CONCURRENTLY") else None)

    def data_change(self) -> MigrationStep:
        text = without_noise(self.sql)
        kind, table = kind_and_table(text)
        if kind not in ("update", "delete") and (joined := _JOINED_WRITE.match(text)):
            kind, table = "update" if joined[1] else "delete", joined[2]
        self.table = table or ""
        if not any(f"{quote}{table}{quote}" in text for quote in '"`'):
            self.table = self.table.lower()
        if kind in ("insert", "upsert"):
            return self.step("insert", "guarded" if kind == "upsert" or _SELF_GUARDED_INSERT.search(text) else None)
        return self.step("update" if kind == "update" else "delete" if kind == "delete" else "other")

    def block(self, tokens: Tokens) -> Steps:
        """The statements of a DO block. One under an IF or beside an EXCEPTION handler guards itself."""
        quoted = next((token for token in tokens.tokens if token.word[0] == "$" and "$" in token.word[1:]), None)
        if quoted is None:
            raise NotUnderstood
        tag = quoted.word.index("$", 1) + 1
        offset = quoted.start + tag
        body = tokenised(self.sql[offset : quoted.end - tag])
        is_handled, open_tests = body.holds("EXCEPTION WHEN"), 0
        for part in body.split(";"):
            previous = "BEGIN"
            while part and not (previous in _PROCEDURAL and part.peek() in _OPENERS):
                word = part.next().word
                open_tests += (word in ("IF", "LOOP")) * (-1 if previous == "END" else 1)
                previous = word
            if part:
                start, end = offset + part.tokens[part.at].start, offset + part.span[1]
                for step in steps_of_statement(self.sql[start:end], shifted(self.locate, start)):
                    yield step.having("guarded", "conditional") if open_tests else _guarded_if(step, is_handled)

    def create(self, tokens: Tokens) -> Steps:
        is_replacing = tokens.take("OR REPLACE")
        temporary: Trait | None = "temporary" if tokens.take(*_TEMPORARY) else None
        modifier = tokens.take("UNIQUE", "UNLOGGED", "MATERIALIZED", "VIRTUAL", "FOREIGN", "FULLTEXT", "SPATIAL")
        what = tokens.next().word
        concurrent: Trait | None = "concurrent" if tokens.take("CONCURRENTLY") else None
        guarded: Trait | None = "guarded" if tokens.take("IF NOT EXISTS") or is_replacing else None
        if what == "TABLE":
            self.table = tokens.name()
            yield self.step("create_table", guarded, temporary)
            yield from (step.having("inline") for step in self.table_body(tokens))
        elif what == "INDEX":
            name = "" if tokens.peek() == "ON" else tokens.name()
            tokens.skip_to("ON")
            tokens.take("ONLY")
            self.table = tokens.name()
            tokens.text(until=("(",))
            columns = read_columns(tokens)
            condition = tokens.text() if tokens.skip_to("WHERE") else ""
            key = KeySpec("unique" if modifier == "UNIQUE" else "index", columns, condition)
            yield self.step("add_key", "index", guarded, concurrent, name=name, key=key)
        elif what == "VIEW":
            self.table = tokens.name()
            yield self.step("create_view", guarded, temporary)
        elif what == "TYPE":
            yield self.step("create_type", guarded, name=tokens.name())
        else:
            yield self.step("other", guarded)

    def table_body(self, tokens: Tokens) -> Steps:
        parts = tokens.group().split()
        if not parts or tokens.holds("INHERITS") or tokens.holds("AS"):
            yield self.step("unread")
        for part in parts:
            yield from self.guardedly(part, self.addition)

    def guardedly(self, part: Tokens, read: Callable[[Tokens], Steps]) -> list[MigrationStep]:
        """One item of a list. If it cannot be read, the others still are."""
        self.node = self.locate(*part.span)
        try:
            return list(read(part))
        except NotUnderstood:
            return [self.step("unread")]

    def addition(self, tokens: Tokens) -> Steps:
        is_column = tokens.take("COLUMN")
        guarded: Trait | None = "guarded" if tokens.take("IF NOT EXISTS") else None
        if tokens.peek() == "LIKE":
            raise NotUnderstood
        if not is_column and starts_key(tokens):
            not_valid: Trait | None = "not_valid" if tokens.holds("NOT VALID") else None
            name, key = read_key(tokens)
            yield self.step("add_key", guarded, not_valid, "index" if key.kind == "index" else None, name=name, key=key)
        else:
            column, keys = read_column(tokens)
            yield self.step("add_column", guarded, name=column.name, column=column)
            yield from (self.step("add_key", "inline", guarded, name=name, key=key) for name, key in keys)

    def alter(self, tokens: Tokens) -> Steps:
        what = tokens.take("TABLE", "INDEX", "TYPE", "VIEW", "MATERIALIZED VIEW")
        is_guarded = bool(tokens.take("IF EXISTS"))
        tokens.take("ONLY")
        name = tokens.name() if what else ""
        if what == "INDEX" and tokens.take("RENAME TO"):
            yield _guarded_if(self.step("rename_key", "index", name=name, new_name=tokens.name()), is_guarded)
        elif what == "TYPE" and tokens.take("ADD VALUE"):
            guarded: Trait | None = "guarded" if tokens.take("IF NOT EXISTS") else None
            yield self.step("add_enum_value", guarded, name=name, new_name=tokens.name())
        elif what in ("", "INDEX", "TYPE"):
            yield self.step("other")
        else:
            self.table, whole, parts = name, self.node, tokens.split()
            for part in parts:
                steps = self.guardedly(part, self.action)
                yield from steps if len(parts) > 1 else (step._replace(node=whole) for step in steps)

    def action(self, tokens: Tokens) -> Steps:
        if tokens.take("ADD"):
            for part in tokens.group().split() or [tokens]:
                yield from self.addition(part)
        elif tokens.take("DROP PRIMARY KEY"):
            yield self.step("drop_key", key=KeySpec("primary key"))
        elif tokens.take("DROP"):
            is_key = tokens.peek(1) and tokens.take("CONSTRAINT", "INDEX", "KEY", "FOREIGN KEY", "CHECK")
            tokens.take("COLUMN")
            guarded: Trait | None = "guarded" if tokens.take("IF EXISTS") else None
            yield self.step("drop_key" if is_key else "drop_column", guarded, name=tokens.name())
        elif tokens.take("RENAME TO", "RENAME AS"):
            yield self.step("rename_table", new_name=tokens.name())
        elif opening := tokens.take("RENAME CONSTRAINT", "RENAME INDEX", "RENAME COLUMN", "RENAME"):
            name = tokens.name()
            tokens.take("TO")
            kind: StepKind = "rename_column" if opening in ("RENAME COLUMN", "RENAME") else "rename_key"
            yield self.step(kind, name=name, new_name=tokens.name())
        elif tokens.take("VALIDATE CONSTRAINT"):
            yield self.step("validate_key", name=tokens.name())
        elif tokens.take(*_HARMLESS_ACTIONS):
            yield self.step("other")
        elif tokens.take("ALTER COLUMN", "ALTER"):
            yield self.column_change(tokens.name(), tokens)
        elif opening := tokens.take("MODIFY COLUMN", "MODIFY", "CHANGE COLUMN", "CHANGE"):
            old_name = tokens.name() if opening.startswith("CHANGE") else ""
            column, keys = read_column(tokens)
            if old_name not in ("", column.name):
                yield self.step("rename_column", name=old_name, new_name=column.name)
            yield self.step("redefine_column", name=column.name, column=column)
            yield from (self.step("add_key", name=name, key=key) for name, key in keys)
        else:
            raise NotUnderstood

    def column_change(self, name: str, tokens: Tokens) -> MigrationStep:
        if change := tokens.take("SET NOT NULL", "DROP NOT NULL"):
            return self.step("set_not_null" if change == "SET NOT NULL" else "drop_not_null", name=name)
        if tokens.take("SET DEFAULT", "DROP DEFAULT"):
            return self.step("set_default", name=name, column=ColumnSpec(name, default=read_default(tokens) or None))
        if tokens.take("ADD GENERATED"):
            return self.step("set_default", name=name, column=ColumnSpec(name, default="identity"))
        if tokens.take("SET DATA TYPE", "TYPE"):
            return self.step("set_type", name=name, column=ColumnSpec(name, read_type(tokens)))
        return self.step("other")

    def drop(self, tokens: Tokens) -> Steps:
        what = tokens.take("TABLE", "VIEW", "MATERIALIZED VIEW", "INDEX", "TYPE")
        concurrent: Trait | None = "concurrent" if tokens.take("CONCURRENTLY") else None
        guarded: Trait | None = "guarded" if tokens.skip_to("IF EXISTS") else None
        if not what:
            yield self.step("other", guarded)
            return
        for part in tokens.split():
            name = part.name()
            if what == "INDEX":
                self.table = part.name() if part.take("ON") else ""
                yield self.step("drop_key", "index", guarded, concurrent, name=name)
            elif what == "TYPE":
                yield self.step("drop_type", guarded, name=name)
            else:
                self.table = name
                yield self.step("drop_table", guarded, None if what == "TABLE" else "view")


def shifted(locate: Locator, offset: int) -> Locator:
    return lambda start, end: locate(offset + start, offset + end)


def _guarded_if(step: MigrationStep, is_guarded: bool) -> MigrationStep:
    return step.having("guarded") if is_guarded else step
