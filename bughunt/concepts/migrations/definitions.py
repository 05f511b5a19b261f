"""Reads the arguments of a runner's operations, and the columns and keys that they describe.

A model's `[operations]` and `[definitions]` map a call's name to its kind and then the role of each positional
argument: "role", or "role:keyword" where it can also be passed by name. "*role" takes all the rest. The role "spec"
is a record, or a call from `[definitions]`, whose own arguments are taken in too. `[options]` maps the runner's
option names to roles; `[types]` its type names to SQL's. `nullable_by_default` is false where columns are required
unless they say otherwise. `stored_as` is the option that gives a column another name than its key.
`ignored_options` are those that the runner accepts and does nothing with.
"""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.concepts.migrations.runners import Runner
from bughunt.resolve.constants import call_options, constant_of, items_of, options_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeyKind, KeySpec

KEY_KINDS: dict[str, KeyKind] = {
    "primary key": "primary key",
    "unique": "unique",
    "index": "index",
    "foreign key": "foreign key",
    "check": "check",
}


class Arguments:
    """Nodes by role."""

    def __init__(self, repo: Repo, runner: Runner) -> None:
        self.repo = repo
        self.runner = runner
        self.nodes: dict[str, Node] = {}
        self.rest: Sequence[Node] = ()
        self.kind = ""
        """That of the definition taken in, such as "unique"."""
        self.type = ""
        self.is_complete = True

    def take_call(self, call: ir.Call, roles: Sequence[str]) -> Arguments:
        by_keyword = {}
        for position, written in enumerate(roles):
            role, _, keyword = written.partition(":")
            by_keyword[keyword] = role
            if role.startswith("*"):
                self.rest = call.args[position:]
            elif position < len(call.args):
                self._take(role, call.args[position])
        if call.is_python:
            self._take_options(*call_options(self.repo, call), by_keyword)
        return self

    def take_spec(self, node: Node) -> Arguments:
        spec = definition_of(self.repo, node)
        if isinstance(spec, ir.Record):
            self._take_options(*options_of(self.repo, spec), {})
        elif isinstance(spec, ir.Call) and spec.name in self.runner.facts.get("definitions", ()):
            self.kind, *roles = self.runner.facts["definitions"][spec.name]
            self.type = self.type or spec.name
            self.take_call(spec, roles)
        elif isinstance(spec, ir.Call) and spec.is_python:
            self.type = spec.name
            self.take_call(spec, ())
        else:
            self.nodes.setdefault("type", spec)
            self.is_complete &= not isinstance(spec, ir.Name) and not (isinstance(spec, ir.Call) and not spec.receiver)
        return self

    def _take(self, role: str, node: Node) -> None:
        # Sequelize takes either a list of columns or its options in one position.
        if role == "spec" or (role == "columns" and isinstance(node, ir.Record)):
            self.take_spec(node)
        else:
            self.nodes.setdefault(role, node)

    def _take_options(self, values: dict[str, Node], is_complete: bool, by_keyword: dict[str, str]) -> None:
        self.is_complete &= is_complete
        for key, value in values.items():
            if key not in self.runner.facts.get("ignored_options", ()):
                self._take(by_keyword.get(key) or self.runner.facts.get("options", {}).get(key, key), value)

    def __contains__(self, role: str) -> bool:
        return role in self.nodes and not is_null(self.nodes[role])

    def string(self, role: str) -> str:
        return name_in(self.repo, self.nodes.get(role))

    def flag(self, role: str) -> bool | None:
        value = constant_of(self.repo, self.nodes.get(role))
        return value if isinstance(value, bool) else None

    def items(self, role: str) -> Sequence[Node]:
        if role not in self:
            return ()
        listed = items_of(self.repo, self.nodes[role])
        return [self.nodes[role]] if listed is None else listed

    def names(self, role: str) -> tuple[str, ...]:
        return names_in(self.repo, self.items(role))

    def type_name(self) -> str:
        node = self.nodes.get("type")
        written = self.string("type") or (dotted(node).replace("()", "").rpartition(".")[2] if node else self.type)
        name = str(self.runner.facts.get("types", {}).get(written, written)).lower()
        size = constant_of(
            self.repo, node.argument(0, "length") if isinstance(node, ir.Call) else self.nodes.get("size")
        )
        return f"{name}({size})" if name == "varchar" and isinstance(size, int) else name

    def nullability(self) -> bool | None:
        """What it says outright."""
        required = self.flag("required")
        return self.flag("nullable") if required is None else not required

    def column(self, name: str) -> ColumnSpec:
        is_nullable = False if self.flag("primary") else self.nullability()
        if is_nullable is None and self.is_complete and "nullable" not in self and "required" not in self:
            is_nullable = bool(self.runner.facts.get("nullable_by_default", True))
        type_ = self.type_name()
        return ColumnSpec(
            name,
            type_,
            is_nullable,
            self.nodes["default"].text if "default" in self else None,
            is_generated=bool(self.flag("generated")) or type_.endswith(("serial", "generated")),
            fills_rows="fill" in self,
        )

    def key(self, kind: KeyKind, columns: tuple[str, ...] = ()) -> KeySpec:
        target = Arguments(self.repo, self.runner)
        if isinstance(self.nodes.get("references"), ir.Record):
            target.take_spec(self.nodes["references"])
        condition = self.string("where") or (self.nodes["where"].text if "where" in self else "")
        return KeySpec(
            kind,
            columns or self.names("columns") or names_in(self.repo, self.rest),
            condition,
            references=self.string("references") or target.string("table") if kind == "foreign key" else "",
            referenced=self.names("referenced")
            or target.names("referenced")
            or target.names(self.runner.fact("stored_as")),
            on_delete=(self.string("on_delete") or dotted(self.nodes.get("on_delete")).rpartition(".")[2].strip("?"))
            .lower()
            .replace("_", " "),
        )


def name_in(repo: Repo, node: Node | None) -> str:
    """A string, also inside a wrapper such as `op.f("…")` or `{ tableName: "…" }`; empty if unknown."""
    definition = definition_of(repo, node) if node else None
    if isinstance(definition, ir.Call) and definition.name in ("f", "text", "literal", "raw") and definition.args:
        return name_in(repo, definition.args[0])
    if isinstance(definition, ir.Record):
        return name_in(repo, definition.get("tableName") or definition.get("name") or definition.get("attribute"))
    if definition is None:
        return ""
    text = text_of(repo, definition)
    return "" if text.holes else text.filled()


def names_in(repo: Repo, nodes: Sequence[Node]) -> tuple[str, ...]:
    return tuple(name_in(repo, node).lstrip("-") or f"({node.text})" for node in nodes)
