"""Values that may be None, and uses that fail when they are."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from bughunt.concepts.forms import is_caught_as
from bughunt.resolve.variables import Variable, reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, next_call, root_of, user_of

_TESTS = frozenset({"and", "or", "??", "?:", "not", "==", "!=", "assert", "typeof", "instanceof", "in", "not in"})
_ARITHMETIC = frozenset({"+", "-", "*", "/", "//", "<", ">", "<=", ">=", "neg"})
_CONVERSIONS = frozenset({"int", "float", "len", "round", "abs", "Decimal"})
_NONE_ERRORS = frozenset({"AttributeError", "TypeError", "IndexError"})


def is_dereferenced(node: Node) -> bool:
    """Whether a part of the value is taken right here, with no `?.` or `!`."""
    value, user = user_of(node)
    if isinstance(node, ir.List | ir.Record):
        return True
    if isinstance(user, ir.Assign):
        return user.value is value and isinstance(user.target, ir.List | ir.Record)
    if not isinstance(user, ir.Member | ir.Index) or user.base is not value or user.is_optional:
        return False
    if isinstance(user, ir.Member) and user.name in ("then", "catch", "finally"):
        return False
    return b"!" not in node.module.source[value.end : value.end + 2] and not is_caught_as(node, *_NONE_ERRORS)


def is_item_taken(node: Node) -> bool:
    """Python's `rows[0]` raises by itself, where JavaScript's gives undefined."""
    return node.is_python and isinstance(node, ir.Index) and not is_caught_as(node, *_NONE_ERRORS)


def fails_on_null(node: Node) -> bool:
    """Whether the value is dereferenced or, in Python, computed with."""
    user = user_of(node)[1]
    if is_dereferenced(node) or not node.is_python or is_caught_as(node, *_NONE_ERRORS):
        return is_dereferenced(node)
    if isinstance(user, ir.Assign):
        return user.operator in ("+=", "-=", "*=")
    is_converted = isinstance(user, ir.Call) and dotted(user.callee) in _CONVERSIONS
    return is_converted or (isinstance(user, ir.Op) and user.operator in _ARITHMETIC)


def is_tested(node: Node) -> bool:
    """Whether the value itself decides something here, or is handed to a call that may insist on it."""
    value, user = user_of(node)
    if isinstance(user, ir.Assign) and not isinstance(user.parent, ir.Block):
        return is_tested(user)
    if isinstance(user, ir.If | ir.Switch) or (isinstance(user, ir.Loop) and user.test is value):
        return True
    if isinstance(user, ir.Op):
        return user.operator in _TESTS
    if isinstance(user, ir.Member) and user.is_optional:
        return True
    return isinstance(user, ir.Call) and value in user.args and _may_insist(user)


def _may_insist(call: ir.Call) -> bool:
    if dotted(root_of(call)) in ("print", "console", "logger", "log", "logging") or call.name in _CONVERSIONS:
        return False
    return isinstance(user_of(call)[1], ir.Block) or is_tested(call)


def first_unguarded(uses: Iterable[Node], failing: Iterable[Node]) -> Node | None:
    """The first of `failing` that no test of the value comes before. `uses` are all the places that hold it."""
    tested = min((_test_start(use) for use in uses if is_tested(use)), default=None)
    first = min(failing, key=lambda node: node.start, default=None)
    return first if first and (tested is None or first.start < tested) else None


def _test_start(use: Node) -> int:
    """Python writes the test of `a if b else c` after what it guards, and so does a comprehension."""
    return use.statement.start if use.enclosing(ir.Comprehension) is None else _outermost_comprehension(use).start


def _outermost_comprehension(node: Node) -> Node:
    outer = node.enclosing(ir.Comprehension)
    return _outermost_comprehension(outer) if outer else node


def none_source(node: Node) -> Node | None:
    """The declaration or assignment that lets a value be None here, when nothing has tested it."""
    if is_null(node):
        return node
    if isinstance(node, ir.Op) and node.operator in ("?:", "or", "??"):
        return next(filter(is_null, node.operands[1:]), None)
    variable = variable_of(node)
    if variable is None or not isinstance(node, ir.Name) or variable.scope is not node.scope:
        return None
    if any(start <= node.start and use is not node for start, use in _first_tests(variable)):
        return None
    for binding in reaching(node):
        site, annotation = binding.site, binding.annotation
        is_optional = annotation and not binding.keys and any(map(_names_none, (annotation, *annotation.args)))
        if is_null(binding.value) or (isinstance(site, ir.Param) and (is_optional or is_null(site.default))):
            return site
    return None


@lru_cache(maxsize=256)
def _first_tests(variable: Variable) -> list[tuple[int, ir.Name]]:
    """Two, as one of them may be the use that is asked about."""
    tests = [(_test_start(use), use) for use in variable.uses if is_tested(use) and not next_call(use)]
    return sorted(tests, key=lambda test: test[0])[:2]


def _names_none(annotation: ir.TypeRef) -> bool:
    is_direct = not isinstance(annotation.parent, ir.TypeRef) or annotation.parent.name == "|"
    return is_direct and annotation.name.rpartition(".")[2] in ("null", "undefined", "Optional")
