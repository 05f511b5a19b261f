"""What the two lowerings share: dispatch, locations, lazy bodies and the nesting limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from tree_sitter import Node as Syntax

from bughunt.core.errors import Unreadable
from bughunt.core.limits import MAX_NESTING
from bughunt.core.pattern import Pattern
from bughunt.syntax.ir import (
    Await,
    Block,
    Field,
    Function,
    Jump,
    Literal,
    Module,
    N,
    Name,
    Node,
    Op,
    Opaque,
    Return,
    Spread,
)

_ESCAPE = Pattern(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|.)", re.IGNORECASE | re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": "", **{char: char for char in "\\'\"`$"}}
_OPERATORS = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "is": "==", "is not": "!="}
_RUNS = frozenset({"+", "and", "or", "??"})


def placed(node: N, syntax: Syntax) -> N:
    node.start = syntax.start_byte
    node.end = syntax.end_byte
    return node


def spanning(node: N, first: Node, last: Node | None = None) -> N:
    node.start = first.start
    node.end = (last or first).end
    return node


def named(syntax: Syntax | None) -> list[Syntax]:
    """The children that are neither punctuation nor comments."""
    return [] if syntax is None else [child for child in syntax.named_children if not child.is_extra or child.is_error]


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, escape[0])

    if "\\" not in text:
        return text
    # Escapes may spell a surrogate pair, or half of one, and neither could be encoded later.
    return _ESCAPE.regex.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def canonical(operator: str) -> str:
    return _OPERATORS.get(operator, operator)


def name_after(holder: str, value: Node | None) -> None:
    if isinstance(value, Function) and not value.name:
        value.name = holder


class Lowering:
    """A method `on_<kind>` lowers the grammar's node of that kind; any other kind becomes Opaque."""

    handlers: ClassVar[dict[str, Callable[[Any, Syntax], Node]]]

    def __init_subclass__(cls) -> None:
        cls.handlers = {name[3:]: getattr(cls, name) for name in dir(cls) if name.startswith("on_")}

    def __init__(self, module: Module) -> None:
        self.module = module
        self.source = module.source
        self.depth = 0

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise Unreadable(f"nested more than {MAX_NESTING} levels deep")

    def lower(self, syntax: Syntax) -> Node:
        kind = syntax.type
        if kind == "identifier":  # The commonest, and a leaf.
            return self.on_identifier(syntax)
        self.descend()
        handler = self.handlers.get(kind)
        node = handler(self, syntax) if handler else self.opaque(syntax)
        self.depth -= 1
        return node

    def opaque(self, syntax: Syntax) -> Node:
        return placed(Opaque(syntax.type, self.each(named(syntax))), syntax)

    def each(self, syntaxes: Iterable[Syntax]) -> list[Node]:
        return [self.lower(syntax) for syntax in syntaxes]

    def optional(self, syntax: Syntax, field: str) -> Node | None:
        child = syntax.child_by_field_name(field)
        return None if child is None else self.lower(child)

    def field(self, syntax: Syntax, field: str) -> Node:
        """A child that only a syntax error can leave out."""
        child = syntax.child_by_field_name(field)
        return placed(Opaque("missing", []), syntax) if child is None else self.lower(child)

    def first(self, syntax: Syntax) -> Node:
        """Lowers a wrapper, such as parentheses, to what it holds."""
        children = named(syntax)
        return self.lower(children[0]) if children else placed(Opaque("missing", []), syntax)

    def first_or_none(self, syntax: Syntax) -> Node | None:
        return self.first(syntax) if named(syntax) else None

    def text(self, syntax: Syntax | None) -> str:
        return "" if syntax is None else self.source[syntax.start_byte : syntax.end_byte].decode(errors="replace")

    def text_of(self, syntax: Syntax, field: str) -> str:
        return self.text(syntax.child_by_field_name(field))

    def statements(self, syntaxes: Iterable[Syntax]) -> list[Node]:
        """A handler that has no statement to give, or several, returns a Block; it is spliced in."""
        found: list[Node] = []
        for syntax in syntaxes:
            node = self.lower(syntax)
            if type(node) is Block:
                found += node.statements
            else:
                found.append(node)
        return found

    def block(self, syntax: Syntax | None, holder: Syntax) -> Block:
        return placed(Block(self.statements([syntax] if syntax else [])), syntax or holder)

    def body(self, syntax: Syntax, field: str = "body") -> Block:
        return self.block(syntax.child_by_field_name(field), syntax)

    def sequence(self, syntax: Syntax) -> Block:
        return placed(Block(self.statements(named(syntax))), syntax)

    def nothing(self, syntax: Syntax) -> Node:
        return placed(Block([]), syntax)

    def lazy_body(self, syntax: Syntax, *, is_expression: bool) -> Callable[[], Block]:
        depth = self.depth

        def lower() -> Block:
            self.depth = depth
            try:
                if not is_expression:
                    return self.body(syntax)
                value = self.field(syntax, "body")
            except Unreadable as problem:
                # A helper in another file must not stop the file that calls it.
                self.module.problem = str(problem)
                value = placed(Opaque("unreadable", []), syntax)
            return spanning(Block([spanning(Return(value, is_implicit=True), value)]), value)

        return lower

    def binary(self, syntax: Syntax) -> Node:
        """Walks a run of one operator without recursing, as generated code makes very long ones."""
        spelling = self.text_of(syntax, "operator")
        operator = canonical(spelling)
        operands, left = [self.field(syntax, "right")], syntax
        while operator in _RUNS and (inner := left.child_by_field_name("left")) is not None:
            if inner.type != syntax.type or self.text_of(inner, "operator") != spelling:
                break
            operands.append(self.field(inner, "right"))
            left = inner
        return placed(Op(operator, [self.field(left, "left"), *reversed(operands)]), syntax)

    def unary(self, syntax: Syntax) -> Node:
        operator, operand = canonical(self.text_of(syntax, "operator")), self.field(syntax, "argument")
        if operator == "-" and isinstance(operand, Literal) and isinstance(operand.value, int | float):
            return placed(Literal(-operand.value), syntax)
        return placed(Op("neg" if operator == "-" else operator, [operand]), syntax)

    def number(self, syntax: Syntax) -> Node:
        digits = self.text(syntax)
        try:
            return placed(
                Literal(int(digits, 0) if digits.replace("_", "").isdigit() or "x" in digits else float(digits)), syntax
            )
        except ValueError:
            return placed(Opaque("number", []), syntax)

    def on_pair(self, syntax: Syntax) -> Node:
        key, value = self.field(syntax, "key"), self.field(syntax, "value")
        if isinstance(key, Literal) and key.value is not None:
            name_after(str(key.value), value)
            return placed(Field(str(key.value), value), syntax)
        return placed(Field(None, value, key), syntax)

    def spread(self, syntax: Syntax) -> Node:
        return placed(Spread(self.first(syntax)), syntax)

    def awaited(self, syntax: Syntax) -> Node:
        return placed(Await(self.first(syntax)), syntax)

    def on_identifier(self, syntax: Syntax) -> Node:
        start, end = syntax.byte_range
        node = Name(self.source[start:end].decode(errors="replace"))
        node.start = start
        node.end = end
        return node

    def on_true(self, syntax: Syntax) -> Node:
        return placed(Literal(True), syntax)

    def on_false(self, syntax: Syntax) -> Node:
        return placed(Literal(False), syntax)

    def on_return_statement(self, syntax: Syntax) -> Node:
        return placed(Return(self.first_or_none(syntax)), syntax)

    def on_break_statement(self, syntax: Syntax) -> Node:
        return placed(Jump(syntax.type.removesuffix("_statement")), syntax)

    on_continue_statement = on_break_statement
    on_parenthesized_expression = on_decorator = first
