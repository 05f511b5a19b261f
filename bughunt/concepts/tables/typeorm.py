"""TypeORM entities."""

from __future__ import annotations

from bughunt.concepts.tables.reading import (
    argument_of,
    decorators_of,
    flag,
    last_name,
    members_of,
    names_in,
    outside_bases,
    record_argument,
    returned_by,
    snake_case,
    text_value,
    vocabulary,
)
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.resolve.constants import options_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


def typeorm_table(repo: Repo, model: ir.Class) -> Table | None:
    if "Entity" not in decorators_of(model):
        return None
    table = Table(_table_name(repo, model), model)
    table.model, table.library = model.name, "typeorm"
    table.is_complete = set(outside_bases(repo, model)) <= {"BaseEntity"}
    classes = own_classes(repo, model)
    members = members_of(classes)
    for name, member in members.items():
        _add_column(repo, table, name, member)
    for name, member in members.items():
        _add_relation(repo, table, name, member)
    for decorator in (decorator for each in classes for decorator in each.decorators):
        if isinstance(decorator, ir.Call) and decorator.name in ("Unique", "Index"):
            lists = (returned_by(each) if isinstance(each, ir.Function) else each for each in decorator.args)
            columns = next(filter(None, (names_in(repo, each) for each in lists)), [""])
            _add_index(repo, table, decorator, columns)
    table.is_complete &= bool(table.primary_key)
    return table


def _table_name(repo: Repo, model: ir.Class) -> str:
    entity = decorators_of(model).get("Entity")
    stated = options_of(repo, record_argument(entity)).values.get("name") or argument_of(entity, 0)
    return text_value(repo, stated) or snake_case(model.name)


def _add_column(repo: Repo, table: Table, attribute: str, member: Node) -> None:
    known, decorators = vocabulary(repo, "typeorm"), decorators_of(member)
    kind = next(
        (each for each in decorators if each in known["columns"] or (each.endswith("Column") and each != "JoinColumn")),
        None,
    )
    if kind is None:
        return
    call = decorators[kind]
    options = options_of(repo, record_argument(call)).values
    if isinstance(argument_of(call, 0), ir.Function):  # An embedded entity brings columns of its own.
        table.is_open = True
    name = text_value(repo, options.get("name")) or attribute
    table.is_open |= "name" not in options and not attribute.islower()  # A naming strategy may rename it.
    type_name = text_value(repo, options.get("type") or argument_of(call, 0)).lower()
    is_nullable = flag(repo, options.get("nullable"), kind == "DeleteDateColumn")
    has_default = kind in known["generated"] or "default" in options or "Generated" in decorators
    table.add(
        Column(name, attribute, type_name, is_nullable, has_default, member),
        is_unique=flag(repo, options.get("unique")) is not False,
        is_primary=kind.startswith("Primary") or bool(flag(repo, options.get("primary"))),
    )
    if isinstance(index := decorators.get("Index"), ir.Call):
        _add_index(repo, table, index, [attribute])
    if kind == "DeleteDateColumn":
        table.deleted_mark, table.hides_deleted = attribute, True


def _add_relation(repo: Repo, table: Table, name: str, member: Node) -> None:
    kinds, decorators = vocabulary(repo, "typeorm")["relations"], decorators_of(member)
    kind = next((each for each in decorators if each in kinds), None)
    if kind is None:
        return
    options, target = options_of(repo, record_argument(decorators[kind])).values, argument_of(decorators[kind], 0)
    annotation = member.annotation if isinstance(member, ir.Assign) else None
    is_lazy = bool(flag(repo, options.get("lazy"), bool(annotation and annotation.name == "Promise")))
    is_nullable = flag(repo, options.get("nullable"), True)
    # The key is nullable by omission, so the field's type says what its author means.
    may_be_absent = "nullable" in options or annotation is None or annotation.name == "|"
    is_optional = not kinds[kind] and bool(is_nullable) and may_be_absent
    table.relations[name] = Relation(
        name, last_name(target), kinds[kind], member, is_lazy, is_optional, target_node=target
    )
    if kind == "ManyToOne" or (kind == "OneToOne" and "JoinColumn" in decorators):
        stated = text_value(repo, options_of(repo, record_argument(decorators.get("JoinColumn"))).values.get("name"))
        column = table.column(stated or f"{name}Id") or Column(
            stated or f"{name}Id", name, "", is_nullable, False, member
        )
        table.add(column, is_unique=kind == "OneToOne")
        named = returned_by(target) if isinstance(target, ir.Function) else None
        if named and isinstance(other := resolve(repo, named), ir.Class):
            on_delete = text_value(repo, options.get("onDelete")).lower()
            table.foreign_keys.append(ForeignKey("", (column.name,), _table_name(repo, other), (), member, on_delete))


def _add_index(repo: Repo, table: Table, call: ir.Call, columns: list[str]) -> None:
    options = options_of(repo, record_argument(call)).values
    is_unique = call.name == "Unique" or flag(repo, options.get("unique")) is not False
    name = text_value(repo, call.argument(0))
    table.indexes.append(Index(name, table.sql_names(columns), call, is_unique, is_partial="where" in options))
