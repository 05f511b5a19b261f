"""Drizzle tables."""

from __future__ import annotations

from bughunt.concepts.tables.reading import column_name, last_name, names_in, returned_by, text_value, vocabulary
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.resolve.constants import items_of, options_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, origin_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of


def drizzle_table(repo: Repo, call: ir.Call) -> Table | None:
    name = text_value(repo, call.argument(0)) if len(call.args) > 1 else ""
    if not name or not _declares_table(repo, call):
        return None
    table = Table(name, call)
    table.library = "drizzle"
    table.model = last_name(call.parent.target) if isinstance(call.parent, ir.Assign) else name
    columns = options_of(repo, _result(call.args[1]))
    table.is_complete = columns.is_complete
    for attribute, value in columns.values.items():
        _add_column(repo, table, attribute, value)
    if extras := _result(call.argument(2)):
        keys = [field.value for field in extras.fields] if isinstance(extras, ir.Record) else items_of(repo, extras)
        table.is_complete &= keys is not None
        for key in keys or ():
            _add_key(repo, table, key)
    for other in call.module.find(ir.Call):
        if other.name == "relations" and last_name(other.argument(0)) == table.model:
            for attribute, value in options_of(repo, _result(other.argument(1))).values.items():
                if isinstance(value, ir.Call) and (target := value.argument(0)):
                    relation = Relation(attribute, last_name(target), value.name == "many", value, target_node=target)
                    table.relations[attribute] = relation
    return table


def _declares_table(repo: Repo, call: ir.Call) -> bool:
    if call.name in vocabulary(repo, "drizzle")["tables"]:
        return True
    return call.name.lower().endswith("table") and origin_of(repo, call.callee).startswith("drizzle-orm")


def _result(node: Node | None) -> Node | None:
    return returned_by(node) or node if isinstance(node, ir.Function) else node


def _chain(node: Node) -> list[ir.Call]:
    """`text("a").notNull()` as its calls, from the first."""
    calls: list[ir.Call] = []
    current: Node | None = node
    while isinstance(current, ir.Call):
        calls.insert(0, current)
        current = current.receiver
    return calls


def _add_column(repo: Repo, table: Table, attribute: str, value: Node) -> None:
    calls, known = _chain(definition_of(repo, value)), vocabulary(repo, "drizzle")
    if not calls or isinstance(definition_of(repo, calls[0].callee), ir.Function):
        table.add(Column(attribute, attribute, "", None, False, value))
        table.is_complete = False
        return
    steps, kind = {call.name: call for call in calls[1:]}, calls[0].name.lower()
    stated = string_of(calls[0].argument(0))
    table.is_open |= stated is None and not attribute.islower()  # The `casing` setting may rename it.
    name, is_generated = stated or attribute, kind in known["generated_types"]
    is_nullable = not (is_generated or "notNull" in steps or "primaryKey" in steps)
    has_default = is_generated or any(step in known["defaults"] for step in steps)
    column = Column(name, attribute, kind, is_nullable, has_default, value.parent or value)
    table.add(column, is_unique="unique" in steps, is_primary="primaryKey" in steps)
    if (reference := steps.get("references")) and isinstance(key := _result(reference.argument(0)), ir.Member):
        on_delete = text_value(repo, options_of(repo, reference.argument(1)).values.get("onDelete"))
        table.foreign_keys.append(ForeignKey("", (name,), _owner_name(repo, key), (key.name,), value, on_delete))


def _owner_name(repo: Repo, column: ir.Member) -> str:
    owner = definition_of(repo, column.base)
    return text_value(repo, owner.argument(0)) if isinstance(owner, ir.Call) else ""


def _add_key(repo: Repo, table: Table, node: Node) -> None:
    calls = _chain(node)
    kind, steps = calls[0].name if calls else "", {call.name: call for call in calls}
    if kind in ("index", "uniqueIndex", "unique") and (on := steps.get("on") or steps.get("using")):
        columns = table.sql_names(column_name(repo, each) for each in on.args[on.name == "using" :])
        name = text_value(repo, calls[0].argument(0))
        table.indexes.append(Index(name, columns, node, kind != "index", is_partial="where" in steps))
    elif kind in ("primaryKey", "foreignKey"):
        options = options_of(repo, calls[0].argument(0)).values
        columns = table.sql_names(
            names_in(repo, options.get("columns")) or [column_name(repo, a) for a in calls[0].args]
        )
        targets = [each for each in items_of(repo, options.get("foreignColumns")) or () if isinstance(each, ir.Member)]
        if kind == "primaryKey":
            table.indexes.append(Index("", columns, node, is_unique=True, is_primary=True))
        elif targets:
            target = _owner_name(repo, targets[0]) or table.name
            table.foreign_keys.append(ForeignKey("", columns, target, tuple(each.name for each in targets), node))
    elif kind not in ("check", "pgPolicy"):
        table.is_complete = False
