"""Where values become JSON, and which values cannot. The topic of the models is `json`.

Roles: `encode`, `decode`, `respond` (encodes a response body) and `row` (gives a model instance or a query set).
An encoder's `carries` lists the kinds that it can write after all. A library's `[makes]` lists, for each kind, the
origins of such values; `[returned_through]` names a parameter that a framework encodes after the function has run.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.models.library import CallModel
from bughunt.resolve.calls import callee_of, libraries, model_of
from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, Instance, definition_of, lineage, resolve
from bughunt.resolve.variables import reaching
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of, string_of, unawaited

ROW = "database row"
_TOPIC = "json"
_NUMPY = "NumPy value"
_KEPT_BY_ARITHMETIC = ("datetime", "Decimal", "BigInt", _NUMPY)
_MAX_DEPTH = 6


class Encoding(NamedTuple):
    node: Node
    values: list[Node]
    carries: list[str]
    label: str


def json_role(repo: Repo, node: Node | None) -> str | None:
    model = _coder(repo, node) if isinstance(node, ir.Call) and node.args else None
    return model.role if model else None


def _coder(repo: Repo, call: ir.Call) -> CallModel | None:
    """A receiver is resolved only if the call's spelling has to do with JSON."""
    receiver = call.receiver
    is_suspect = receiver is None or "json" in f"{call.name} {getattr(receiver, 'id', '')}".lower()
    return model_of(repo, call, _TOPIC) if is_suspect else None


@memoised
def encodings(repo: Repo, module: ir.Module) -> list[Encoding]:
    """The encoders that have not been given a converter of the caller's own."""
    found = list(_returned_through(repo, module))
    for call in module.find(ir.Call, deep=True):
        model = _coder(repo, call) if call.args or call.keywords else None
        if model is None or model.role not in ("encode", "respond"):
            continue
        has_replacer = not call.is_python and len(call.args) > 1 and not isinstance(call.args[1], ir.Literal)
        if not has_replacer and not any(field.key in (None, "default", "cls", "encoder") for field in call.keywords):
            values = call.args[:1] or [field.value for field in call.keywords]
            found.append(Encoding(call, values, model.get("carries", []), f"`{dotted(call.callee)}`"))
    return found


def _returned_through(repo: Repo, module: ir.Module) -> Iterator[Encoding]:
    for way in filter(None, (library.data.get("returned_through") for library in libraries(repo, _TOPIC))):
        for function in module.find(ir.Function) if module.path.rpartition("/")[2] == way["file"] else ():
            if function.name in way["functions"] and [param.name for param in function.params] == [way["parameter"]]:
                for assign in function.find(ir.Assign):
                    is_stored = isinstance(assign.target, ir.Index) and root_of(assign.target).text == way["parameter"]
                    if is_stored and assign.value:
                        yield Encoding(assign, [assign.value], [], f"the reply of `{function.name}`")


def uncarried_in(repo: Repo, node: Node, depth: int = 0) -> Iterator[tuple[Node, str]]:
    """The parts of a value that JSON has no form for, each with its kind, through variables and helpers."""
    node = unawaited(node)
    value = unawaited(definition_of(repo, node)) if isinstance(node, ir.Name) else node
    if depth > _MAX_DEPTH or _is_type_tested(node):
        return
    if kind := _kind_of(repo, value):
        yield node, kind
        return
    for part in _parts_of(repo, value):
        yield from uncarried_in(repo, part, depth + 1)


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
        case ir.Comprehension():
            return [value.element]
        case ir.Op(operator="?:"):
            return value.operands[1:]
        case ir.Call() if (callee := callee_of(repo, value)) and not callee.decorators and not value.is_new:
            return [each.value for each in callee.find(ir.Return) if each.value]
    return []


def _kind_of(repo: Repo, value: Node) -> str | None:
    if isinstance(value, ir.List | ir.Comprehension):
        return "set" if value.kind == "set" else None
    if isinstance(value, ir.Literal | ir.Opaque):
        return "BigInt" if not value.is_python and value.text[:-1].isdigit() and value.text[-1] == "n" else None
    if isinstance(value, ir.Op) and value.operator in ("+", "-", "*"):
        kinds = (_kind_of(repo, definition_of(repo, operand)) for operand in value.operands[:4])
        is_text = any(isinstance(each, ir.Template) or string_of(each) is not None for each in value.operands)
        return None if is_text else next((kind for kind in kinds if kind in _KEPT_BY_ARITHMETIC), None)
    if isinstance(value, ir.Call):
        if value.name == "float" and (string_of(value.argument(0)) or "").lower().lstrip("-") in ("nan", "inf"):
            return "NaN"
        if value.name in ("sum", "max", "min", "prod") and _reduces_integers(repo, value):
            return _NUMPY
        model = model_of(repo, value, _TOPIC)
        if model and model.role == "row":
            return None if ".values" in dotted(value.receiver) else ROW
    sites = [binding.site for binding in reaching(value)] if isinstance(value, ir.Name) else []
    if sites[1:] and all(isinstance(site, ir.Assign) and site.operator in ("+=", "-=") for site in sites[1:]):
        start = sites[0].value if isinstance(sites[0], ir.Assign) else None
        return _kind_of(repo, start) if isinstance(start, ir.Call) else None
    if not isinstance(value, ir.Call | ir.Name | ir.Member) or _is_ambiguous(value):
        return None
    known = resolve(repo, value)
    if isinstance(known, Instance):
        bases = [base.name for base in lineage(repo, known.of) if isinstance(base, External)]
        return ROW if any(name.endswith(("models.Model", "().Model", "DeclarativeBase")) for name in bases) else None
    return _makers(repo, value.module.language).get(known.name) if isinstance(known, External) else None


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
def _makers(repo: Repo, language: Language) -> dict[str, str]:
    tables = (library.data.get("makes", {}) for library in libraries(repo, _TOPIC) if library.language is language)
    return {origin: kind for table in tables for kind, origins in table.items() for origin in origins}
