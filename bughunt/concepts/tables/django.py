"""Django models."""

from __future__ import annotations

from bughunt.concepts.tables.reading import (
    class_value,
    flag,
    last_name,
    members_of,
    names_in,
    outside_bases,
    text_value,
    vocabulary,
)
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.resolve.constants import call_options, items_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, lineage, origin_of, own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of


@memoised
def is_django_model(repo: Repo, model: ir.Class) -> bool:
    bases = vocabulary(repo, "django")["model_bases"]
    origins = (each.name.rpartition(".") for each in lineage(repo, model) if isinstance(each, External))
    if any(name in bases and _may_be_djangos(package, name) for package, _, name in origins):
        return True
    # An expression, such as an aggregate, gives the type of its result as a field.
    members = (each for each in model.body.statements if isinstance(each, ir.Assign))
    calls = (each.value for each in members if dotted(each.target) != "output_field")
    return bool(model.bases) and any(
        isinstance(call, ir.Call) and call.name.endswith(("Field", "ForeignKey")) and dotted(call.receiver) == "models"
        for call in calls
    )


def _may_be_djangos(package: str, base: str) -> bool:
    """Tortoise, Odoo, PynamoDB and others have a `models.Model` of their own."""
    return "models" in package.split(".") and (base != "Model" or package == "models" or "django" in package)


def django_table(repo: Repo, model: ir.Class) -> Table | None:
    """An abstract model's table has no name."""
    if not is_django_model(repo, model):
        return None
    classes = [each for each in own_classes(repo, model) if is_django_model(repo, each)]
    concrete = [each for each in classes if not (_is_marked(repo, each, "abstract") or _is_marked(repo, each, "proxy"))]
    table = Table("" if _is_marked(repo, model, "abstract") or not concrete else _table_name(repo, concrete[0]), model)
    table.model, table.library = model.name, "django"
    table.is_complete = set(outside_bases(repo, model)).issubset(vocabulary(repo, "django")["plain_bases"])
    table.is_open = len(concrete) > 1
    for name, member in members_of(classes).items():
        if isinstance(member, ir.Assign) and isinstance(member.value, ir.Call):
            _add_field(repo, table, name, member, member.value)
    if not table.primary_key:
        keyed = concrete[-1] if table.is_open else model  # The first parent's table holds the id.
        table.add(Column("id", "id", "autofield", False, True, keyed), is_primary=True)
    metas = [meta for each in classes if (meta := _own_meta(each))]
    for meta in dict.fromkeys([*metas[:1], *filter(None, map(_own_meta, concrete))]):
        _add_keys(repo, table, meta)
        if table.ordering_node is None and (ordering := class_value(repo, meta, "ordering")):
            names = [string_of(item) or "" for item in items_of(repo, ordering) or []]
            if items_of(repo, ordering) is None:
                names = [""]
            table.ordering = [(name.lstrip("-?"), name.startswith("-")) for name in names]
            table.ordering_node = ordering
    return table


def _own_meta(model: ir.Class) -> ir.Class | None:
    return next((b.site for b in declared_members(model).get("Meta", ()) if isinstance(b.site, ir.Class)), None)


def _is_marked(repo: Repo, model: ir.Class, option: str) -> bool:
    meta = _own_meta(model)
    return bool(meta and option in declared_members(meta) and flag(repo, class_value(repo, meta, option)))


def _table_name(repo: Repo, model: ir.Class) -> str:
    meta = _own_meta(model)
    app = text_value(repo, class_value(repo, meta, "app_label")) or app_of(model.module.path)
    return text_value(repo, class_value(repo, meta, "db_table")) or f"{app}_{model.name.lower()}".lstrip("_")


def app_of(path: str) -> str:
    """The folder that holds `models.py` or `models/`."""
    *folders, _ = path.split("/")
    if "models" in folders:
        folders = folders[: len(folders) - 1 - folders[::-1].index("models")]
    return folders[-1] if folders else ""


def _add_field(repo: Repo, table: Table, name: str, member: Node, call: ir.Call) -> None:
    known = vocabulary(repo, "django")
    field_class = last_name(call.callee.base) if isinstance(call.callee, ir.Index) else call.name
    kind = next((kind for ending, kind in known["fields"].items() if field_class.endswith(ending)), None)
    if kind is None:
        return
    options = call_options(repo, call)
    if "Generic" in call.name and kind == "one":
        table.relations[name] = Relation(name, "", False, member, is_lazy=call.name == "GenericForeignKey")
        return
    is_plain = options.is_complete and origin_of(repo, call.callee).startswith(("django.", "models."))
    is_nullable = flag(repo, options.values.get("null"), False if is_plain else None)
    column = text_value(repo, options.values.get("db_column")) or (name if kind == "column" else f"{name}_id")
    table.is_complete &= options.is_complete
    if kind != "column":
        target = call.argument(0, "to")
        other = table.model if string_of(target) == "self" else last_name(target)
        stated = options.values.get("related_name") or call.argument(1 if kind == "many" else 2)
        reverse = text_value(repo, stated).replace("%(class)s", table.model.lower())
        reverse = reverse or table.model.lower() + ("" if kind == "only" else "_set")
        if reverse.endswith("+") or call.name == "GenericRelation":
            reverse = ""
        table.relations[name] = Relation(
            name, other, kind == "many", member, True, bool(is_nullable), reverse, kind != "only", target
        )
        if kind == "many":
            return
        on_delete = last_name(call.argument(1, "on_delete")).lower().replace("_", " ")
        to_field = text_value(repo, options.values.get("to_field"))
        target_name = _target_table(repo, table, target)
        table.foreign_keys.append(
            ForeignKey("", (column,), target_name, (to_field,) if to_field else (), member, on_delete)
        )
    type_name = field_class.lower()
    has_default = type_name in known["generated_types"] or any(key in options.values for key in known["defaults"])
    table.add(
        Column(column, name, type_name, is_nullable, has_default, member),
        is_unique=kind == "only" or flag(repo, options.values.get("unique")) is not False,
        is_primary=bool(flag(repo, options.values.get("primary_key"))),
    )


def _target_table(repo: Repo, table: Table, target: Node | None) -> str:
    if (label := string_of(target)) is not None and target:
        qualified = label if "." in label else f"{app_of(target.module.path)}.{label}"
        return table.name if label == "self" else qualified.lower().replace(".", "_").lstrip("_")
    model = resolve(repo, target) if target else None
    return _table_name(repo, model) if isinstance(model, ir.Class) else ""


def _add_keys(repo: Repo, table: Table, meta: ir.Class) -> None:
    for option in ("unique_together", "constraints", "indexes"):
        declared = class_value(repo, meta, option)
        items = items_of(repo, declared)
        if declared and items is None:
            table.is_complete &= option == "indexes"
        elif declared and items:
            for item in [declared] if string_of(items[0]) else items:
                _add_key(repo, table, item, is_unique=option != "indexes")


def _add_key(repo: Repo, table: Table, item: Node, *, is_unique: bool) -> None:
    if not isinstance(item, ir.Call):
        table.indexes.append(Index("", table.sql_names(names_in(repo, item) or [""]), item, is_unique))
    elif not is_unique or "Unique" in item.name:
        # A key over `Lower("name")` makes `name` unique too.
        inner = [each.args[0] if isinstance(each, ir.Call) and len(each.args) == 1 else each for each in item.args]
        fields = names_in(repo, item.argument(None, "fields")) or [text_value(repo, each) for each in inner] or [""]
        columns = table.sql_names(field.lstrip("-") for field in fields)
        name, is_partial = text_value(repo, item.argument(None, "name")), bool(item.argument(None, "condition"))
        table.indexes.append(Index(name, columns, item, is_unique, is_partial=is_partial))
