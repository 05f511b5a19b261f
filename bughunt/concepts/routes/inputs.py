"""Which values the client controls, and where they flow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bughunt.concepts.iterations import iteration_of
from bughunt.concepts.routes.declared import entries
from bughunt.concepts.routes.finder import PROCEDURE_INPUTS, route_of, takes_procedure_options
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.mutation import mutations_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import Binding, reaching, variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import before_folding, dotted, is_discarded, root_of, string_of

_KEEPS_TEXT = Pattern(
    r"str|String|list|tuple|set|sorted|dict|loads|unquote\w*|decodeURI\w*|URL|URLSearchParams|join|format|concat"
    r"|replace(All)?|append|extend|push|text|dedent|values|keys|entries|from|stringify|dumps|resolve|normalize",
    re.NOFLAG,
)
_NARROWS = Pattern(
    r"int|float|bool|Number|BigInt|parseInt|parseFloat|U?UID|ObjectId|\w*[pP]arse\w*|to_?(int|number)|validate\w*",
    re.NOFLAG,
)
_LOSES_TEXT = Pattern(r"length|size|is\w+|includes|(starts|ends)_?with|index_?of|has|test|count|some|every")
_VALIDATES = Pattern(r"test|(full)?match|includes|has|indexOf|is_?\w+|\w*(valid|allow|safe)\w*")
_ASSERTS = Pattern(r"(assert|validate|ensure|check|verify)\w*")
_NARROW_TYPE = Pattern(
    r"\b(int|float|bool|number|boolean|Literal|date|datetime|Decimal)\b|uuid|enum|regex|pattern|Parse\w+Pipe|refine"
)
_FREE_TYPE = Pattern(r"\b(str|string|any|dict|unknown)\b")
_PASSING_OPERATORS = frozenset({"+", "%", "/", "or", "and", "??", "default", "collect"})
_MAX_STEPS = 300
_MAX_FOREIGN_WRITES = 20
"""A global that every handler writes has one for each."""


class ClientValue(NamedTuple):
    node: Node
    """Where it is read from the request, or the use of the handler's parameter."""
    keys: tuple[str, ...]
    """The way to it within the request: ("body", "order", "id")."""
    is_narrowed: bool
    """Whether a conversion, schema or test on the way keeps it from being free text."""

    @property
    def key(self) -> str:
        return self.keys[-1] if self.keys else ""


def client_input_in(repo: Repo, node: Node) -> Node | None:
    """The request-controlled text, if any, that flows into an expression unvalidated, within its function."""
    return next((value.node for value in client_values_in(repo, node) if not value.is_narrowed), None)


@memoised
def client_values_in(repo: Repo, node: Node) -> list[ClientValue]:
    """Every client's value that the expression holds. What is looked up by such a value is not one."""
    return list(_Tracer(repo).trace(node, (), False))


@memoised
def _spellings(repo: Repo, language: Language) -> dict[str, bool]:
    """Each way to read the request, and whether a schema has parsed what it gives."""
    kinds = (("inputs", False), ("parsed_inputs", True))
    return {text.removesuffix("()"): parsed for key, parsed in kinds for _, text in entries(repo, language, key)}


class _Tracer:
    """Walks from a use back to the request. `keys` are those that the use takes from the node at hand."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self.seen: set[tuple[Node, tuple[str, ...], bool]] = set()

    def trace(
        self, node: Node, keys: tuple[str, ...], narrowed: bool, whole: Node | None = None
    ) -> Iterator[ClientValue]:
        if (node, keys, narrowed) in self.seen or len(self.seen) > _MAX_STEPS:
            return
        self.seen.add((node, keys, narrowed))
        whole = whole or node
        match node:
            case ir.Name():
                yield from self._name(node, keys, narrowed, whole)
            case ir.Member():
                if not _LOSES_TEXT.fullmatch(node.name) or node.name.startswith(("iss", "iso", "isb")):
                    yield from self.trace(node.base, (node.name, *keys), narrowed, whole)
            case ir.Index():
                yield from self.trace(node.base, (*filter(None, [string_of(node.key)]), *keys), narrowed, whole)
            case ir.Call():
                yield from self._call(node, keys, narrowed, whole)
            case ir.Record():
                fields = (each for each in node.fields if not keys or each.key in (None, keys[0]))
                for each in fields:
                    yield from self.trace(each.value, keys[1:] if each.key else keys, narrowed)
            case ir.Op(operator="?:"):
                yield from self._each(node.operands[1:], keys, narrowed)
            case ir.Op():
                yield from self._each(node.operands if node.operator in _PASSING_OPERATORS else (), keys, narrowed)
            case ir.Comprehension():
                yield from self.trace(node.element, keys, narrowed)
            case ir.Await() | ir.Spread() | ir.Field():
                yield from self.trace(node.value, keys, narrowed, whole if isinstance(node, ir.Await) else None)
            case ir.Template() | ir.List():
                yield from self._each(node.children(), (), narrowed)

    def _each(self, nodes: Iterable[Node | None], keys: tuple[str, ...], narrowed: bool) -> Iterator[ClientValue]:
        for node in filter(None, nodes):
            yield from self.trace(node, keys, narrowed)

    def _call(self, call: ir.Call, keys: tuple[str, ...], narrowed: bool, whole: Node) -> Iterator[ClientValue]:
        name, receiver = call.name, call.receiver
        if name == "keys" and _has_own_keys(call.argument(0) or receiver):
            return
        if dotted(call.callee) == "JSON.parse" or _KEEPS_TEXT.fullmatch(name):
            is_filtered = name.startswith("replace") and any("[^" in each.text for each in call.args[:1])
            yield from self._each([receiver, *call.args, *call.keywords], keys, narrowed or is_filtered)
        elif _NARROWS.fullmatch(name) and call.args:
            yield from self.trace(call.args[0], keys, True)
        elif receiver is None or _LOSES_TEXT.fullmatch(name):
            return
        elif name in ("map", "flatMap") and call.args:
            mapper = call.args[0]
            results = [each.value for each in mapper.find(ir.Return)] if isinstance(mapper, ir.Function) else []
            yield from self._each(results, keys, narrowed) if results else self.trace(receiver, keys, True)
        else:
            key = string_of(call.argument(0))
            is_getter = name in ("get", "getlist", "getAll", "pop")
            taken = [key] if is_getter and dotted(call.callee) not in self._spelled(call) else [name, key]
            if not is_getter and dotted(call.callee).removeprefix("self.") not in self._spelled(call):
                taken = [name, key] if dotted(call.callee) in self._spelled(call) else []
            narrowed = narrowed or call.argument(None, "type") is not None
            yield from self.trace(receiver, (*filter(None, taken), *keys), narrowed, whole)

    def _spelled(self, node: Node) -> dict[str, bool]:
        return _spellings(self.repo, node.module.language)

    def _name(self, name: ir.Name, keys: tuple[str, ...], narrowed: bool, whole: Node) -> Iterator[ClientValue]:
        bindings = reaching(name)
        way = (name.id, *keys)[1 if name.id in ("self", "this") and keys[:1] == ("request",) else 0 :]
        is_handed = all(isinstance(each.site, ir.Param | ir.Import) for each in bindings)
        for length in (2, 3) if is_handed else ():
            if (is_parsed := self._spelled(name).get(".".join(way[:length]))) is not None:
                yield ClientValue(whole, way[1:], narrowed or is_parsed or _is_validated(whole))
                return
        variable = variable_of(name)
        surplus = max(0, len(variable.foreign) - _MAX_FOREIGN_WRITES) if variable else 0
        for binding in bindings[: len(bindings) - surplus]:  # Other functions' writes come last.
            for value in self._bound(binding, keys, narrowed, whole):
                yield value._replace(is_narrowed=value.is_narrowed or _is_validated(whole))

    def _bound(self, binding: Binding, keys: tuple[str, ...], narrowed: bool, whole: Node) -> Iterator[ClientValue]:
        site = binding.site
        keys = (*(key for key in binding.keys if isinstance(key, str)), *keys)
        if _is_own_key(binding):
            return
        if isinstance(site, ir.Param):
            yield from self._parameter(site, keys, narrowed, whole)
        elif site.function is not None and (source := source_of(binding)):
            yield from self.trace(source, keys, narrowed)
            if isinstance(site, ir.Assign) and site.operator != "=":
                yield from self.trace(site.target, keys, narrowed)
            variable = variable_of(binding.target)
            for change in mutations_of(variable) if variable and isinstance(source, ir.List | ir.Record) else ():
                added = (
                    change.args
                    if isinstance(change, ir.Call)
                    else [change.value]
                    if isinstance(change, ir.Assign)
                    else []
                )
                yield from self._each(added if not keys else (), (), narrowed)

    def _parameter(self, param: ir.Param, keys: tuple[str, ...], narrowed: bool, whole: Node) -> Iterator[ClientValue]:
        function = param.function
        holder = function.parent if function else None
        if isinstance(holder, ir.Call) and holder.receiver and iteration_of(holder):
            is_position = function and function.params.index(param) == (2 if holder.name == "reduce" else 1)
            if not is_position:
                yield from self.trace(holder.receiver, keys, narrowed)
            return
        route = route_of(self.repo, function)
        is_input = bool(keys) and keys[0] in PROCEDURE_INPUTS
        if route is None and is_input and function and takes_procedure_options(function):
            yield ClientValue(whole, keys, True)
        if route is None or param not in route.client_params:
            return
        if route.is_procedure and isinstance(route.node, ir.Call):
            if is_input:
                yield ClientValue(whole, keys, narrowed or not _is_free_in_schema(self.repo, route, keys[1:]))
        else:
            sent_as = (string_of(each.argument(0)) for each in param.decorators if isinstance(each, ir.Call))
            way = (*filter(None, [next(sent_as, None) or param.name]), *keys)
            yield ClientValue(whole, way, narrowed or not _is_free(route, param, keys))


def _is_own_key(binding: Binding) -> bool:
    """The `key` of `for key in fields` or `for key, value in fields.items()`, or of a callback to the same effect."""
    site = binding.site
    if isinstance(site, ir.Param):
        holder = site.function.parent if site.function else None
        source = holder.receiver if isinstance(holder, ir.Call) else None
    else:
        source = site.source if isinstance(site, ir.Loop) else None
    if isinstance(source, ir.Call) and source.name in ("items", "entries"):
        return binding.keys[-1:] == (0,) and _has_own_keys(source.argument(0) or source.receiver)
    return isinstance(site, ir.Loop) and _has_own_keys(source)


def _has_own_keys(held: Node | None) -> bool:
    """Whether it is a record of which the code spells out every key, those that it adds later too."""
    variable = variable_of(held) if isinstance(held, ir.Name) else None
    records = [binding.value for binding in variable.bindings] if variable else [held]
    if not all(isinstance(each, ir.Record) and each.is_complete for each in records):
        return False
    targets = (
        (each.target if isinstance(each, ir.Assign) else None for each in mutations_of(variable)) if variable else ()
    )
    return all(isinstance(each, ir.Member) or (isinstance(each, ir.Index) and string_of(each.key)) for each in targets)


def _is_free(route: Route, param: ir.Param, keys: tuple[str, ...]) -> bool:
    if re.search(rf"<(int|float|uuid|any\(.*\)):{param.name}>", route.path or ""):
        return False
    if (route.is_socket or route.is_procedure) and not param.is_python:
        return True  # Nothing enforces the declared type of a message.
    if _NARROW_TYPE.search(param.text.removeprefix(param.name)):
        return False
    return param.annotation is None or bool(_FREE_TYPE.search(param.annotation.text))


def _is_free_in_schema(repo: Repo, route: Route, keys: tuple[str, ...]) -> bool:
    schema = definition_of(repo, route.schema) if route.schema else None
    for key in keys:
        fields = [each for each in schema.find(ir.Field) if each.key == key] if schema else []
        schema = definition_of(repo, fields[0].value) if fields else None
    return schema is not None and "string" in schema.text and not _NARROW_TYPE.search(schema.text)


def _replaces_a_stranger(binding: Binding, use: Node) -> bool:
    """As `if order not in ALLOWED: order = "desc"` does, on every way to the use."""
    branch = binding.site.parent
    choice = branch.parent if branch and isinstance(binding.value, ir.Literal) else None
    if not isinstance(choice, ir.If) or choice.then is not branch:
        return False
    name = re.escape(binding.target.text)
    is_outside = re.fullmatch(rf"{name} not in .*|![^&]*\.(includes|has)\({name}\)", choice.test.text, re.DOTALL)
    return bool(is_outside) and " and " not in choice.test.text and always_before(choice.test, use)


def _is_validated(use: Node) -> bool:
    """Whether a test on the way here, or an earlier asserting call, looks into this very value."""
    spelled = before_folding(use).text

    def is_subject(node: Node | None) -> bool:
        return node is not None and before_folding(node).text == spelled

    for test, holds in conditions_at(use):
        for op in test.find(ir.Op):
            is_bounded = op.operator in ("in", "not in") or (op is test and op.operator == ("==" if holds else "!="))
            if is_bounded and is_subject(op.operands[0]):
                return True
        for call in test.find(ir.Call):
            is_type_test = call.name in ("isinstance", "isArray", "isString")
            is_searched = call.name in ("includes", "indexOf") and isinstance(call.receiver, ir.Call)
            if (
                _VALIDATES.fullmatch(call.name)
                and not is_type_test
                and any(map(is_subject, call.args if is_searched else [call.receiver, *call.args]))
            ):
                return True
    variable = variable_of(root_of(use))
    if variable and any(_replaces_a_stranger(each, use) for each in variable.own[1:]):
        return True
    calls = (each.enclosing(ir.Call) for each in variable.uses) if variable and use.function else ()
    return any(
        _ASSERTS.fullmatch(call.name)
        and is_discarded(call)
        and any(map(is_subject, call.args))
        and always_before(call, use)
        for call in filter(None, calls)
    )
