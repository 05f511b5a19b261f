"""Sequelize models: decorated classes, `Model.init(…)` and `sequelize.define(…)`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from bughunt.concepts.tables.reading import (
    argument_of,
    decorators_of,
    flag,
    last_name,
    names_in,
    outside_bases,
    plural,
    record_argument,
    snake_case,
    text_value,
    vocabulary,
)
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.resolve.constants import Options, items_of, options_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import own_classes
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_Attributes = dict[str, tuple[Node, dict[str, Node]]]
"""Each attribute's declaration and options."""
_DECORATED_OPTIONS = {
    "PrimaryKey": "primaryKey",
    "Unique": "unique",
    "AllowNull": "allowNull",
    "Default": "defaultValue",
    "AutoIncrement": "autoIncrement",
}


def sequelize_table(repo: Repo, model: ir.Class) -> Table | None:
    decorator = decorators_of(model).get("Table")
    if decorator is None and "Model" not in outside_bases(repo, model):
        return None
    for call in () if decorator else model.module.find(ir.Call, deep=True):
        if call.name == "init" and len(call.args) == 2 and _is_called_on(call, model.name, model):
            return _plain_table(repo, model, model.name, call.args[0], call.args[1])
    return _decorated_table(repo, model, options_of(repo, record_argument(decorator))) if decorator else None


def defined_table(repo: Repo, call: ir.Call) -> Table | None:
    name = text_value(repo, call.argument(0)) if call.name == "define" and call.receiver and len(call.args) > 1 else ""
    is_model = name and isinstance(call.args[1], ir.Record | ir.Name) and call.module.mentions(b"sequelize")
    return _plain_table(repo, call, name, call.args[1], call.argument(2)) if is_model else None


def _is_called_on(call: ir.Call, name: str, model: Node) -> bool:
    receiver = last_name(call.receiver)
    return receiver == name or (receiver in ("this", "super") and model.contains(call))


def _plain_table(repo: Repo, node: Node, name: str, attributes: Node, options: Node | None) -> Table:
    declared = options_of(repo, attributes)
    fields: _Attributes = {}
    for attribute, value in declared.values.items():
        fields[attribute] = (value.parent or value, options_of(repo, value).values or {"type": value})
    table = _table(repo, node, name, fields, options_of(repo, options))
    table.is_complete &= declared.is_complete
    table.is_open = True  # Associations, which may be declared anywhere, add their keys.
    variable = last_name(node.parent.target) if isinstance(node.parent, ir.Assign) else name
    kinds = vocabulary(repo, "sequelize")["relations"]
    for call in node.module.find(ir.Call, deep=True):
        if call.name in kinds and call.args and _is_called_on(call, variable, node):
            target, is_many = last_name(call.args[0]), kinds[call.name]
            alias = text_value(repo, options_of(repo, call.argument(1)).values.get("as"))
            alias = alias or (plural(target) if is_many else target)
            table.relations[alias] = Relation(alias, target, is_many, call, target_node=call.args[0])
    return table


def _decorated_table(repo: Repo, model: ir.Class, options: Options) -> Table:
    known, classes = vocabulary(repo, "sequelize"), own_classes(repo, model)
    # An accessor has two declarations, and a subclass may declare a column again only to narrow its type.
    decorated = {
        name: binding.site
        for each in reversed(classes)
        for name, bindings in declared_members(each).items()
        for binding in bindings
        if decorators_of(binding.site)
    }
    fields: _Attributes = {}
    relations, mark = {}, ""
    for name, member in decorated.items():
        decorators = decorators_of(member)
        if any(each in decorators for each in known["columns"]):
            column = decorators.get("Column") or decorators.get("Attribute")
            values = dict(options_of(repo, record_argument(column)).values)
            if (kind := argument_of(column, 0)) and not isinstance(kind, ir.Record):
                values["type"] = kind
            values |= {
                key: argument_of(decorators[each], 0) or decorators[each]
                for each, key in _DECORATED_OPTIONS.items()
                if each in decorators
            }
            fields[name] = (member, values)
        mark = name if "DeletedAt" in decorators else mark
        for method, is_many in known["relations"].items():
            if target := argument_of(decorators.get(method[0].upper() + method[1:]), 0):
                relations[name] = Relation(name, last_name(target), is_many, member, target_node=target)
    table = _table(repo, model, model.name, fields, options, mark)
    table.relations = relations
    table.is_complete &= outside_bases(repo, model) == ["Model"]
    table.is_open = True
    return table


def _table(repo: Repo, node: Node, name: str, fields: _Attributes, options: Options, mark: str = "") -> Table:
    values = options.values
    spelled = snake_case if flag(repo, values.get("underscored")) else str
    base = text_value(repo, values.get("modelName")) or name
    derived = base if flag(repo, values.get("freezeTableName")) else spelled(plural(base))
    table = Table(text_value(repo, values.get("tableName")) or derived, node)
    table.model, table.library, table.is_complete = name, "sequelize", options.is_complete
    shared_keys = defaultdict(list)
    for attribute, (declaration, field) in fields.items():
        if last_name(field.get("type")) != "VIRTUAL":
            column = text_value(repo, field.get("field")) or spelled(attribute)
            _add_column(repo, table, column, attribute, declaration, field)
            if key := text_value(repo, field.get("unique")):
                shared_keys[key].append(column)
    table.indexes += [Index(key, tuple(columns), node, is_unique=True) for key, columns in shared_keys.items()]
    if not table.primary_key:
        table.add(Column("id", "id", "integer", False, True, node), is_primary=True)
    has_timestamps = flag(repo, values.get("timestamps"), True)
    for stamp in ("createdAt", "updatedAt") if has_timestamps else ():
        if flag(repo, values.get(stamp), True) and not table.column(
            attribute := text_value(repo, values.get(stamp)) or stamp
        ):
            table.add(Column(spelled(attribute), attribute, "date", False, True, node))
    for stamp in ("createdAt", "updatedAt"):
        if flag(repo, values.get(stamp), True) is False:
            table.columns.pop(spelled(stamp), None)
    if has_timestamps and flag(repo, values.get("paranoid"), bool(mark)):
        mark = mark or text_value(repo, values.get("deletedAt")) or "deletedAt"
        if not table.column(mark):
            table.add(Column(spelled(mark), mark, "date", True, False, node))
        table.deleted_mark, table.hides_deleted = mark, True
    for item in items_of(repo, values.get("indexes")) or ():
        index = options_of(repo, item).values
        columns, is_unique = table.sql_names(names_in(repo, index.get("fields")) or [""]), "unique" in index
        table.indexes.append(
            Index(text_value(repo, index.get("name")), columns, item, is_unique, False, "where" in index)
        )
    return table


def _add_column(repo: Repo, table: Table, name: str, attribute: str, node: Node, field: Mapping[str, Node]) -> None:
    is_primary = flag(repo, field.get("primaryKey")) is not False
    # A model that says nothing of nulls leaves that to the migrations.
    allows = field.get("allowNull")
    is_nullable = False if is_primary else last_name(allows) == "AllowNull" or flag(repo, allows, None)
    has_default = "defaultValue" in field or "autoIncrement" in field
    is_unique = flag(repo, field.get("unique")) is not False and not text_value(repo, field.get("unique"))
    column = Column(name, attribute, last_name(field.get("type")).lower(), is_nullable, has_default, node)
    table.add(column, is_unique=is_unique, is_primary=is_primary)
    reference = options_of(repo, field.get("references")).values
    if target := text_value(repo, reference.get("model")):
        key, on_delete = text_value(repo, reference.get("key")), text_value(repo, field.get("onDelete")).lower()
        table.foreign_keys.append(ForeignKey("", (name,), target, (key,) if key else (), node, on_delete))
