"""What a Django data migration asks of a historical model, and the model does not have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.migrations.django import setting_of
from bughunt.concepts.migrations.folders import parents_in, python_texts
from bughunt.concepts.migrations.historical import DataStep, Historical, data_steps
from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import steps_until
from bughunt.facts.migrations.history import paths_after, paths_before
from bughunt.facts.schema.models import model_named
from bughunt.resolve.members import declared_members
from bughunt.resolve.values import own_classes
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_OWN_BASES = Pattern(r"\bbases=\((?!\s*models\.Model,\s*\))")
_PROBES = (b"hasattr(", b"setattr(", b"AttributeError", b"except Exception", b"except:")


class Missing(NamedTuple):
    node: ir.Node
    model: str
    name: str
    reason: str
    cause: ir.Node | None = None


def missing_members(migration: Migration) -> Iterator[Missing]:
    graph = parents_in(migration.repo, migration.home)
    is_plain = not migration.module.holds(*_PROBES) and migration.path in graph
    for data in data_steps(migration) if is_plain else ():
        yield from _own_save_options(data)
        seen = set()
        for node, model, name in _uses(data):
            if (model, name) not in seen and name not in data.facts["members"] and not name.startswith("_"):
                seen.add((model, name))
                if found := _taken_away(data, node, model, name) or _only_in_code(data, node, model, name):
                    yield found


def _uses(data: DataStep) -> Iterator[tuple[ir.Node, Historical, str]]:
    """Attributes that are read and never set, and the fields that keywords name."""
    assigned = {
        each.target.name
        for each in data.function.module.find(ir.Assign, deep=True)
        if isinstance(each.target, ir.Member)
    }
    for member in data.function.find(ir.Member):
        if member.name not in assigned and (model := data.row(member.base) or data.model(member.base)):
            yield member, model, member.name
    for call in data.function.find(ir.Call):
        if call.name in data.facts["takes_fields"] and (model := data.queryset(call.receiver)):
            yield from ((each, model, each.key.partition("__")[0]) for each in call.keywords if each.key)


def _own_save_options(data: DataStep) -> Iterator[Missing]:
    for call in (each for each in data.function.find(ir.Call) if each.name == "save"):
        option = next((each for each in call.keywords if each.key and each.key not in data.facts["save_options"]), None)
        if option and (model := data.row(call.receiver)) and model.table and not _keeps_bases(data, model):
            yield Missing(option, model.name, f"save({option.key}=…)", "it has only Django's own `save`")


def _keeps_bases(data: DataStep, model: Historical) -> bool:
    """Plain classes among its bases are written into the migration, and bring their methods along."""
    made = [each for each in steps_until(data.migration, data.step, model.table) if each.kind == "create_table"]
    return not made or bool(_OWN_BASES.search(made[-1].node.text))


def _taken_away(data: DataStep, node: ir.Node, model: Historical, name: str) -> Missing | None:
    migration = data.migration
    history = steps_until(migration, data.step, model.table) if model.table else []
    spellings = {name, name.removesuffix("_id"), f"{name}_id"}
    last = next((each for each in reversed(history) if spellings & {each.name, each.new_name}), None)
    if last is None or last.kind not in ("drop_column", "rename_column") or last.new_name in spellings:
        return None
    if last.sql or last.traits or last.node.module.path not in parents_in(migration.repo, migration.home):
        return None
    # A relation with no column may have taken the name since.
    is_added_back = Pattern(rf"""model_name=["']{model.name}["'],\s*(?:name|old_name=\S+\s*new_name)=["']{name}["']""")
    if any(map(is_added_back.search, _texts_since(data, last.node))) or _is_reverse_link(data, name):
        return None
    fate = f"renamed to `{last.new_name}`" if last.new_name else "removed"
    return Missing(node, model.name, name, f"the field has been {fate} by then", last.node)


def _texts_since(data: DataStep, operation: ir.Node) -> list[str]:
    migration, module = data.migration, operation.module
    if module is migration.module:
        return [module.source[operation.end : data.step.node.start].decode(errors="replace")]
    earlier = paths_before(migration)
    between = map(migration.repo.text, earlier[earlier.index(module.path) + 1 :])
    return [module.source[operation.end :].decode(errors="replace"), *between, _operations_before(data)]


def _only_in_code(data: DataStep, node: ir.Node, model: Historical, name: str) -> Missing | None:
    migration = data.migration
    if name in data.facts["user_methods"] and (model.app == "auth" or (model.table and not _keeps_bases(data, model))):
        return Missing(node, model.name, name, "it has none of the user model's methods")
    if not model.table or _quotes(_operations_before(data), name):
        return None
    texts = python_texts(migration.repo, migration.home)
    if any(_quotes(texts[path], name) for path in paths_before(migration)):
        return None
    declared = _declaration(data, model, name)
    if declared is None or _is_reverse_link(data, name):
        return None
    is_later = any(_quotes(texts[path], name) for path in paths_after(migration))
    reason = "a later migration adds it" if is_later else "it has only the fields that the migrations so far give it"
    return Missing(node, model.name, name, reason, declared)


def _declaration(data: DataStep, model: Historical, name: str) -> ir.Node | None:
    """In today's class, or in a base of it that the migrations do not keep."""
    repo, home = data.migration.repo, data.migration.home
    live = model_named(repo, model.name, data.migration.path)
    if (
        live is None
        or not isinstance(live.node, ir.Class)
        or not live.node.module.path.startswith(home.rpartition("/")[0])
    ):
        return None
    classes = own_classes(repo, live.node)
    holders = [each for each in classes if name in declared_members(each)]
    if not holders or (_keeps_bases(data, model) and holders != classes[:1]):
        return None
    return declared_members(holders[0])[name][0].site


def _operations_before(data: DataStep) -> str:
    listed = setting_of(data.migration.module, "operations")
    return data.migration.module.source[listed.start if listed else 0 : data.step.node.start].decode(errors="replace")


def _is_reverse_link(data: DataStep, name: str) -> bool:
    """Another model's link to this one, in any app, gives it an attribute."""
    repo, gives = data.migration.repo, Pattern(rf"""related(?:_query)?_name=["']{name}["']""")
    return any(gives.search(repo.text(path)) for path in repo.mentioning(name, Language.PYTHON))


def _quotes(text: str, field: str) -> bool:
    """By its own name, or by that of the link whose id it is."""
    return any(f"{quote}{name}{quote}" in text for quote in "\"'" for name in (field, field.removesuffix("_id")))
