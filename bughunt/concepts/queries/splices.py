"""Expressions that are formatted into SQL text, as opposed to bound.

In the "sql_fragments" topic, a call with the role "fragment" takes SQL as its first argument, or under its `keywords`.
One with the role "condition" does so only when it is given a string with SQL's operators in it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import model_of
from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.outline import HOLE

_BEFORE_VALUE = Pattern(r"(?:[=<>]|\b(?:i?like|between|limit|offset|in\s*\(|values\s*\([^()]*))\s*\Z")
_OPERATOR = Pattern(r"[=<>]|\b(?:i?like|in|desc|asc)\b")
_ESCAPES = frozenset({"escape", "quote", "quoted", "identifier", "ident", "mogrify", "sanitize", "literal", "adapt"})
_COMMENT = Pattern(r"--[^\n']*(?:'[^\n\x01]*)?\n")


class Splice(NamedTuple):
    """`position` is "quoted" (inside a SQL string), "value", or "name" for an identifier or any other piece of SQL."""

    call: ir.Call
    value: Node
    position: str


@memoised
def splices(repo: Repo, module: ir.Module) -> list[Splice]:
    found: dict[Node, Splice] = {}
    for call in module.find(ir.Call, deep=True):
        for text in _texts(repo, call):
            for splice in _in_text(repo, call, text, "", 2):
                found.setdefault(splice.value, splice)
    return list(found.values())


def _texts(repo: Repo, call: ir.Call) -> Iterator[Text]:
    if call.is_tagged:
        return
    query = query_of(repo, call)
    if query and query.sql and query.sql_node:
        holder = query.sql_node.parent
        yield from () if isinstance(holder, ir.Call) and holder.is_tagged else [query.sql]
    elif model := model_of(repo, call, "sql_fragments"):
        for argument in [
            *call.args[:1],
            *(each.value for each in call.keywords if each.key in model.get("keywords", ())),
        ]:
            pieces = argument.items if isinstance(argument, ir.List) else [argument]
            for piece in [field.value for field in argument.fields] if isinstance(argument, ir.Record) else pieces:
                text = text_of(repo, piece)
                if model.role == "fragment" or _OPERATOR.search(text.filled("")):
                    yield text


def _in_text(repo: Repo, call: ir.Call, text: Text, before: str, depth: int) -> Iterator[Splice]:
    for part in text.parts:
        if isinstance(part, str):
            before += part
            continue
        definition = definition_of(repo, part) if isinstance(part, ir.Name) else part
        if depth and (arms := _alternatives(definition)):
            yield from (each for arm in arms for each in _in_text(repo, call, text_of(repo, arm), before, depth - 1))
        elif not (isinstance(definition, ir.Call) and not _ESCAPES.isdisjoint(words(definition.name))):
            is_quoted = _COMMENT.regex.sub("", before).count("'") % 2 or before.rstrip("%").endswith(('= "', '="'))
            yield Splice(
                call, part, "quoted" if is_quoted else "value" if _BEFORE_VALUE.search(before[-200:]) else "name"
            )
        before += HOLE


def _alternatives(node: Node) -> list[Node]:
    """The strings that a conditional, a variable set in several places, or a list that is joined can contribute."""
    if isinstance(node, ir.Op) and node.operator in ("?:", "or", "??"):
        return node.operands[node.operator == "?:" :]
    if isinstance(node, ir.Name):
        values = [binding.value for binding in reaching(node) if not binding.is_bare_declaration]
        return list(filter(None, values)) if len(values) > 1 and all(values) else []
    if isinstance(node, ir.Call) and node.name == "join":
        listed = node.argument(0) if node.is_python else node.receiver
        if isinstance(listed, ir.Comprehension):
            return [listed.element]
        if (
            isinstance(listed, ir.Call)
            and listed.name == "map"
            and isinstance(mapper := listed.argument(0), ir.Function)
        ):
            return [each.value for each in mapper.find(ir.Return) if each.value]
        bindings = reaching(listed) if isinstance(listed, ir.Name) else []
        if len(bindings) == 1 and isinstance(start := bindings[0].value, ir.List):
            return [
                *start.items,
                *(each for call in changes_to(start) if isinstance(call, ir.Call) for each in call.args),
            ]
    return []
