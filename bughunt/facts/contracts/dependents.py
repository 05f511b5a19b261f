"""The unchanged files that use a definition which a change removes, or whose parameters or result it changes."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.facts.callers import MAX_FILES, mentions_in
from bughunt.facts.contracts.absent import absent_imports, absent_members
from bughunt.facts.contracts.decorators import is_property
from bughunt.facts.contracts.invocations import failure_of
from bughunt.facts.contracts.module_names import is_untyped, stem_of
from bughunt.facts.contracts.results import length_of
from bughunt.facts.contracts.signatures import Slot, slots_of
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir

_MOST_NAMES = 20
_Offers = dict[tuple[str, str], ir.Node]


def broken_users(repo: Repo, path: str) -> Iterator[str]:
    old = repo.before.module(path) if repo.before and is_untyped(path) else None
    new = repo.module(path) if old else None
    if old and old.is_python and path not in repo:
        yield from _importers_left(repo, old)
    if old is None or new is None:
        return
    before, now = _offers(old), _offers(new)
    edited = {key: now.get(key) for key, each in before.items() if key not in now or now[key].text != each.text}
    broken = [(key, each) for key, each in edited.items() if each is None or _is_narrowed(before[key], each)]
    for (owner, member), each in broken[:_MOST_NAMES]:
        name = owner if member == "__init__" else member
        home = (owner or stem_of(new)).lower()
        is_shared = not (name.startswith("_") and not owner)
        named = repo.mentioning(name, new.language) if is_shared else []
        users = [each for each in named if home in repo.text(each).lower().replace("_", "" if owner else "_")]
        for module in filter(None, map(repo.module, users if len(users) <= MAX_FILES else ())):
            is_reshaped = each is not None and _is_reshaped(before[owner, member], each)
            if is_untyped(module.path) and (is_reshaped or _misuses(repo, module, name)):
                yield module.path


def _importers_left(repo: Repo, removed: ir.Module) -> Iterator[str]:
    name = stem_of(removed)
    if MIGRATION_PATH.search(removed.path):
        return
    users = [*repo.mentioning(f"{name} import", removed.language), *repo.mentioning(f"import {name}", removed.language)]
    for module in filter(None, map(repo.module, users if len(users) <= MAX_FILES else ())):
        imports = (each for each in module.find(ir.Import, deep=True) if name in f"{each.source} {each.member}")
        if any(any(absent_imports.at(repo, each)) for each in imports):
            yield module.path


def _offers(module: ir.Module) -> _Offers:
    """By class and name. Function bodies are not read."""
    offers: _Offers = {}
    for owner, block in [("", module.body), *((each.name, each.body) for each in module.find(ir.Class))]:
        for each in block.statements:
            if isinstance(each, ir.Function | ir.Class):
                offers[owner, each.name] = each
            elif isinstance(each, ir.Assign) and isinstance(each.target, ir.Name | ir.Member):
                offers[owner, each.target.text.rpartition(".")[2]] = each
    return offers


def _is_narrowed(old: ir.Node, new: ir.Node) -> bool:
    """Whether some use that fitted may not fit now."""
    if not old.is_python:
        return False
    before, after = _slots(old), _slots(new)
    was, now = ([each.name for each in slots if each.kind == "positional"] for slots in (before, after))
    is_dropped = not {each[:2] for each in before} <= {each[:2] for each in after}
    is_demanded = any(each.is_required and each not in before for each in after)
    return now[: len(was)] != was or is_dropped or is_demanded or _is_reshaped(old, new)


def _is_reshaped(old: ir.Node, new: ir.Node) -> bool:
    """Its calls still bind, but it takes its parameters in another order, or gives another kind of result."""
    if not isinstance(old, ir.Function) or not isinstance(new, ir.Function):
        return False
    before, after = ({length_of(each) for each in function.find(ir.Return)} - {None} for function in (old, new))
    is_unpacked = any(length and length > 1 for length in before)
    is_reordered = _slots(old) != _slots(new) and sorted(_slots(old)) == sorted(_slots(new))
    return is_reordered or (is_unpacked and not after <= before) or is_property(old) != is_property(new)


def _slots(definition: ir.Node) -> list[Slot]:
    if isinstance(definition, ir.Function):
        return slots_of(definition.params)
    fields = definition.body.statements if isinstance(definition, ir.Class) and definition.decorators else ()
    return [Slot(e.target.text, "positional", not e.value) for e in fields if isinstance(e, ir.Assign) and e.annotation]


def _misuses(repo: Repo, module: ir.Module, name: str) -> bool:
    if any(each.member == name and any(absent_imports.at(repo, each)) for each in module.find(ir.Import, deep=True)):
        return True
    for use in mentions_in(module, name):
        call = use.enclosing(ir.Call) if module.is_python else None
        if (call and failure_of(repo, call)) or (isinstance(use, ir.Member) and any(absent_members.at(repo, use))):
            return True
    return False
