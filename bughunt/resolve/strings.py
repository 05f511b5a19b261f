"""The text that an expression builds, however it is built: templates, `+`, `+=`, `%`, `format` or `join`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from string import Formatter
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import Binding, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

Part = str | Node
_Splitter = Callable[[str], Iterator[tuple[str, str | None]]]
_PERCENT = Pattern(r"%(?:\((\w+)\))?[-#0 +]*\d*(?:\.\d+)?([a-z%])")
_KEEPS_TEXT = frozenset({"strip", "lstrip", "rstrip", "trim", "trimStart", "trimEnd"})
_MAX_PARTS = 2000
_MAX_LENGTH = 1 << 20


class Text(NamedTuple):
    """Known text, and the expressions that fill its holes.

    Pieces that are added only on some paths are all included, and `is_certain` is then false.
    """

    parts: tuple[Part, ...]
    is_certain: bool = True

    @property
    def holes(self) -> list[Node]:
        return [part for part in self.parts if not isinstance(part, str)]

    def filled(self, filler: str = "?") -> str:
        return "".join(part if isinstance(part, str) else filler for part in self.parts)


def text_of(repo: Repo, node: Node) -> Text:
    """Constants are folded in. An expression about which nothing is known is one hole."""
    return _built(repo, node) or Text((node,))


def _joined(texts: Iterable[Text], *, is_certain: bool = True) -> Text | None:
    parts: list[Part] = []
    length = 0
    for text in texts:
        is_certain = is_certain and text.is_certain
        for part in text.parts:
            length += len(part) if isinstance(part, str) else 0
            if isinstance(part, str) and parts and isinstance(parts[-1], str):
                parts[-1] += part
            elif part != "":
                parts.append(part)
        if len(parts) > _MAX_PARTS or length > _MAX_LENGTH:
            return None
    return Text(tuple(parts), is_certain)


def _assembled(repo: Repo, parts: Iterable[Part], *, is_certain: bool = True) -> Text | None:
    texts = (Text((part,)) if isinstance(part, str) else text_of(repo, part) for part in parts)
    return _joined(texts, is_certain=is_certain)


@memoised_cyclic
def _built(repo: Repo, node: Node) -> Text | None:
    match node:
        case ir.Literal(value=str(text)):
            return Text((text,))
        case ir.Literal(value=int(number)) if not isinstance(number, bool) and number.bit_length() < 64:
            return Text((str(number),))
        case ir.Template():
            return _assembled(repo, node.parts)
        case ir.Op(operator="+"):
            is_text = any(_is_text(repo, operand) for operand in node.operands)
            return _assembled(repo, node.operands) if is_text else None
        case ir.Op(operator="%", operands=[pattern, values]) if node.is_python and _is_text(repo, pattern):
            listed = values.items if isinstance(values, ir.List) and values.kind == "tuple" else [values]
            named = values.fields if isinstance(values, ir.Record) else []
            return _formatted(repo, pattern, _percent_fields, listed, named)
        case ir.Call():
            return _called(repo, node)
        case ir.Name() if len(reaching(node)) > 1 or any(_appended(binding) for binding in reaching(node)):
            return _accumulated(repo, node)
        case ir.Name() | ir.Member() | ir.Index():
            definition = definition_of(repo, node)
            return None if definition is node else _built(repo, definition)
    return None


def _is_text(repo: Repo, node: Node) -> bool:
    text = _built(repo, node)
    return text is not None and not text.filled("x").isdigit()


def _called(repo: Repo, call: ir.Call) -> Text | None:
    receiver = call.receiver
    if call.name in ("dedent", "SQL") and call.args:
        return _built(repo, call.args[0])
    if receiver is None:
        return None
    if call.name in _KEEPS_TEXT and not call.args:
        return _built(repo, receiver)
    if call.name == "format" and call.is_python and _is_text(repo, receiver):
        return _formatted(repo, receiver, _brace_fields, call.args, call.keywords)
    if call.name == "join" and len(call.args) == 1:
        separator, items = (receiver, call.args[0]) if call.is_python else (call.args[0], receiver)
        return _list_joined(repo, string_of(separator), definition_of(repo, items))
    return None


def _list_joined(repo: Repo, separator: str | None, listed: Node) -> Text | None:
    if separator is None or not isinstance(listed, ir.List) or not listed.items:
        return None
    changes = changes_to(listed)
    added = [change for change in changes if isinstance(change, ir.Call) and change.name in ("append", "push")]
    items = [*listed.items, *(argument for call in added for argument in call.args)]
    if len(added) < len(changes) or any(isinstance(item, ir.Spread) for item in items):
        return None
    return _assembled(repo, [part for item in items for part in (separator, item)][1:], is_certain=not added)


def _percent_fields(pattern: str) -> Iterator[tuple[str, str | None]]:
    """Pairs of literal text and the name of the field after it: "" for the next value, None for no field."""
    start = 0
    for field in _PERCENT.regex.finditer(pattern):
        is_escape = field[2] == "%"
        yield pattern[start : field.start()] + "%" * is_escape, None if is_escape else field[1] or ""
        start = field.end()
    yield pattern[start:], None


def _brace_fields(pattern: str) -> Iterator[tuple[str, str | None]]:
    return ((literal, name) for literal, name, _, _ in Formatter().parse(pattern))


def _formatted(
    repo: Repo, pattern: Node, fields: _Splitter, values: Sequence[Node], named: Sequence[ir.Field]
) -> Text | None:
    by_name = {str(position): value for position, value in enumerate(values)}
    by_name |= {field.key: field.value for field in named if field.key}
    text, positions = text_of(repo, pattern), count()
    parts: list[Part] = []
    try:
        for part in text.parts:
            for literal, name in fields(part) if isinstance(part, str) else ():
                parts += [literal] if name is None else [literal, by_name[name or str(next(positions))]]
            parts += [] if isinstance(part, str) else [part]
    except (KeyError, ValueError):
        return None
    return _assembled(repo, parts, is_certain=text.is_certain)


def _appended(binding: Binding) -> Sequence[Node]:
    """What `text += …` or `text = text + …` adds."""
    site, value = binding.site, binding.value
    if isinstance(site, ir.Assign) and site.operator == "+=" and site.value:
        return [site.value]
    if isinstance(value, ir.Op) and value.operator == "+" and value.operands[0].text == binding.target.text:
        return value.operands[1:]
    return ()


def _is_only_a_default(repo: Repo, name: ir.Name) -> bool:
    """Whether a piece of a larger string can also hold a value that is worked out, which the string must show."""
    values = (each.value for each in reaching(name) if each.value and not isinstance(each.value, ir.Literal))
    return isinstance(name.parent, ir.Template | ir.Op) and any(_built(repo, each) is None for each in values)


def _accumulated(repo: Repo, name: ir.Name) -> Text | None:
    """A string that starts at one assignment and grows by later ones."""
    variable = variable_of(name)
    own = variable.own if variable and variable.scope is name.scope else []
    earlier = [each for each in own if each.site.end <= name.start and can_follow(each.site, name)]
    additions: list[Binding] = []
    while earlier and _appended(earlier[-1]):
        additions.append(earlier.pop())
    start = earlier[-1].value if earlier else None
    if start is None or not _is_text(repo, start) or (not additions and _is_only_a_default(repo, name)):
        return None
    is_certain = all(always_before(binding.site, name) for binding in (earlier[-1], *additions))
    pieces = [piece for binding in reversed(additions) for piece in _appended(binding)]
    return _assembled(repo, [start, *pieces], is_certain=is_certain)
