"""Lowers a call of a runner's own API, such as `op.add_column(…)`, by the runner's `[operations]`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

from bughunt.concepts.migrations.definitions import KEY_KINDS, Arguments
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeyKind, KeySpec, MigrationStep, StepKind

Steps = Iterator[MigrationStep]


class Operation:
    """One call. A runner that names its tables or columns in its own way overrides the methods that read them."""

    def __init__(self, call: ir.Call, kind: str, arguments: Arguments, table: str = "") -> None:
        self.call = call
        self.kind = kind
        self.arguments = arguments
        self.table = table or self.table_named(arguments.string("table"))

    def table_named(self, name: str) -> str:
        return name

    def column_named(self, name: str) -> str:
        return name

    def step(self, kind: StepKind, node: Node | None = None, **fields: Any) -> MigrationStep:
        step = MigrationStep(kind, node or self.call, self.table, **fields)
        step = step.having("guarded") if self.arguments.flag("guarded") else step
        return step.having("concurrent") if self.arguments.flag("concurrent") else step

    def spec(self, node: Node) -> Arguments:
        return Arguments(self.arguments.repo, self.arguments.runner).take_spec(node)

    def steps(self) -> list[MigrationStep]:
        if self.kind == "create_table" and not self.table:
            self.table = self.table_named(self.arguments.string("name"))
        steps = list(self._lowered())
        is_nameless = any(step.kind.endswith("_column") and not step.name for step in steps)
        is_tableless = not self.table and self.kind not in ("drop_index", "other", "script", "add_enum_value")
        return [self.step("unread")] if is_nameless or is_tableless else steps

    def _lowered(self) -> Steps:
        arguments, kind = self.arguments, self.kind
        name = arguments.string("name")
        if kind == "create_table":
            yield self.step("create_table")
            yield from (step.having("inline") for step in self.members())
        elif kind == "add_columns":
            yield from self.members()
        elif kind == "add_column":
            yield from self.column_steps(name, arguments, self.call)
        elif kind == "redefine_column":
            first, *keys = self.column_steps(name, arguments, self.call)
            yield first._replace(kind="redefine_column") if first.kind == "add_column" else first
            yield from (key._replace(traits=frozenset({"restated"})) for key in keys)
        elif kind == "alter_column":
            yield from self._alterations(name)
        elif kind == "drop_column":
            names = (each if each[0] != "(" else "" for each in arguments.names("name") or ("(",))
            yield from (self.step("drop_column", name=each and self.column_named(each)) for each in names)
        elif kind == "rename_column":
            yield self.step("rename_column", name=self.column_named(name), new_name=self.renamed_column(name))
        elif kind == "rename_table":
            new_name = self.table_named(arguments.string("new_name"))
            yield self.step("rename_table", new_name=new_name) if new_name else self.step("unread")
        elif kind in ("drop_key", "drop_index"):
            key = None if name else KeySpec("index", arguments.names("name") or arguments.names("columns"))
            yield self.step("drop_key", name=name, key=key, traits=frozenset({"index"} if kind == "drop_index" else ()))
        elif kind in KEY_KINDS or kind == "constraint":
            yield self.key_step(arguments, self.call, kind)
        else:
            yield self.step(cast(StepKind, kind), name=name, new_name=arguments.string("new_name"))

    def renamed_column(self, old_name: str) -> str:
        return self.arguments.string("new_name")

    def members(self) -> Steps:
        """The columns and keys of a table: a record by name, or a list of definitions or of (name, definition)."""
        arguments = self.arguments
        listed = [*arguments.rest, *arguments.items("members")]
        for item in (definition_of(arguments.repo, item) for item in listed):
            if isinstance(item, ir.Record) and isinstance(wrapped := item.get("columns"), ir.Record):
                item = wrapped  # db-migrate's `{ columns: {…}, ifNotExists: true }`.
            if isinstance(item, ir.Record) and not isinstance(item.parent, ir.List):
                for field in item.fields:
                    spec = self.spec(field.value)
                    name = spec.string(arguments.runner.fact("stored_as")) or field.key or ""
                    yield from self.column_steps(name, spec, field)
            elif isinstance(item, ir.List) and len(item.items) == 2:
                name = self.spec(item.items[0]).string("type")
                yield from self.column_steps(name, self.spec(item.items[1]), item)
            elif (spec := self.spec(item)).kind in KEY_KINDS:
                yield self.key_step(spec, item, spec.kind)
            else:
                yield from self.column_steps(spec.string("name"), spec, item)
        for kind in KEY_KINDS:
            yield from (self.key_step(self.spec(item), item, kind) for item in arguments.items(f"{kind} list"))

    def column_steps(self, name: str, spec: Arguments, node: Node) -> Steps:
        if not name:
            yield self.step("unread", node)
            return
        column = spec.column(name)
        links = [link for item in spec.rest if (link := self.spec(item)).kind == "foreign key"]
        is_computed = any(self.spec(item).kind == "generated" for item in spec.rest)
        is_counter = spec.flag("primary") and "int" in column.type and node.is_python
        is_generated = bool(column.is_generated or is_computed or is_counter)
        yield self.step("add_column", node, name=name, column=column._replace(is_generated=is_generated))
        keys = [link.key("foreign key", (name,)) for link in (spec, *links) if "references" in link]
        keys += [KeySpec(kind, (name,)) for role, kind in _COLUMN_KEYS if spec.flag(role)]
        yield from (self.step("add_key", node, key=self.resolved(key)).having("inline") for key in keys)

    def key_step(self, spec: Arguments, node: Node, kind: str) -> MigrationStep:
        stated = spec.string("type").lower() if kind == "constraint" or "type" in spec else ""
        key_kind = "unique" if spec.flag("unique") else KEY_KINDS.get(spec.kind or stated) or KEY_KINDS.get(kind)
        if key_kind is None:
            return self.step("other", node)
        step = self.step("add_key", node, name=spec.string("name"), key=self.resolved(spec.key(key_kind)))
        step = step.having("not_valid") if spec.flag("not_valid") else step
        return step.having("index") if "index" in (kind, key_kind) else step

    def resolved(self, key: KeySpec) -> KeySpec:
        """SQLAlchemy writes a foreign key's target as `table.column`."""
        targets = [each.split(".")[-2:] for each in (key.references, *key.referenced) if "." in each]
        if not targets:
            return key
        return key._replace(references=targets[0][0], referenced=tuple(column for _, column in targets))

    def _alterations(self, name: str) -> Steps:
        arguments = self.arguments
        if "type" in arguments:
            yield self.step("set_type", name=name, column=ColumnSpec(name, arguments.type_name()))
        if "default" in arguments.nodes:
            yield self.step("set_default", name=name, column=ColumnSpec(name, default=arguments.column(name).default))
        if (is_nullable := arguments.nullability()) is not None:
            yield self.step("drop_not_null" if is_nullable else "set_not_null", name=name)
        if "new_name" in arguments:
            yield self.step("rename_column", name=name, new_name=arguments.string("new_name"))


_COLUMN_KEYS: tuple[tuple[str, KeyKind], ...] = (("primary", "primary key"), ("unique", "unique"), ("indexed", "index"))
