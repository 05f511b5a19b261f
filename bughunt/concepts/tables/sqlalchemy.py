"""SQLAlchemy's declarative models and Core tables."""

from __future__ import annotations

from bughunt.concepts.tables.reading import (
    class_value,
    column_name,
    flag,
    last_name,
    members_of,
    names_in,
    outside_bases,
    plural,
    returned_by,
    snake_case,
    text_value,
    vocabulary,
)
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.constants import call_options, constant_of, items_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, own_classes
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_LAST_NAME = Pattern(r"(\w+)\W*$")
_NONE = Pattern(r"\bOptional\b|\bNone\b")


def sqlalchemy_table(repo: Repo, model: ir.Class) -> Table | None:
    declared_name, bases = class_value(repo, model, "__tablename__"), outside_bases(repo, model)
    if declared_name is None and "Model" not in bases:
        return None
    table = Table(text_value(repo, declared_name) or snake_case(model.name), model)
    table.model, table.library = model.name, "sqlalchemy"
    known = vocabulary(repo, "sqlalchemy")
    table.is_complete = set(bases).issubset(known["plain_bases"]) and not class_value(repo, model, "__table__")
    # A subclass of a mapped class has its columns spread over both tables, or shares the one with its siblings.
    table.is_open = any(
        isinstance(class_value(repo, each, "__tablename__"), ir.Literal) for each in own_classes(repo, model)[1:]
    )
    relations = []
    for name, member in members_of(own_classes(repo, model)).items():
        call = _declaring_call(repo, member)
        annotation = member.annotation if isinstance(member, ir.Assign) else None
        if call and call.name in known["relations"]:
            relations.append((name, member, call, annotation))
        elif call:
            _add_column(repo, table, name, member, call, annotation)
        elif annotation and annotation.name.endswith("Mapped") and isinstance(member, ir.Assign) and not member.value:
            _add_column(repo, table, name, member, ir.Call(member, []), annotation)
        elif isinstance(member, ir.Assign) and isinstance(member.value, ir.Call):
            # Another package's helper may map any number of columns.
            table.is_complete &= not member.value.name.lower().endswith(("column", "columns"))
    if not table.columns:
        return None
    for relation in relations:
        _add_relation(repo, table, *relation)
    if arguments := class_value(repo, model, "__table_args__"):
        items = items_of(repo, arguments)
        table.is_complete &= items is not None or isinstance(arguments, ir.Record)
        for item in items or ():
            _add_key(repo, table, item)
    table.is_complete &= bool(table.primary_key)
    return table


def core_table(repo: Repo, call: ir.Call) -> Table | None:
    """`Table("name", metadata, Column(…), …)`."""
    if call.name != "Table" or len(call.args) < 2 or not (name := text_value(repo, call.args[0])):
        return None
    table = Table(name, call)
    table.library = "sqlalchemy"
    table.is_complete = not any(field.key in (None, "autoload_with", "autoload") for field in call.keywords)
    for item in call.args[2:]:
        if isinstance(item, ir.Call) and item.name in vocabulary(repo, "sqlalchemy")["columns"]:
            _add_column(repo, table, "", item, item, None)
        else:
            _add_key(repo, table, item)
    return table if table.columns else None


def _declaring_call(repo: Repo, member: Node) -> ir.Call | None:
    """The column or relationship behind a member, through `deferred(…)`, `@declared_attr` or one helper."""
    known = vocabulary(repo, "sqlalchemy")
    value = member.value if isinstance(member, ir.Assign) else None
    if isinstance(member, ir.Function) and any("declared_attr" in dotted(each) for each in member.decorators):
        value = returned_by(member)
    if isinstance(value, ir.Call) and value.name in known["wrappers"]:
        value = value.argument(0)
    names = (*known["columns"], *known["relations"])
    bound = definition_of(repo, value.callee) if isinstance(value, ir.Call) else None
    made = bound.argument(0) if isinstance(bound, ir.Call) and bound.name == "partial" else None
    if isinstance(value, ir.Call) and last_name(made) in known["columns"]:
        return value
    if isinstance(value, ir.Call) and value.name not in names and (helper := callee_of(repo, value)):
        value = returned_by(helper)
    return value if isinstance(value, ir.Call) and value.name in names else None


def _add_column(
    repo: Repo, table: Table, attribute: str, member: Node, call: ir.Call, annotation: ir.TypeRef | None
) -> None:
    options = {field.key: field.value for field in call.keywords}
    bound = definition_of(repo, call.callee) if isinstance(call.callee, ir.Name) else None
    if isinstance(bound, ir.Call) and bound.name == "partial":
        options = {field.key: field.value for field in bound.keywords} | options
    name = string_of(call.argument(0, "name")) or attribute
    reference = next((each for each in call.args if isinstance(each, ir.Call) and each.name == "ForeignKey"), None)
    types = [last_name(each) for each in call.args if each is not reference and not string_of(each)]
    is_primary = bool(flag(repo, options.get("primary_key")))
    implied: bool | None = None if None in options else True
    if annotation and annotation.args and call.name != "Column":
        implied = bool(_NONE.search(annotation.text))
        types.append(annotation.args[0].name)
    is_nullable = False if is_primary else flag(repo, options.get("nullable"), implied)
    has_default = is_primary or any(key in options for key in vocabulary(repo, "sqlalchemy")["defaults"])
    is_wrapped = isinstance(member, ir.Assign) and last_name(member.value) == "deferred"
    is_deferred = is_wrapped or bool(flag(repo, options.get("deferred")))
    table.add(
        Column(
            name, attribute or name, types[0].lower() if types else "", is_nullable, has_default, member, is_deferred
        ),
        is_unique=flag(repo, options.get("unique")) is not False,
        is_primary=is_primary,
    )
    if reference:
        *_, target, key = ["", "", *text_value(repo, reference.argument(0)).split(".")]
        on_delete = text_value(repo, reference.argument(None, "ondelete")).lower()
        table.foreign_keys.append(ForeignKey("", (name,), target, (key,) if key else (), member, on_delete))


def _add_relation(
    repo: Repo, table: Table, name: str, member: Node, call: ir.Call, annotation: ir.TypeRef | None
) -> None:
    known, options, target = (
        vocabulary(repo, "sqlalchemy"),
        call_options(repo, call).values,
        call.argument(0, "argument"),
    )
    written = _LAST_NAME.search(_NONE.regex.sub("", annotation.text)) if annotation else None
    other = last_name(target) or (written[1] if written else "")
    tables = (snake_case(other), plural(snake_case(other)))
    key = table.column(f"{name}_id") or next(
        (
            table.column(each.columns[0])
            for each in table.foreign_keys
            if each.target in tables and other != table.model
        ),
        None,
    )
    is_plural = name == plural(name)
    is_many = "remote_side" not in options and (key is None or (is_plural and not table.column(f"{name}_id")))
    if annotation:
        is_many = any(f"{kind}[" in annotation.text for kind in known["many_types"])
    is_many = "secondary" in options or bool(flag(repo, options.get("uselist"), is_many))
    is_lazy = "lazy" not in options or constant_of(repo, options["lazy"]) in known["lazy_loaders"]
    back = options.get("backref")
    reverse = text_value(repo, back.argument(0) if isinstance(back, ir.Call) else back)
    leads_to_many = "secondary" in options or (
        not is_many and not (isinstance(back, ir.Call) and back.argument(None, "uselist"))
    )
    is_optional = not is_many and bool(key and table.means_null(key))
    loader = back.argument(None, "lazy") if isinstance(back, ir.Call) else None
    is_lazy_back = loader is None or constant_of(repo, loader) in known["lazy_loaders"]
    table.relations[name] = Relation(
        name, other, is_many, member, is_lazy, is_optional, reverse, leads_to_many, target, is_lazy_back
    )


def _add_key(repo: Repo, table: Table, item: Node) -> None:
    if not isinstance(item, ir.Call):
        table.is_complete &= isinstance(item, ir.Record)
        return
    names, name = [column_name(repo, each) for each in item.args], text_value(repo, item.argument(None, "name"))
    if item.name in ("UniqueConstraint", "PrimaryKeyConstraint"):
        table.indexes.append(Index(name, table.sql_names(names), item, True, item.name == "PrimaryKeyConstraint"))
    elif item.name == "Index" and names:
        is_unique = flag(repo, item.argument(None, "unique")) is not False
        is_partial = any((field.key or "").endswith("_where") for field in item.keywords)
        table.indexes.append(Index(names[0], table.sql_names(names[1:]), item, is_unique, is_partial=is_partial))
    elif item.name == "ForeignKeyConstraint":
        columns, targets = names_in(repo, item.argument(0, "columns")), names_in(repo, item.argument(1, "refcolumns"))
        if columns and targets:
            target = targets[0].rpartition(".")[0].rpartition(".")[2]
            table.foreign_keys.append(
                ForeignKey(name, tuple(columns), target, tuple(t.rpartition(".")[2] for t in targets), item)
            )
    elif not item.name.endswith("Constraint"):
        table.is_complete = False
