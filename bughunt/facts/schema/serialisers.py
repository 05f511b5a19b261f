"""What a REST framework serialiser reads from each row, and which one a view lists with."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.tables.reading import class_value, flag, members_of, names_in
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.relations import related_table, relation_of
from bughunt.facts.schema.rows import Read, reads_in
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_FOLLOWS_A_RELATION = ("Serializer", "StringRelatedField", "SlugRelatedField")


def serialised_reads(
    repo: Repo, table: Table, serialiser: ir.Class, entry: Node, *, nests: bool = True
) -> Iterator[Read]:
    """Through nested serialisers, dotted sources and method fields. A nested serialiser's own are named `a__b`."""
    members = members_of(own_classes(repo, serialiser))
    for name, field in _shown_fields(repo, members):
        source, method = string_of(field.argument(None, "source")) or name, members.get(f"get_{name}")
        if field.name.endswith("MethodField") and isinstance(method, ir.Function) and len(method.params) > 1:
            yield from reads_in(repo, table, method.params[1], entry)
        elif "." in source or field.name.endswith(_FOLLOWS_A_RELATION) or flag(repo, field.argument(None, "many")):
            yield Read(source.partition(".")[0], members[name], entry)
            if nests and "." not in source:
                yield from _nested_reads(repo, table, source, field, entry)


def _shown_fields(repo: Repo, members: dict[str, Node]) -> Iterator[tuple[str, ir.Call]]:
    """`Meta.fields` may leave out what a base class declares."""
    meta = members.get("Meta")
    listed = class_value(repo, meta, "fields") if isinstance(meta, ir.Class) else None
    shown = (names_in(repo, listed) if listed else None) or [""]
    for name, member in members.items():
        field = member.value if isinstance(member, ir.Assign) else None
        if isinstance(field, ir.Call) and not field.argument(None, "write_only") and (name in shown or "" in shown):
            yield name, field


def _nested_reads(repo: Repo, table: Table, name: str, field: ir.Call, entry: Node) -> Iterator[Read]:
    inner = resolve(repo, field.callee)
    relation = relation_of(repo, table, name) if isinstance(inner, ir.Class) else None
    if relation and isinstance(inner, ir.Class) and (other := related_table(repo, relation)):
        for read in serialised_reads(repo, other, inner, entry, nests=False):
            yield read._replace(name=f"{name}__{read.name}")


def list_serialiser(repo: Repo, view: ir.Class) -> Node | None:
    """The view's `serializer_class`, or the one that its `get_serializer_class` gives by the action alone."""
    chooser = class_value(repo, view, "get_serializer_class")
    if chooser is None:
        return class_value(repo, view, "serializer_class")
    for choice in chooser.find(ir.Return):
        outcomes = [_holds_for_list(test) in (holds, None) for test, holds in conditions_at(choice)]
        if not all(outcomes):
            continue
        if any(_holds_for_list(test) is None for test, _ in conditions_at(choice)):
            return None
        is_default = dotted(choice.value) in ("self.serializer_class", "super().get_serializer_class()")
        return class_value(repo, view, "serializer_class") if is_default else choice.value
    return None


def _holds_for_list(test: Node) -> bool | None:
    if not isinstance(test, ir.Op) or test.operator not in ("==", "!=", "in", "not in"):
        return None
    subject, wanted = test.operands
    actions = [string_of(each) for each in (wanted.items if isinstance(wanted, ir.List) else [wanted])]
    if dotted(subject) != "self.action" or None in actions:
        return None
    return ("list" in actions) == (test.operator in ("==", "in"))
