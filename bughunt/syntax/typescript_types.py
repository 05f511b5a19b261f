"""Lowers TypeScript's annotations, interfaces and aliases."""

from __future__ import annotations

from tree_sitter import Node as Syntax

from bughunt.syntax.ir import Field, Node, TypeDef, TypeRef
from bughunt.syntax.lowering import Lowering, named, placed

_WRAPPERS = frozenset({"type_annotation", "parenthesized_type", "readonly_type"})
_NAMES = frozenset({"type_identifier", "nested_type_identifier", "predefined_type", "identifier", "member_expression"})
_COMPOUNDS = {"union_type": "|", "intersection_type": "&", "array_type": "Array", "type_query": "typeof"}


class TypeLowering(Lowering):
    def annotation(self, syntax: Syntax, field: str = "type") -> TypeRef | None:
        child = syntax.child_by_field_name(field)
        return None if child is None else self._type(child)

    def types(self, syntax: Syntax | None) -> list[TypeRef]:
        return [self._type(child) for child in named(syntax)]

    def on_type_alias_declaration(self, syntax: Syntax) -> Node:
        aliased = self.annotation(syntax, "value") or placed(TypeRef("?"), syntax)
        return placed(TypeDef(self.text_of(syntax, "name"), aliased), syntax)

    def on_interface_declaration(self, syntax: Syntax) -> Node:
        shape = self.annotation(syntax, "body") or placed(TypeRef("?"), syntax)
        for clause in named(syntax):
            if clause.type == "extends_type_clause":
                shape = placed(TypeRef("&", [shape, *self.types(clause)]), syntax)
        return placed(TypeDef(self.text_of(syntax, "name"), shape), syntax)

    def _type(self, syntax: Syntax) -> TypeRef:
        self.descend()
        found = self._unplaced_type(syntax)
        self.depth -= 1
        return placed(found, syntax)

    def _unplaced_type(self, syntax: Syntax) -> TypeRef:
        kind = syntax.type
        if kind in _NAMES:
            return TypeRef(self.text(syntax))
        if kind in _WRAPPERS and named(syntax):
            return self._unplaced_type(named(syntax)[0]) if kind == "type_annotation" else self._type(named(syntax)[0])
        if kind in _COMPOUNDS:
            return TypeRef(_COMPOUNDS[kind], [self._type(member) for member in _members(syntax)])
        if kind == "generic_type":
            return TypeRef(self.text_of(syntax, "name"), self.types(syntax.child_by_field_name("type_arguments")))
        if kind in ("function_type", "method_signature"):
            result = self.annotation(syntax, "return_type")
            return TypeRef("=>", [result] if result else [])
        if kind in ("object_type", "interface_body"):
            return TypeRef("{}", fields=[self._property(entry) for entry in named(syntax)])
        if kind == "literal_type":
            text = self.text(syntax)
            return TypeRef("null" if text == "null" else "undefined" if text == "undefined" else "literal")
        return TypeRef("?")

    def _property(self, entry: Syntax) -> Field:
        """An optional property's type is a union with `undefined`."""
        value = self.annotation(entry) or self._type(entry)
        if any(child.type == "?" for child in entry.children):
            value = placed(TypeRef("|", [value, placed(TypeRef("undefined"), entry)]), entry)
        return placed(Field(self.text_of(entry, "name").strip("'\"") or None, value), entry)


def _members(syntax: Syntax) -> list[Syntax]:
    """The grammar nests a long union to the left; this flattens it."""
    members = named(syntax)[::-1]
    while syntax.type == "union_type" and members and members[-1].type == "union_type":
        members += named(members.pop())[::-1]
    return members[::-1]
