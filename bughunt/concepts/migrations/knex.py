"""Knex's table builder: the chains of calls inside `createTable` and `alterTable`."""

from __future__ import annotations

from bughunt.concepts.migrations.definitions import Arguments, name_in, names_in
from bughunt.concepts.migrations.operations import Operation, Steps
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null, next_call
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec


class KnexOperation(Operation):
    def _lowered(self) -> Steps:
        if self.kind == "alter_table":
            yield from self.members()
        else:
            steps = super()._lowered()
            yield from (step.having("guarded") if "Exists" in self.call.name else step for step in steps)

    def members(self) -> Steps:
        repo, given = self.arguments.repo, self.arguments.nodes.get("builder")
        builder = definition_of(repo, given) if given else None
        if not isinstance(builder, ir.Function) or not builder.params:
            yield self.step("unread")
            return
        handle = builder.params[0].name
        for call in builder.find(ir.Call, deep=True):
            if isinstance(call.receiver, ir.Name) and call.receiver.id == handle:
                yield from self._chain(call)
            elif any(argument.text == handle for argument in call.args):
                yield self.step("unread", call)

    def _chain(self, first: ir.Call) -> Steps:
        repo, runner = self.arguments.repo, self.arguments.runner
        modifiers: dict[str, ir.Call] = {}
        last = first
        while following := next_call(last):
            last = modifiers[following.name] = following
        if first.name in runner.facts["table_operations"]:
            kind, *roles = runner.facts["table_operations"][first.name]
            arguments = Arguments(repo, runner).take_call(first, roles)
            if kind == "foreign key":
                yield self.step("add_key", last, key=self._link(arguments.names("columns"), modifiers))
            elif arguments.rest:
                yield from (self.step("drop_column", last, name=name) for name in names_in(repo, arguments.rest))
            else:
                yield from Operation(first, kind, arguments, self.table).steps()
        elif first.name == "timestamps":
            is_filled, is_camel = (first.argument(at) is not None and first.args[at].text == "true" for at in (1, 2))
            for name in ("createdAt", "updatedAt") if is_camel else ("created_at", "updated_at"):
                column = ColumnSpec(name, "timestamp", not is_filled, "now()" if is_filled else None)
                yield self.step("add_column", last, name=name, column=column)
        else:
            yield from self._column(first, last, modifiers)

    def _column(self, first: ir.Call, last: ir.Call, modifiers: dict[str, ir.Call]) -> Steps:
        repo, is_serial = self.arguments.repo, first.name.lower().endswith("increments")
        name = name_in(repo, first.argument(0)) or ("id" if is_serial and not first.args else "")
        if not name:
            yield self.step("unread", last)
            return
        setter = next((call for method, call in modifiers.items() if method.startswith("default")), None)
        default = setter.argument(0) if setter else None
        is_primary = is_serial or "primary" in modifiers
        column = ColumnSpec(
            name,
            self.arguments.runner.facts["types"].get(first.name, first.name.lower()),
            is_nullable=not (is_primary or "notNullable" in modifiers or "notNull" in modifiers),
            default=default.text if default and not is_null(default) else None,
            is_generated=is_serial,
        )
        yield self.step("redefine_column" if "alter" in modifiers else "add_column", last, name=name, column=column)
        keys = [KeySpec("primary key", (name,))] if is_primary else []
        keys += [KeySpec("unique", (name,))] if "unique" in modifiers else []
        keys += [KeySpec("index", (name,))] if "index" in modifiers else []
        keys += [self._link((name,), modifiers)] if "references" in modifiers else []
        trait = "restated" if "alter" in modifiers else "inline"
        yield from (self.step("add_key", last, key=key, traits=frozenset({trait})) for key in keys)

    def _link(self, columns: tuple[str, ...], modifiers: dict[str, ir.Call]) -> KeySpec:
        def given(*names: str) -> str:
            call = next((modifiers[name] for name in names if name in modifiers), None)
            return name_in(self.arguments.repo, call.argument(0)) if call else ""

        referenced = (given("references"),) if given("references") else ()
        key = KeySpec("foreign key", columns, "", given("inTable", "on"), referenced, given("onDelete").lower())
        return self.resolved(key)
