"""The values that JSON cannot carry. `concepts/payloads/codec.py` describes the models."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.payloads.codec import TOPIC
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.lookup import model_of_query
from bughunt.facts.schema.rows import gives_models, query_behind
from bughunt.resolve.calls import callee_of, libraries, model_of
from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, Instance, definition_of, lineage, own_classes, resolve
from bughunt.resolve.variables import reaching
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, string_of, unawaited

ROW = "database row"
_NUMPY = "NumPy value"
_PATH = "Path"
_LAZY = "lazy sequence"
_LOADS_PLAIN = Pattern(r"as_?(decimal|uuid) ?= ?False|mode: .number")
_CONVERTS_FIELDS = Pattern(r"serializer|exclude|__post_init__")
_KEPT_BY_ARITHMETIC = ("datetime", "Decimal", "BigInt", _NUMPY)
_LOAD_BIGINTS = ("prisma", "drizzle")  # The others give strings.
_MAX_DEPTH = 6


def uncarried_in(repo: Repo, node: Node, depth: int = 0) -> Iterator[tuple[Node, str]]:
    """The parts of a value that JSON has no form for, each with its kind, through variables and helpers."""
    node = unawaited(node)
    value = unawaited(definition_of(repo, node)) if isinstance(node, ir.Name) else node
    if depth > _MAX_DEPTH or _is_type_tested(node):
        return
    if kind := _kind_of(repo, value):
        yield node, kind
        return
    yield from _dumped_fields(repo, value)
    for part in _parts_of(repo, value):
        yield from uncarried_in(repo, part, depth + 1)


def _dumped_fields(repo: Repo, dump: Node) -> Iterator[tuple[Node, str]]:
    """Pydantic's `model_dump()` and a dataclass's `asdict` leave each field's value as it is."""
    if (
        not isinstance(dump, ir.Call)
        or not dump.is_python
        or dump.keywords
        or not isinstance(dump.parent, ir.Call | ir.Field)
    ):
        return
    is_method = dump.name in ("model_dump", "dict") and not dump.args
    dumped = dump.receiver if is_method else dump.argument(0) if dump.name == "asdict" else None
    known = resolve(repo, dumped) if dumped else None
    if not isinstance(known, Instance) or callee_of(repo, dump):
        return
    classes = own_classes(repo, known.of)
    if any(_CONVERTS_FIELDS.search(each.text) for each in classes):
        return
    kinds = _kinds_by(repo, Language.PYTHON, "declared")
    for field in (each for each in known.of.body.statements if isinstance(each, ir.Assign)):
        if field.annotation and (kind := kinds.get(field.annotation.name.rpartition(".")[2])):
            yield field.target, kind


def _is_type_tested(node: Node) -> bool:
    tests = conditions_at(node) if isinstance(node, ir.Name) else ()
    return any(node.text in test.text and ("instance" in test.text or "typeof" in test.text) for test, _ in tests)


def _parts_of(repo: Repo, value: Node) -> list[Node]:
    match value:
        case ir.Record() | ir.List():
            changes = changes_to(value)
            stored = {string_of(getattr(getattr(each, "target", None), "key", None)): each for each in changes}
            if isinstance(value, ir.Record) and None in stored:
                return []  # Any entry may have been converted in place.
            written = [part for part in value.children() if not (isinstance(part, ir.Field) and part.key in stored)]
            later = [each.args[-1:] if isinstance(each, ir.Call) else each.children()[-1:] for each in stored.values()]
            return [part for parts in (written, *later) for part in parts if part and not isinstance(part, ir.Spread)]
        case ir.Field():
            return [] if isinstance(value.value, ir.Spread) else [value.value]
        case ir.Name():
            return _values_beside_null(value)
        case ir.Comprehension():
            return [value.element]
        case ir.Op(operator="?:"):
            return value.operands[1:]
        case ir.Call() if (callee := callee_of(repo, value)) and not callee.decorators and not value.is_new:
            return [each.value for each in callee.find(ir.Return) if each.value and not _is_for_one_type(each)]
    return []


def _is_for_one_type(result: ir.Return) -> bool:
    """A helper that picks its result by the type of its argument may never be given that type."""
    return any(holds and ("instance" in test.text or "typeof" in test.text) for test, holds in conditions_at(result))


def _values_beside_null(name: ir.Name) -> list[Node]:
    """`tags = None`, and later `tags = {…}` on some path."""
    values = [binding.value for binding in reaching(name)]
    given = [each for each in values if not (each and is_null(each))]
    return [given[0]] if len(given) == 1 < len(values) and given[0] else []


def _kind_of(repo: Repo, value: Node) -> str | None:
    if isinstance(value, ir.List | ir.Comprehension):
        return {"set": "set", "generator": _LAZY}.get(value.kind)
    if isinstance(value, ir.Literal | ir.Opaque):
        return "BigInt" if not value.is_python and value.text[:-1].isdigit() and value.text[-1] == "n" else None
    if isinstance(value, ir.Op) and value.operator == "/" and value.is_python:
        return next((_PATH for each in value.operands if _kind_of(repo, definition_of(repo, each)) == _PATH), None)
    if isinstance(value, ir.Member) and (kind := _column_kind(repo, value)):
        return kind
    if isinstance(value, ir.Op) and value.operator in ("+", "-", "*"):
        kinds = (_kind_of(repo, definition_of(repo, operand)) for operand in value.operands[:4])
        is_text = any(isinstance(each, ir.Template) or string_of(each) is not None for each in value.operands)
        return None if is_text else next((kind for kind in kinds if kind in _KEPT_BY_ARITHMETIC), None)
    if isinstance(value, ir.Call):
        if value.name == "float" and (string_of(value.argument(0)) or "").lower().lstrip("-") in ("nan", "inf"):
            return "NaN"
        if value.name == "encode" and value.is_python and value.receiver and _takes_only_encoding(value):
            return "byte string"
        if value.name in ("keys", "values", "items") and value.is_python and not value.args and _is_dict(repo, value):
            return _LAZY
        if value.name in ("sum", "max", "min", "prod") and _reduces_integers(repo, value):
            return _NUMPY
        if dotted(value.callee) == "sum" and isinstance(terms := value.argument(0), ir.Comprehension):
            return "Decimal" if _kind_of(repo, terms.element) == "Decimal" else None
        model = model_of(repo, value, TOPIC)
        if model and model.role == "row":
            rows = (definition_of(repo, each) or each for each in (value.receiver, *value.args[:1]) if each)
            return None if any(".values" in dotted(each) for each in rows) else ROW
    sites = [binding.site for binding in reaching(value)] if isinstance(value, ir.Name) else []
    if sites and value.is_python and all(isinstance(site, ir.Catch) for site in sites):
        return "caught exception"
    if sites[1:] and all(isinstance(site, ir.Assign) and site.operator in ("+=", "-=") for site in sites[1:]):
        start = sites[0].value if isinstance(sites[0], ir.Assign) else None
        return _kind_of(repo, start) if isinstance(start, ir.Call) else None
    if not isinstance(value, ir.Call | ir.Name | ir.Member) or _is_ambiguous(value):
        return None
    known = resolve(repo, value)
    if isinstance(known, Instance):
        bases = [base.name for base in lineage(repo, known.of) if isinstance(base, External)]
        return ROW if any(name.endswith(("models.Model", "().Model", "DeclarativeBase")) for name in bases) else None
    return _kinds_by(repo, value.module.language, "makes").get(known.name) if isinstance(known, External) else None


def _is_dict(repo: Repo, view: ir.Call) -> bool:
    made = definition_of(repo, view.receiver) if view.receiver else None
    return isinstance(made, ir.Record) or (isinstance(made, ir.Comprehension) and made.kind == "dict")


def _takes_only_encoding(call: ir.Call) -> bool:
    encoding = string_of(call.args[0]) if call.args else "utf-8"
    return not call.keywords and (encoding or "").lower() in ("utf-8", "utf8", "ascii")


def _column_kind(repo: Repo, read: ir.Member) -> str | None:
    """For `order.total`, where the function loaded `order` itself and does not set the field."""
    bindings = reaching(read.base) if isinstance(read.base, ir.Name) else []
    site = bindings[0].site if len(bindings) == 1 and not bindings[0].keys else None
    source = site.value if isinstance(site, ir.Assign) else site.source if isinstance(site, ir.Loop) else None
    query = query_behind(repo, source) if source else None
    table = model_of_query(repo, query) if query and query.sql is None and gives_models(query) else None
    column = table.column(read.name) if table else None
    if table is None or (not read.is_python and table.library not in _LOAD_BIGINTS):
        return None
    if column is None or _LOADS_PLAIN.search(column.node.text):
        return None
    if any(each.target.text == read.text for each in read.scope.find(ir.Assign)):
        return None
    return _kinds_by(repo, read.module.language, "columns").get(column.type.partition("(")[0])


def _reduces_integers(repo: Repo, call: ir.Call) -> bool:
    """The sum of an integer array is NumPy's `int64`, where that of floats is a `float`."""
    array = definition_of(repo, call.args[0] if call.args else call.receiver or call)
    is_mask = isinstance(array, ir.Op) and array.operator in ("==", "!=", "<", ">", "<=", ">=")
    array = definition_of(repo, array.operands[0]) if isinstance(array, ir.Op) and is_mask else array
    if array is call or not isinstance(array, ir.Call) or _kind_of(repo, array) != _NUMPY:
        return False
    is_written_out = not array.keywords and not any(each.find(ir.Name) for each in array.args)
    is_whole = (
        is_written_out
        and array.name in ("array", "arange")
        and all(type(e.value) is int for e in array.find(ir.Literal))
    )
    return is_mask or is_whole


def _is_ambiguous(value: Node) -> bool:
    bindings = reaching(value) if isinstance(value, ir.Name) else []
    return len(bindings) > 1 or any(each.annotation and each.annotation.name == "|" for each in bindings)


@memoised
def _kinds_by(repo: Repo, language: Language, key: str) -> dict[str, str]:
    tables = (library.data.get(key, {}) for library in libraries(repo, TOPIC) if library.language is language)
    return {origin: kind for table in tables for kind, origins in table.items() for origin in origins}
