"""Which Django model an expression is a queryset or a row of, through managers, relations and variables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bughunt.concepts.tables.declared import table_declared_by
from bughunt.concepts.tables.django import app_of
from bughunt.concepts.tables.reading import class_value, decorators_of, members_of, outside_bases, vocabulary
from bughunt.concepts.tables.table import Relation, Table
from bughunt.facts.schema.models import model_named
from bughunt.facts.schema.relations import relation_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.values import Instance, definition_of, own_classes, resolve
from bughunt.resolve.variables import Binding, reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, string_of, unawaited

SHORTCUTS = ("get_object_or_404", "aget_object_or_404")
_DEFAULT_MANAGERS = ("objects", "_default_manager", "_base_manager")
_MAX_BINDINGS = 20


class QuerySet(NamedTuple):
    table: Table
    steps: tuple[ir.Call, ...] = ()
    """Every call that may have built it."""
    is_seen: bool = True
    """False when it comes from code that may have added annotations or other clauses."""


@memoised
def methods_by(repo: Repo, aspect: str) -> dict[str, str]:
    """Each queryset method with what it "gives", or with what it "takes"."""
    return {name: kind for kind, names in vocabulary(repo, "django")[aspect].items() for name in names.split()}


def model_class(repo: Repo, node: Node) -> Table | None:
    """The concrete model that an expression names."""
    if dotted(node) == "cls":
        return _concrete(repo, resolve(repo, node))
    if dotted(node).startswith(("self.", "cls.")) and _is_chosen_by_subclasses(node):
        return None
    is_name = isinstance(node, ir.Name | ir.Member) and not dotted(node).rpartition(".")[2].islower()
    return _concrete(repo, definition_of(repo, node)) if is_name or dotted(node) == "self.model" else None


def _is_chosen_by_subclasses(setting: Node) -> bool:
    """Code that tests its class's other settings before it uses `self.model` is written for several models."""
    tested = (each for test, _ in conditions_at(setting) for each in test.find(ir.Member))
    owner = setting.enclosing(ir.Class, across_functions=True)
    return owner is not None and any(
        dotted(each.base) in ("self", "cls") and isinstance(binding.value, ir.Literal)
        for each in tested
        for binding in declared_members(owner).get(each.name, ())
    )


def _concrete(repo: Repo, definition: object) -> Table | None:
    table = table_declared_by(repo, definition) if isinstance(definition, ir.Class) else None
    return table if table and table.library == "django" and table.name else None


@memoised
def target_of(repo: Repo, relation: Relation) -> Table | None:
    """The model at the other end, where no other of the same name can be meant."""
    target = relation.target_node
    if target is None or (label := string_of(target)) is None:
        return _concrete(repo, resolve(repo, target)) if target else None
    app, table = label.rpartition(".")[0], model_named(repo, relation.target, target.module.path)
    is_meant = table and app_of(table.node.module.path) == (app or app_of(target.module.path))
    return _concrete(repo, table.node) if table and is_meant else None


@memoised
def is_self_contained(repo: Repo, table: Table) -> bool:
    """Whether the project's own class bodies state all of the model's attributes."""
    assert isinstance(table.node, ir.Class)
    is_computed = any(
        each.keywords or any(isinstance(line, ir.If | ir.Try | ir.Loop) for line in each.body.statements)
        for each in own_classes(repo, table.node)
    )
    plain = vocabulary(repo, table.library)["plain_bases"]
    return not is_computed and set(outside_bases(repo, table.node)) <= set(plain)


def _all_of(repo: Repo, table: Table) -> QuerySet:
    return QuerySet(table, is_seen=is_self_contained(repo, table) and not managers_of(repo, table))


@memoised
def attributes_of(repo: Repo, table: Table) -> dict[str, Node]:
    """What the bodies of the model and of its bases declare: an assignment's value, else the statement."""
    members = members_of(own_classes(repo, table.node)) if isinstance(table.node, ir.Class) else {}
    return {name: each.value or each if isinstance(each, ir.Assign) else each for name, each in members.items()}


@memoised
def managers_of(repo: Repo, table: Table) -> dict[str, Node]:
    """The managers that the model declares, by name."""
    return {
        name: value
        for name, value in attributes_of(repo, table).items()
        if name == "objects" or ("manager" in dotted(value).lower() and "Taggable" not in dotted(value))
    }


@memoised
def manager_classes(repo: Repo, table: Table) -> list[ir.Class]:
    """The project's classes behind the model's managers, and the querysets that those name."""
    found: dict[ir.Class, None] = {}
    sources = [definition_of(repo, each) for each in managers_of(repo, table).values()]
    for source in sources:
        for name in (*source.find(ir.Name, deep=True), *source.find(ir.Member, deep=True)):
            is_likely = dotted(name).lower().endswith(("manager", "queryset")) and not dotted(name).islower()
            kind = resolve(repo, name) if is_likely or not isinstance(source, ir.Class) else None
            added = (
                [each for each in own_classes(repo, kind) if each not in found] if isinstance(kind, ir.Class) else []
            )
            found |= dict.fromkeys(added)
            sources += added
    return list(found)


def is_overridden(repo: Repo, table: Table, method: str) -> bool:
    return any(method in declared_members(each) for each in manager_classes(repo, table))


@memoised_cyclic
def queryset_of(repo: Repo, node: Node) -> QuerySet | None:
    match node:
        case ir.Call() if node.name == "get_queryset" and dotted(node.receiver) == "self":
            return _returned(repo, node) or (None if callee_of(repo, node) else _inherited(repo, node))
        case ir.Call(receiver=Node() as receiver) if methods_by(repo, "gives").get(node.name) in ("rows", "records"):
            below = _inherited(repo, node) if dotted(receiver) == "super()" else queryset_of(repo, receiver)
            return below and below._replace(steps=(*below.steps, node))
        case ir.Call():
            return _returned(repo, node)
        case ir.Member():
            return _manager(repo, node)
        case ir.Name():
            bindings = reaching(node)[:_MAX_BINDINGS]
            return _either(repo, [each.value for each in bindings])
        case ir.Op(operator="|" | "&" | "?:"):
            return _either(repo, node.operands[node.operator == "?:" :])
    return None


def _either(repo: Repo, choices: Sequence[Node | None]) -> QuerySet | None:
    known = [rows for each in choices if each and (rows := queryset_of(repo, each))]
    if len(known) < len(choices) or len({each.table for each in known}) != 1:
        return None
    steps = tuple(dict.fromkeys(step for each in known for step in each.steps))
    return QuerySet(known[0].table, steps, all(each.is_seen for each in known))


def _returned(repo: Repo, call: ir.Call) -> QuerySet | None:
    """What a helper gives, or a manager's own method. A subclass may add to either."""
    below = queryset_of(repo, call.receiver) if call.receiver else None
    if below:
        classes = manager_classes(repo, below.table)
        methods = [binding.site for each in classes for binding in declared_members(each).get(call.name, ())]
        results = [each.value for method in methods for each in method.find(ir.Return)]
        return below._replace(is_seen=False) if results and all(_narrows_self(repo, each) for each in results) else None
    helper = callee_of(repo, call)
    returns = helper.find(ir.Return)[:_MAX_BINDINGS] if helper else ()
    rows = _either(repo, [each.value for each in returns])
    return rows and rows._replace(is_seen=False)


@memoised_cyclic
def _narrows_self(repo: Repo, node: Node | None) -> bool | None:
    if isinstance(node, ir.Call):
        return methods_by(repo, "gives").get(node.name) == "rows" and _narrows_self(repo, node.receiver)
    if isinstance(node, ir.Name) and node.id != "self":
        return bool(reaching(node)) and all(_narrows_self(repo, each.value) for each in reaching(node))
    return isinstance(node, ir.Name)


def _manager(repo: Repo, member: ir.Member) -> QuerySet | None:
    if dotted(member) == "self.queryset":
        return _inherited(repo, member)
    if table := model_class(repo, member.base):
        if member.name not in _DEFAULT_MANAGERS and member.name not in managers_of(repo, table):
            return None
    elif (relation := _relation_at(repo, member)) and relation.is_many:
        table = target_of(repo, relation)
    return _all_of(repo, table) if table else None


def _inherited(repo: Repo, place: Node) -> QuerySet | None:
    view = place.function.owner if place.function else None
    return rows_of_view(repo, view) if view else None


@memoised_cyclic
def rows_of_view(repo: Repo, view: ir.Class) -> QuerySet | None:
    """Those of a view that names its own `queryset` or `model`, or of an admin page that is registered once."""
    name = next((each for each in ("queryset", "model") if each in declared_members(view)), None)
    decorator = decorators_of(view).get("register")
    registered = [
        call.args[0]
        for call in view.module.find(ir.Call)
        if call.name == "register" and call.args and (call is decorator or dotted(call.argument(1)) == view.name)
    ]
    source = class_value(repo, view, name) if name else registered[0] if len(registered) == 1 else None
    rows = rows_in(repo, source) if source else None
    return rows and rows._replace(is_seen=False)


def rows_in(repo: Repo, node: Node) -> QuerySet | None:
    """For a place that takes either a model or a queryset."""
    table = model_class(repo, node)
    return _all_of(repo, table) if table else queryset_of(repo, node)


def queried_by(repo: Repo, call: ir.Call) -> QuerySet | None:
    """The queryset that a method is called on, or that a shortcut is handed."""
    if call.name in SHORTCUTS:
        return rows_in(repo, call.args[0]) if call.args else None
    return queryset_of(repo, call.receiver) if call.receiver else None


def _relation_at(repo: Repo, member: ir.Member) -> Relation | None:
    owner = row_of(repo, member.base)
    is_shadowed = owner and member.name not in owner.relations and member.name in attributes_of(repo, owner)
    return relation_of(repo, owner, member.name) if owner and not is_shadowed else None


@memoised_cyclic
def row_of(repo: Repo, node: Node) -> Table | None:
    """The model of which the expression is one row."""
    node = unawaited(node)
    if isinstance(node, ir.Call) and (node.name in SHORTCUTS or methods_by(repo, "gives").get(node.name) == "row"):
        return _model_given(repo, queried_by(repo, node))
    if isinstance(node, ir.Member):
        relation = _relation_at(repo, node)
        return target_of(repo, relation) if relation and not relation.is_many else None
    if isinstance(node, ir.Name) and (bindings := [each for each in reaching(node) if not is_null(each.value)]):
        tables = {_row_bound(repo, each) for each in bindings[:_MAX_BINDINGS]}
        return tables.pop() if len(tables) == 1 else None
    return model_class(repo, node.callee) if isinstance(node, ir.Call) else None


def _row_bound(repo: Repo, binding: Binding) -> Table | None:
    site = binding.site
    if binding.value:
        return row_of(repo, binding.value)
    if isinstance(site, ir.Loop) and site.source and not binding.keys:
        return _model_given(repo, queryset_of(repo, site.source))
    if isinstance(site, ir.Assign) and site.value and binding.keys == (0,):
        call = unawaited(site.value)
        if isinstance(call, ir.Call) and methods_by(repo, "gives").get(call.name) == "pair":
            return _model_given(repo, queried_by(repo, call))
    if isinstance(site, ir.Param) and not (site.annotation and site.annotation.name == "|"):
        if site.name == "self":
            return _concrete(repo, site.function and site.function.owner)
        typed = resolve(repo, site.annotation) if site.annotation and site.kind == "positional" else None
        return _concrete(repo, typed.of) if isinstance(typed, Instance) else None
    return None


def _model_given(repo: Repo, rows: QuerySet | None) -> Table | None:
    gives = methods_by(repo, "gives")
    return rows.table if rows and all(gives[step.name] == "rows" for step in rows.steps) else None
