"""The values that a raw query binds to its placeholders."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model
from bughunt.concepts.queries.statements import Statement
from bughunt.core.naming import words
from bughunt.resolve.constants import Options, call_options, items_of, options_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, origin_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of
from bughunt.syntax.sql.model import Expr
from bughunt.syntax.sql.placeholders import placeholders_in

_CURSORS = frozenset({"cursor", "cur", "c", "txn"})
_CARRIERS = ("values", "replacements", "bind", "params", "parameters", "vars", "args")


class Bound(NamedTuple):
    """What a call passes: `listed` by position or `named`. Both are None when it cannot be told."""

    node: Node
    listed: list[Node] | None = None
    named: Options | None = None
    is_certain: bool = True
    """False when the client is unknown and the call passes nothing: values may be bound elsewhere."""
    is_bare_text: bool = False
    """Whether a Python cursor is given one string, or one value in parentheses, in place of a tuple."""


@memoised
def bound_by(repo: Repo, query: Query) -> Bound:
    call, model = query.node, sender_model(repo, query)
    style = model.get("binds", "packed") if model else "packed"
    if model is None and call.is_python and query.sql and "$1" in query.sql.filled() and len(query.params) > 1:
        style = "spread"  # Python's one driver with `$1` placeholders takes its values so.
    passed = query.params[:-1] if model and model.get("validates") and _ends_in_schema(query) else query.params
    values = [each for each in passed if not isinstance(each, ir.Function)]
    if call.name == "prepare":
        if (run := next_call(call)) is None:
            return Bound(call)
        style, values = "spread", [each for each in run.args if not isinstance(definition_of(repo, each), ir.Function)]
    elif style == "keywords":
        return Bound(call, named=call_options(repo, call)) if len(call.args) < 2 else Bound(call)
    elif style == "spread":
        values = [each for each in values if each in call.args]
    elif not values and (record := options_of(repo, call.argument(0))).values:
        values = [record.values[key] for key in _CARRIERS if key in record.values]
    if style == "many" or "many" in call.name.lower()[-4:] or any(isinstance(each, ir.Spread) for each in values):
        return Bound(call)
    if not values:
        is_sent_as_it_is = call.name == "query" and not call.is_python and isinstance(call.parent, ir.Await)
        return Bound(call, listed=[], is_certain=bool(model) or _is_cursor_call(call) or is_sent_as_it_is)
    if style == "spread" and (call.is_python or len(values) > 1):
        return Bound(values[0], listed=values)
    if model is None and len(values) > 1:
        return Bound(call)
    is_drivers_own = call.is_python and model and "dialect" in model.library.data and origin_of(repo, call.callee)
    if (is_drivers_own or _is_cursor_call(call)) and _is_single_value(repo, values[0]):
        return Bound(values[0], is_bare_text=True)
    return _unpacked(repo, values[0], is_wrapped=model is None)


def _ends_in_schema(query: Query) -> bool:
    """Older releases of a helper take no schema, so one argument alone may be the values."""
    return len(query.params) > 1 or any(
        "schema" in words(dotted(each)) or each.text.startswith("z.") for each in query.params
    )


def _is_cursor_call(call: ir.Call) -> bool:
    return call.is_python and call.name == "execute" and not _CURSORS.isdisjoint(words(dotted(call.receiver))[-1:])


def _is_single_value(repo: Repo, value: Node) -> bool:
    definition = definition_of(repo, value)
    if isinstance(definition, ir.Template) or string_of(definition):
        return True
    site = reaching(value)[0].site if isinstance(value, ir.Name) and len(reaching(value)) == 1 else None
    if isinstance(site, ir.Param) and site.annotation:
        return site.annotation.name in ("str", "int")
    is_in_parentheses = value.module.source[value.start - 1 : value.start] == b"("
    return is_in_parentheses and isinstance(definition, ir.Name | ir.Member) and not value.text.endswith("s")


def _unpacked(repo: Repo, value: Node, *, is_wrapped: bool) -> Bound:
    definition = definition_of(repo, value)
    if isinstance(definition, ir.List):
        return Bound(value, listed=items_of(repo, value))
    if not isinstance(definition, ir.Record) and not (
        isinstance(definition, ir.Call) and dotted(definition.callee) == "dict"
    ):
        return Bound(value)
    named = options_of(repo, value)
    carrier = next((named.values[key] for key in _CARRIERS[:3] if key in named.values), None)
    return _unpacked(repo, carrier, is_wrapped=False) if carrier and is_wrapped else Bound(value, named=named)


def bound_value(repo: Repo, query: Query, statement: Statement, expr: Expr) -> Node | None:
    """The expression of the host language that a placeholder or a hole stands for."""
    expr = expr.uncast
    if expr.op == "hole":
        return statement.hole_value(expr)
    if expr.op != "param" or statement.is_routine:
        return None
    listed, named = bound_by(repo, query)[1:3]
    if expr.name and not expr.name.isdigit():
        return named.values.get(expr.name) if named else None
    earlier = [each for each in placeholders_in(statement.script) if each.start < statement.offset + expr.start]
    index = int(expr.name) - 1 if expr.name else sum(not each.name for each in earlier)
    return listed[index] if listed and index < len(listed) and (expr.name or statement.is_whole) else None
