"""What a Python call gives, against what the statement around it needs: `await`, `for`, `with` or their async forms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.decorators import outermost_changer
from bughunt.concepts.failures.results import is_a_placeholder
from bughunt.concepts.forms import is_caught_as
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import Instance, lineage, origin_of, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_null

_MANAGERS = {
    "contextlib.contextmanager": "a context manager",
    "contextlib.asynccontextmanager": "an async context manager",
}
_FITS = {
    "await": ("a coroutine",),
    "for": ("a generator", "a plain value", "a coroutine"),  # `promise-as-value` reports the last.
    "async for": ("an async generator",),
    "with": ("a context manager", "a plain value"),
    "async with": ("an async context manager",),
}
_VALUES = (ir.Literal, ir.Template, ir.Record, ir.List, ir.Comprehension)
_PLAIN_TYPES = frozenset(
    {"str", "int", "float", "bool", "bytes", "dict", "list", "tuple", "set", "Dict", "List", "null"}
)


class Mismatch(NamedTuple):
    call: ir.Call
    callee: ir.Function
    keyword: str
    gives: str


@found_at(ir.Call)
def protocol_mismatches(repo: Repo, call: ir.Call) -> Iterator[Mismatch]:
    keyword = _keyword_before(call) if call.is_python and call.function and call.function.is_async else None
    callee = resolve(repo, call.callee) if keyword else None
    if keyword and isinstance(callee, ir.Function) and not is_a_placeholder(callee):
        gives = _kind_given(repo, callee)
        if (
            gives
            and gives not in _FITS[keyword]
            and not (_has_async_namesake(repo, callee) or is_caught_as(call, "TypeError"))
        ):
            yield Mismatch(call, callee, keyword, gives)


def _keyword_before(call: ir.Call) -> str | None:
    match call.parent:
        case ir.Await():
            return "await"
        case ir.Loop(source=source, is_async=is_async) if source is call:
            return "async for" if is_async else "for"
        case ir.With(value=value, is_async=is_async) if value is call:
            return "async with" if is_async else "with"
    return None


def _has_async_namesake(repo: Repo, function: ir.Function) -> bool:
    """A subclass may override a plain method with an async one, and an `if` may define a function twice."""
    if function.is_async:
        return False
    paths = repo.mentioning(function.name, function.module.language) if function.owner else [function.module.path]
    return any(f"async def {function.name}(" in repo.text(path) for path in paths)


def _kind_given(repo: Repo, function: ir.Function) -> str | None:
    if changer := outermost_changer(repo, function):
        return _MANAGERS.get(origin_of(repo, changer))
    if function.decorators and not all(each.text.endswith("method") for each in function.decorators):
        return None
    if function.is_generator:
        return "an async generator" if function.is_async else "a generator"
    if function.is_async:
        return "a coroutine"
    results = [each.value for each in function.find(ir.Return) if each.value and not is_null(each.value)]
    is_declared = function.returns is not None and _is_plain_type(repo, function.returns)
    is_handed_on = any(isinstance(each, ir.Call) and not each.name[:1].isupper() for each in results)
    return "a plain value" if (is_declared and not is_handed_on) or all(_is_value(repo, r) for r in results) else None


def _is_plain_type(repo: Repo, declared: ir.TypeRef) -> bool:
    if declared.name == "|":
        return all(_is_plain_type(repo, each) for each in declared.args)
    return declared.name in _PLAIN_TYPES or _is_plain_object(repo, declared)


def _is_value(repo: Repo, result: Node) -> bool:
    is_built = isinstance(result, ir.Call) and isinstance(resolve(repo, result.callee), ir.Class)
    return isinstance(result, _VALUES) or (is_built and _is_plain_object(repo, result))


def _is_plain_object(repo: Repo, node: Node) -> bool:
    """An instance of a class of the project's that takes no part in any async protocol."""
    value = resolve(repo, node)
    return isinstance(value, Instance) and all(
        "def __a" not in each.text if isinstance(each, ir.Class) else each.name.startswith(("pydantic", "django"))
        for each in lineage(repo, value.of)
    )
