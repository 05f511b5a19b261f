"""Parsed SQL statements, wherever they are written: strings, `.sql` files, function bodies and DO blocks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from bughunt.concepts.queries.blocks import blocks_in
from bughunt.concepts.queries.finder import queries
from bughunt.concepts.queries.languages import is_other_language, is_other_script
from bughunt.concepts.queries.query import Query
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import place_of
from bughunt.syntax.sql.model import Expr, Part, Select
from bughunt.syntax.sql.outline import HOLE, without_noise
from bughunt.syntax.sql.routines import Embedded, embedded_queries
from bughunt.syntax.sql.statements import statement_spans

_OPEN_HOLE = Pattern(r"(?:^|[^=<>(\s'%])\s*\x01|\b(?:where|and|or|on|from|join|not)\s*\(\s*\x01")
_IN_LAST_WHERE = Pattern(r"(?s).*\bwhere\b(?:(?!\bselect\b).)*\Z")
_FROM = Pattern(r"\b(from|join)\b")
_CLAUSE_OPTIONS = frozenset({"where", "filter", "filters", "group", "order", "join", "joins"})
_MAX_LENGTH = 100_000
_QUOTE_LENGTH = 60


class Statement:
    """One SELECT, INSERT, UPDATE or DELETE. It is parsed when `root` or `selects` is first read: test `text` first."""

    def __init__(self, node: Node, script: str, found: Embedded, block: str = "", query: Query | None = None) -> None:
        self.node = node
        """The string, or the statement of a `.sql` file, that holds it."""
        self.query = query
        """The call that sends it; None in a `.sql` file, where a block may have many."""
        self.name = block or found.routine
        self.is_routine = bool(found.variables)
        self.rows = found.rows
        self.offset = found.start
        """Where it starts in `script`, the text that was sent or read."""
        self.script = script
        self.written = found.text
        self.text = without_noise(found.text)
        self._found = found

    @cached_property
    def root(self) -> Select | None:
        """None if it cannot be read, which does not make it invalid."""
        if len(self.text) > _MAX_LENGTH or "{" in self.text:
            return None  # Braces are some template language's, and would be misread as a record.
        from bughunt.syntax.sql.lowering import lowered

        return lowered(self.written, self._found.variables)

    @cached_property
    def selects(self) -> list[Select]:
        return list(self.root.walk()) if self.root else []

    @cached_property
    def exprs(self) -> list[Expr]:
        return [expr for select in self.selects for expr in select.exprs]

    @property
    def is_certain(self) -> bool:
        """False when some of its pieces are added only on some paths, or a helper is handed clauses to add."""
        if not (self.query and self.query.sql):
            return True
        options = (word for each in self.query.node.keywords for word in words(each.key or ""))
        return self.query.sql.is_certain and _CLAUSE_OPTIONS.isdisjoint(options)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it is certain, and its holes stand for values alone: not for joins, conditions or clauses."""
        return self.is_certain and not _OPEN_HOLE.search(self.text)

    @cached_property
    def has_all_sources(self) -> bool:
        """Whether no table can be missing: any hole that is more than a value follows the last FROM and WHERE."""
        if self.query and self.query.node.is_tagged and not isinstance(self.query.node.parent, ir.Await | ir.Block):
            return False  # It may become a subquery.
        hole = _OPEN_HOLE.search(self.text)
        return self.is_certain and (
            hole is None
            or bool(_IN_LAST_WHERE.match(self.text[: hole.end()]) and not _FROM.search(self.text[hole.end() :]))
        )

    @property
    def label(self) -> str:
        """What to call it in a message."""
        return f"`{self.name}`" if self.name else place_of(self.query.node) if self.query else "this statement"

    def at(self, part: Part | None) -> Node:
        """Where a part is written, for a finding to point at."""
        while isinstance(part, Expr) and part.start < 0:
            part = part.parent or part.select
        return self.between(part.start, part.end) if part and part.start >= 0 else self.node

    def between(self, start: int, end: int) -> Node:
        node, start, end = self.node, self.offset + start, self.offset + end
        if node.module.language is Language.SQL:
            return node.spot(*(node.start + len(self.script[:offset].encode()) for offset in (start, end)))
        # A string's escapes and holes shift its offsets, so find the same occurrence of the same words in the source.
        needle = self.script[start:end].split("\n")[0].split(HOLE)[0].encode()
        position = node.start - 1
        for _ in range(self.script[:start].encode().count(needle) + 1 if needle else 0):
            if (position := node.module.source.find(needle, position + 1, node.end)) < 0:
                break
        return node.spot(position, position + len(needle)) if position >= node.start else node

    def quoted(self, part: Part) -> str:
        """A part's text in backticks, for a message."""
        text = " ".join(self.written[part.start : part.end].replace(HOLE, "…").split())
        text = "(" * -min(accumulate(((each == "(") - (each == ")") for each in text), initial=0)) + text
        text += ")" * (text.count("(") - text.count(")"))
        if isinstance(part, Expr) and part.op.startswith("is "):
            text += f" {part.op.upper()}"
        return f"`{text if len(text) <= _QUOTE_LENGTH else text[: _QUOTE_LENGTH - 1] + '…'}`"

    def subject(self, *details: str) -> str:
        """For a Finding: a `.sql` file has no functions to tell its findings apart, so the block's name does."""
        return " ".join(filter(None, (self.name, *details)))

    def hole_value(self, hole: Expr) -> Node | None:
        """The host language's expression that fills a hole."""
        holes = self.query.sql.holes if self.query and self.query.sql else []
        index = self.script.count(HOLE, 0, self.offset + hole.end) - 1
        return holes[index] if 0 <= index < len(holes) else None


@memoised
def sql_statements(repo: Repo, module: ir.Module) -> list[Statement]:
    """Every statement of a `.sql` file, or every one that a source file sends from a string."""
    if module.language is not Language.SQL:
        inline = (query for query in queries(repo, module) if query.sql_node and not _is_block(query))
        return [statement for query in inline for statement in statements_of(repo, query)]
    return [statement for node in module.body.statements for statement in _in_file(repo, node)]


def written_statements(repo: Repo, module: ir.Module) -> list[Statement]:
    """Those, and the ones that hold no query, such as DDL. Only the text of these can be read."""
    others = []
    if module.language is Language.SQL:
        plain = (
            node for node in module.body.statements if not _in_file(repo, node) and not is_other_script(repo, node)
        )
        others = [Statement(node, node.text, Embedded(0, node.text)) for node in plain]
    for query in queries(repo, module):
        if query.sql and query.sql_node and not _is_block(query) and not is_other_language(repo, query):
            script = query.sql.filled(HOLE)
            parts = (each for each in _parts_of(script) if not any(embedded_queries(each.text)))
            others += [Statement(query.sql_node, script, part, query=query) for part in parts]
    return [*sql_statements(repo, module), *others]


@memoised
def sql_and_orm_queries(repo: Repo, module: ir.Module) -> list[Statement | Query]:
    """Each query once, in the form that shows its clauses."""
    return [*sql_statements(repo, module), *(query for query in queries(repo, module) if query.sql is None)]


@memoised
def statements_of(repo: Repo, query: Query) -> list[Statement]:
    """What a raw query sends; empty for an ORM query, another query language, and other statements, such as DDL."""
    node = query.sql_node
    if query.sql is None or node is None or is_other_language(repo, query):
        return []
    if _is_block(query):
        return [each for held in node.module.body.statements if node.contains(held) for each in _in_file(repo, held)]
    script = query.sql.filled(HOLE)
    return [Statement(node, script, found, query=query) for found in _in_script(script)]


def statement_of(repo: Repo, query: Query) -> Statement | None:
    """The statement of a raw query that sends exactly one."""
    statements = statements_of(repo, query)
    return statements[0] if len(statements) == 1 and not statements[0].is_routine else None


def _is_block(query: Query) -> bool:
    return query.sql_node is not None and query.sql_node.module.language is Language.SQL


@memoised
def _in_file(repo: Repo, node: Node) -> list[Statement]:
    if is_other_script(repo, node):
        return []
    block = _block_names(repo, node.module).get(node, "")
    return [Statement(node, node.text, found, block) for found in embedded_queries(node.text)]


@memoised
def _block_names(repo: Repo, module: ir.Module) -> dict[Node, str]:
    return {statement: block.name for block in blocks_in(module) for statement in block.statements}


def _in_script(script: str) -> Iterator[Embedded]:
    for part in _parts_of(script):
        yield from (found._replace(start=part.start + found.start) for found in embedded_queries(part.text))


def _parts_of(script: str) -> Iterator[Embedded]:
    # One byte for each character keeps the offsets.
    spans = statement_spans(script.encode("ascii", errors="replace"))
    return (Embedded(start, script[start:end]) for start, end in spans)
