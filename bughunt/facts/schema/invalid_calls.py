"""Calls on a Django model, manager or queryset that cannot succeed."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.tables.reading import outside_bases, vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import did_you_mean, words
from bughunt.facts.schema.broken_paths import is_added_by_name
from bughunt.facts.schema.querysets import (
    attributes_of,
    is_overridden,
    is_self_contained,
    manager_classes,
    managers_of,
    methods_by,
    model_class,
    queryset_of,
)
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, quoted

_DJANGOS_OWN = frozenset({"Manager", "QuerySet", "object", "Generic"})


class InvalidCall(NamedTuple):
    bug: str
    remedy: str


def invalid_django_call(repo: Repo, call: ir.Call) -> InvalidCall | None:
    gives, receiver = methods_by(repo, "gives"), call.receiver
    if receiver is None:
        return None
    if call.name in gives:
        return _without_manager(repo, call, receiver) or _with_wrong_arguments(repo, call, receiver)
    is_on_rows = (
        gives.get(receiver.name) == "rows" if isinstance(receiver, ir.Call) else dotted(receiver).endswith(".objects")
    )
    rows = queryset_of(repo, receiver) if is_on_rows and not call.name.startswith("_") else None
    if rows and not is_overridden(repo, rows.table, call.name) and _has_plain_managers(repo, rows.table):
        is_supplied = repo.mentioning(f"def {call.name}", Language.PYTHON) or repo.mentioning(
            f"{call.name} =", Language.PYTHON
        )
        if not is_supplied:
            bug = f"queries of `{rows.table.model}` have no method `{call.name}`"
            return InvalidCall(bug, f"correct `{call.name}`.{did_you_mean(call.name, gives)}")
    return None


def _has_plain_managers(repo: Repo, table: Table) -> bool:
    """Whether they are made of Django's classes and the project's alone."""
    origins = (origin_of(repo, name) for each in managers_of(repo, table).values() for name in each.find(ir.Name))
    bases = {base for each in manager_classes(repo, table) for base in outside_bases(repo, each)}
    is_plain = bases <= _DJANGOS_OWN and all(not each or each.startswith(("django.db", "models")) for each in origins)
    is_found = manager_classes(repo, table) or all("Manager" in each.text for each in managers_of(repo, table).values())
    return is_plain and bool(is_found) and is_self_contained(repo, table)


def _without_manager(repo: Repo, call: ir.Call, receiver: ir.Node) -> InvalidCall | None:
    """`Book.filter(…)` or `Book.object.filter(…)`."""
    is_misspelt = isinstance(receiver, ir.Member) and receiver.name in ("object", "objets", "obejcts")
    member = receiver if is_misspelt else call.callee
    if (
        not isinstance(member, ir.Member)
        or member.name in ("delete", "adelete")
        or not dotted(member.base)[:1].isupper()
    ):
        return None
    table = model_class(repo, member.base)
    if (
        table is None
        or member.name in attributes_of(repo, table)
        or not (is_misspelt or is_self_contained(repo, table))
    ):
        return None
    if is_added_by_name(repo, member.name) or repo.mentioning(f"{table.model}.{member.name} =", Language.PYTHON):
        return None
    return InvalidCall(f"`{table.model}` has no attribute `{member.name}`", f"call `{table.model}.objects.{call.name}`")


def _with_wrong_arguments(repo: Repo, call: ir.Call, receiver: ir.Node) -> InvalidCall | None:
    first = call.argument(0)
    if call.name in vocabulary(repo, "django")["takes_nothing"] and (call.args or call.keywords):
        fault = InvalidCall(f"`{call.name}` takes no arguments", f"hand them to `filter`, then call `{call.name}()`")
    elif first and methods_by(repo, "takes").get(call.name) == "conditions" and _is_plain_value(first):
        fault = InvalidCall(
            f"`{call.name}` is handed {quoted(first)}, which is no condition", f"name the field: `pk={first.text}`"
        )
    else:
        return None
    rows = queryset_of(repo, receiver)
    return fault if rows and not is_overridden(repo, rows.table, call.name) else None


def _is_plain_value(node: ir.Node) -> bool:
    """A literal, a key, or a comparison that Python works out at once."""
    if isinstance(node, ir.Name | ir.Member):
        return words(dotted(node))[-1:] in (("id",), ("pk",))
    return isinstance(node, ir.Literal) or (isinstance(node, ir.Op) and node.operator in ("==", "!="))
