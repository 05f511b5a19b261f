"""Kysely's schema builder: one chain of calls for each statement, with a callback for each column."""

from __future__ import annotations

from functools import cached_property

from bughunt.concepts.forms import calls_chained_on
from bughunt.concepts.migrations.definitions import KEY_KINDS, Arguments, name_in
from bughunt.concepts.migrations.operations import Operation, Steps
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_null
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec, MigrationStep, StepKind

_GENERATED = ("generatedAlwaysAs", "generatedAlwaysAsIdentity", "generatedByDefaultAsIdentity", "autoIncrement")


class KyselyOperation(Operation):
    @cached_property
    def chain(self) -> list[ir.Call]:
        return list(calls_chained_on(self.call))

    @cached_property
    def links(self) -> dict[str, ir.Call]:
        return {call.name: call for call in self.chain}

    def steps(self) -> list[MigrationStep]:
        self.table = self.table or self._given(self.links, "on")
        if self.kind in ("create_type", "drop_type"):
            kind: StepKind = "create_type" if self.kind == "create_type" else "drop_type"
            steps = [self.step(kind, name=self.arguments.string("name"))]
        else:
            steps = super().steps()
        is_guarded = "ifExists" in self.links or "ifNotExists" in self.links
        return [step.having("guarded") if is_guarded else step for step in steps]

    def _lowered(self) -> Steps:
        if self.kind == "alter_table":
            yield from self.members()
        elif self.kind == "index":
            yield self._index()
        else:
            yield from super()._lowered()

    def members(self) -> Steps:
        repo, runner = self.arguments.repo, self.arguments.runner
        for call in self.chain:
            if not (entry := runner.facts["table_operations"].get(call.name, ["unread"])):
                continue
            kind, *roles = entry
            arguments = Arguments(repo, runner).take_call(call, roles)
            node, builder = call.spot(call.callee.end - len(call.name), call.end), arguments.nodes.get("builder")
            modifiers = {each.name: each for each in builder.find(ir.Call)} if isinstance(builder, ir.Function) else {}
            if builder and not isinstance(builder, ir.Function):
                yield self.step("unread", node)
            elif kind in ("add_column", "redefine_column"):
                yield from self._column(kind, node, arguments, modifiers)
            elif kind == "alter_column":
                yield self._alteration(node, arguments.string("name"), modifiers)
            elif kind in KEY_KINDS:
                key = arguments.key(KEY_KINDS[kind])._replace(on_delete=self._given(self.links | modifiers, "onDelete"))
                yield self.step("add_key", node, name=arguments.string("name"), key=key)
            else:
                yield from (step._replace(node=node) for step in Operation(call, kind, arguments, self.table).steps())

    def _column(self, kind: StepKind, node: ir.Node, arguments: Arguments, modifiers: dict[str, ir.Call]) -> Steps:
        name, type_ = arguments.string("name"), arguments.type_name()
        is_nullable = "notNull" not in modifiers and "primaryKey" not in modifiers
        is_generated = type_.endswith("serial") or any(each in modifiers for each in _GENERATED)
        column = ColumnSpec(name, type_, is_nullable, _default(modifiers.get("defaultTo")), is_generated)
        step = self.step(kind, node, name=name, column=column)
        yield step.having("guarded") if "ifNotExists" in modifiers else step
        keys = [KeySpec("primary key", (name,))] if "primaryKey" in modifiers else []
        keys += [KeySpec("unique", (name,))] if "unique" in modifiers else []
        if target := self._given(modifiers, "references"):
            keys.append(KeySpec("foreign key", (name,), "", target, on_delete=self._given(modifiers, "onDelete")))
        yield from (self.step("add_key", node, key=self.resolved(key)).having("inline") for key in keys)

    def _alteration(self, node: ir.Node, name: str, modifiers: dict[str, ir.Call]) -> MigrationStep:
        if "setNotNull" in modifiers or "dropNotNull" in modifiers:
            return self.step("set_not_null" if "setNotNull" in modifiers else "drop_not_null", node, name=name)
        if "setDataType" in modifiers:
            return self.step(
                "set_type", node, name=name, column=ColumnSpec(name, self._given(modifiers, "setDataType"))
            )
        column = ColumnSpec(name, default=_default(modifiers.get("setDefault")))
        return self.step("set_default", node, name=name, column=column)

    def _index(self) -> MigrationStep:
        repo, runner = self.arguments.repo, self.arguments.runner
        listings = (call for call in self.chain if call.name in ("column", "columns", "expression"))
        listed = (name for call in listings for name in Arguments(repo, runner).take_call(call, ["of"]).names("of"))
        columns = tuple(name if name[0] == "(" else name.partition(" ")[0] for name in listed)  # "created_at desc"
        tests = (argument for call in self.chain if call.name == "where" for argument in call.args)
        condition = " ".join(each.text.removeprefix("sql.ref").removeprefix("sql").strip("()'\"`") for each in tests)
        key = KeySpec("unique" if "unique" in self.links else "index", columns, condition)
        return self.step("add_key", name=self.arguments.string("name"), key=key).having("index")

    def _given(self, calls: dict[str, ir.Call], name: str) -> str:
        return name_in(self.arguments.repo, calls[name].argument(0)) if name in calls else ""


def _default(call: ir.Call | None) -> str | None:
    given = call.argument(0) if call else None
    return given.text if given and not is_null(given) else None
