"""The source of a string of SQL, with a mark in place of each value that is formatted into it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import count

from bughunt.api import dotted, ir, quoted
from bughunt.api.queries import Query
from bughunt.api.sql import placeholders_in
from bughunt.fixes.binding import Style, Value
from bughunt.fixes.edits import Declined
from bughunt.syntax.ir import Node

_MARK = "\x01"
_OPENING = r"""\A([a-zA-Z]*)('''|\"\"\"|['"`])"""
_COMMENT = r"--[^\n\x01]*\n"
_SQL_STRING = r"(?s:\\?'((?:[^'\\]|\\[^'])*)\\?')"


def keeps_holes(written: Node) -> bool:
    """Whether some values can stay formatted in while others are taken out."""
    return isinstance(written, ir.Template) or (isinstance(written, ir.Op) and written.operator == "+")


class Marked:
    """`holes` are the marked values, in the order of their marks."""

    def __init__(self, written: Node, values: Sequence[Node]) -> None:
        self._written = written
        self.holes: list[Node] = []
        self._values = values
        self._has_doubled_percent = isinstance(written, ir.Op) and written.operator == "%"
        self._text = self._marked(written)
        self._names: list[Node] = []

    def around(self, value: Node) -> tuple[str, str]:
        pieces, index = self._text.split(_MARK), self.holes.index(value)
        return pieces[index], pieces[index + 1]

    def bind(self, names: Sequence[Node], style: Style, query: Query) -> list[Value]:
        """Puts placeholders for all but the names, whose marks stay."""
        self._names = list(names)
        old = placeholders_in(query.sql.filled("x")) if query.sql else ()
        was_doubled = self._has_doubled_percent or (bool(old) and style.placeholder.startswith("%"))
        pending, taken = iter(self.holes), {each.name for each in old}
        values: list[Value] = []

        def placeholder(found: re.Match[str]) -> str:
            inside = found[0] if found[1] is None else found[1]
            holes = [next(pending) for _ in range(inside.count(_MARK))]
            if not holes or holes[0] in names:
                return found[0]
            if re.search(r"(?i)\b(interval|date|time|timestamp)\s*\Z", found.string[: found.start()]):
                raise Declined("a typed literal such as `INTERVAL '…'` takes no placeholder")
            if found[0] == _MARK and isinstance(joined := holes[0], ir.Call) and joined.name == "join":
                raise Declined("a joined list needs one placeholder for each item")
            name = re.sub(r"\W.*", "", dotted(unconverted(holes[0])).rpartition(".")[2]) or "value"
            while name in taken:
                name += "_"
            taken.add(name)
            position = len(re.findall(r"%s|\?", re.sub(f"{_COMMENT}|{_SQL_STRING}", "", found.string[: found.start()])))
            values.append(
                Value(position, name, _value_code(inside.replace("%%", "%") if was_doubled else inside, holes))
            )
            number = str(max((int(each.name) for each in old if each.name.isdigit()), default=0) + len(values))
            return style.placeholder.replace("name", name).replace("1", number).replace("%", "\x02")

        text = self._requoted(re.sub(f"{_COMMENT}|{_SQL_STRING}|{_MARK}", placeholder, self._unquoted(self._text)))
        needs_doubling = style.placeholder.startswith("%") and bool(values or old)
        if needs_doubling != was_doubled:
            text = text.replace("%", "%%") if needs_doubling else text.replace("%%", "%")
        self._text = text.replace("\x02", "%")
        return values

    def code(self, spelled: Callable[[Node], str], *, for_format: bool = False) -> str:
        text, written = self._text, self._written
        if written.is_python and isinstance(written, ir.Template | ir.Call):
            if not re.search(r"[{}]", text.replace("{{", "").replace("}}", "")):
                text = re.sub(r"""(?<![\w'"])([rR]?)[fF]([rR]?['"])""", r"\1\2", text)
                text = text if for_format else text.replace("{{", "{").replace("}}", "}")
        elif for_format:
            text = text.replace("{", "{{").replace("}", "}}")
        elif self._names and not isinstance(written, ir.Template):
            raise Declined("a name can be quoted in place only in a template literal")
        first, *rest = text.split(_MARK)
        return first + "".join(spelled(name) + piece for name, piece in zip(self._names, rest, strict=True))

    def _unquoted(self, text: str) -> str:
        """Hides the host language's own single quotes, so that those left are SQL's."""
        is_single = self._written.text.lstrip("frFR(").startswith("'")
        if not is_single:
            return text
        return text.replace("'''", "\x03" * 3) if "'''" in text else re.sub(r"(?<!\\)'", "\x03", text)

    def _requoted(self, text: str) -> str:
        return text.replace("\x03", "'")

    def _marked(self, node: Node) -> str:
        match node:
            case ir.Template():
                return self._in_template(node)
            case ir.Op(operator="+"):
                return self._in_sum(node)
            case ir.Op(operator="%", operands=[ir.Literal() as pattern, given]):
                listed = given.items if isinstance(given, ir.List) else [given]
                named = given.fields if isinstance(given, ir.Record) else []
                return self._in_pattern(pattern, r"%%|%(?:\((\w+)\))?[sdi]", listed, named)
            case ir.Call(name="format", receiver=ir.Literal() as pattern):
                return self._in_pattern(pattern, r"\{\{|\}\}|\{(\w*)\}", node.args, node.keywords)
        raise Declined("the SQL is put together in pieces, and each must bring its own values")

    def _in_template(self, template: ir.Template) -> str:
        source, done, pieces = template.module.source, template.start, []
        for hole in (each for each in template.children() if each and each in self._values):
            opening = re.search(rb"\$?\{[\s(]*\Z", source[done : hole.start])
            closing = re.compile(rb"[\s)]*(?:!s?|\s+as\s+\w+)?\}").match(source, hole.end)
            if opening is None or closing is None:
                raise Declined(f"{quoted(hole)} is formatted in a way of its own")
            pieces.append(source[done : done + opening.start()].decode())
            done = closing.end()
            self.holes.append(hole)
        return _MARK.join([*pieces, source[done : template.end].decode()])

    def _in_sum(self, total: ir.Op) -> str:
        source, text, done, open_quote = total.module.source, "", total.start, ""
        for operand in total.operands:
            gap, done = source[done : operand.start].decode(), operand.end
            opening = re.match(_OPENING, operand.text) if isinstance(operand, ir.Literal) else None
            if "(" in gap or ")" in gap or isinstance(operand, ir.Template):
                raise Declined("the SQL is put together in pieces, and each must bring its own values")
            if operand in self._values and open_quote:
                text = text.removesuffix(open_quote) + _MARK + open_quote
                self.holes.append(operand)
            elif opening and opening[0] == open_quote and text.endswith(_MARK + open_quote):
                text = text.removesuffix(open_quote) + operand.text[opening.end() :]
            else:
                text, open_quote = text + gap + operand.text, opening[2] if opening else ""
        return text

    def _in_pattern(self, pattern: Node, fields: str, listed: Sequence[Node], named: Sequence[ir.Field]) -> str:
        given = {str(index): each for index, each in enumerate(listed)} | {each.key: each.value for each in named}
        positions = count()

        def mark(field: re.Match[str]) -> str:
            if field[0] in ("%%", "{{", "}}"):
                return field[0]
            value = given.get(field[1] or str(next(positions)))
            if value is None or value not in self._values:
                raise Declined("only some of the formatted pieces are values")
            self.holes.append(value)
            return _MARK

        text = re.sub(fields, mark, pattern.text)
        # The parentheses that hold a string of several lines together may be inside the expression.
        return f"({text})" if self._written.start < pattern.start else text


def unconverted(value: Node) -> Node:
    is_converted = isinstance(value, ir.Call) and dotted(value.callee) in ("str", "String") and len(value.args) == 1
    return value.args[0] if isinstance(value, ir.Call) and is_converted else value


def _value_code(inside: str, holes: list[Node]) -> str:
    """The value of a SQL string such as `'%…%'`, built in the host language."""
    if inside == _MARK:
        return unconverted(holes[0]).text
    first, *rest = inside.split(_MARK)
    opening = "{" if holes[0].is_python else "${"
    text = first + "".join(f"{opening}{hole.text}}}{piece}" for hole, piece in zip(holes, rest, strict=True))
    quote = "'" if '"' in text else '"'
    return f"f{quote}{text}{quote}" if holes[0].is_python else f"`{text}`"
