"""Models in a Prisma schema file."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.core.pattern import Pattern
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_MODEL = Pattern(r"^[ \t]*(?:model|view)\s+(\w+)\s*\{((?:[^{}\"/]+|\"[^\"\n]*\"|//.*|/)*+)\}", re.MULTILINE)
_SCALARS = ("String", "Boolean", "Int", "BigInt", "Float", "Decimal", "DateTime", "Json", "Bytes", "Unsupported")
_COMMENT = Pattern(r'("[^"\n]*")|//.*')
_FIELD = Pattern(r"(\w+)\s+(\w+)(?:\(\".*?\"\))?(\[\]|\?)?(.*)")
_KEY = Pattern(r"@@(id|unique|index)\s*\(.*?\[(.*?)\]")
_MAPPED = Pattern(r'@map\(\s*(?:name:\s*)?"(.*?)"')
_LISTED = Pattern(r"(?:^|,)\s*(\w+)(?:\(.*?\))?")
_REFERENCE = Pattern(r"(?=.*fields:\s*\[(.*?)\])(?=.*references:\s*\[(.*?)\])(?=(?:.*onDelete:\s*(\w+))?)")


@cache
def prisma_models(module: ir.Module) -> dict[str, Node]:
    """Each model's block, by name. Prisma rejects a second block of one name, so the first counts."""
    # Latin-1 keeps every character at its byte offset.
    matches = _MODEL.regex.finditer(module.source.decode("latin-1"))
    blocks: dict[str, Node] = {}
    for match in matches:
        blocks.setdefault(match[1], module.spot(match.start(1), match.end()))
    return blocks


def prisma_table_name(block: Node) -> str:
    mapped = [match for line, _ in _lines(block) if line.startswith("@@") and (match := _MAPPED.search(line))]
    return mapped[0][1] if mapped else _model_name(block)


def prisma_table(block: Node, models: dict[str, Node]) -> Table:
    table = Table(prisma_table_name(block), block)
    table.model, table.library = _model_name(block), "prisma"
    lines = _lines(block)
    for line, node in lines:
        if field := _FIELD.match(line):
            _add_field(table, field, node, models)
    for line, node in lines:
        if key := _KEY.match(line):
            columns = table.sql_names(_LISTED.regex.findall(key[2]))
            table.indexes.append(Index("", columns, node, key[1] != "index", key[1] == "id", "where:" in line))
        elif (field := _FIELD.match(line)) and field[2] in models and (reference := _REFERENCE.match(line)):
            own, other = (_LISTED.regex.findall(reference[group]) for group in (1, 2))
            on_delete = (reference[3] or "").lower().replace("set", "set ").replace("noa", "no a")
            target = prisma_table_name(models[field[2]])
            table.foreign_keys.append(ForeignKey("", table.sql_names(own), target, tuple(other), node, on_delete))
    return table


def _add_field(table: Table, field: re.Match[str], node: Node, models: Collection[str]) -> None:
    name, kind, modifier, rest = field.groups()
    is_declared_elsewhere = modifier == "[]" and kind not in _SCALARS and not node.module.holds(f"enum {kind}".encode())
    if kind in models or "@relation" in rest or is_declared_elsewhere:
        table.relations[name] = Relation(name, kind, modifier == "[]", node, is_optional=modifier == "?")
        return
    mapped, has_default = _MAPPED.search(rest), "@default" in rest or "@updatedAt" in rest or modifier == "[]"
    column = Column(mapped[1] if mapped else name, name, kind.lower(), modifier == "?", has_default, node)
    table.add(column, is_unique="@unique" in rest, is_primary="@id" in rest)


def _model_name(block: Node) -> str:
    return block.text.partition("{")[0].strip()


@cache
def _lines(block: Node) -> list[tuple[str, Node]]:
    source = block.module.source
    start, lines = source.index(b"{", block.start) + 1, []
    for raw in source[start : block.end - 1].split(b"\n"):
        if line := _COMMENT.regex.sub(r"\1", raw.decode(errors="replace")).strip():
            lines.append((line, block.spot(start + len(raw) - len(raw.lstrip()), start + len(raw))))
        start += len(raw) + 1
    return lines
