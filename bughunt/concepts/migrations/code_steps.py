"""The steps of a migration written in code: its runner's operations, its raw SQL and its writes through an ORM."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.migrations.definitions import Arguments, name_in
from bughunt.concepts.migrations.django import DjangoOperation, setting_of
from bughunt.concepts.migrations.knex import KnexOperation
from bughunt.concepts.migrations.kysely import KyselyOperation
from bughunt.concepts.migrations.operations import Operation, Steps
from bughunt.concepts.migrations.runners import Runner
from bughunt.concepts.migrations.sql_steps import steps_in_sql
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.raw import sql_source
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.constants import items_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import Text, text_of
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, root_of
from bughunt.syntax.sql.ddl_steps import MigrationStep, Trait
from bughunt.syntax.sql.outline import HOLE

TABLE_DDL = Pattern(r"\b(alter|create|drop)\s+table\b")
_READERS = {"django": DjangoOperation, "knex": KnexOperation, "kysely": KyselyOperation}
_MAY_WRITE = frozenset(
    {
        "save",
        "update",
        "delete",
        "del",
        "destroy",
        "truncate",
        "insert",
        "upsert",
        "commit",
        "exec",
        "spawn",
        "enqueue",
        "delay",
    }
)


def direction_function(module: ir.Module, runner: Runner, direction: str) -> ir.Function | None:
    return next(iter(_direction_functions(module, runner, direction)), None)


def _direction_functions(module: ir.Module, runner: Runner, direction: str) -> list[ir.Function]:
    names = runner.facts.get(direction, (direction, f"{direction}grade"))
    return [function for function in module.find(ir.Function) if function.name in names]


def steps_in_code(repo: Repo, module: ir.Module, runner: Runner, direction: str) -> list[MigrationStep]:
    walk = _Walk(repo, runner)
    if runner.name == "django":
        return list(walk.listed(setting_of(module, "operations")))
    scopes: list[ir.Scope] = [*_direction_functions(module, runner, direction)]
    if not scopes and direction == "up":
        undoing = direction_function(module, runner, "down")
        return [step for step in walk.scope(module) if not (undoing and undoing.contains(step.node))]
    return [step for scope in scopes for step in walk.scope(scope)]


class _Walk:
    def __init__(self, repo: Repo, runner: Runner) -> None:
        self.repo = repo
        self.runner = runner
        self.operations: dict[str, list[str]] = runner.facts.get("operations", {})
        self.entered: list[ir.Scope] = []

    def listed(self, listed: Node | None) -> Steps:
        """Django's list of operations."""
        if isinstance(listed, ir.Op) and listed.operator == "+":
            yield from (step for operand in listed.operands for step in self.listed(operand))
            return
        items = items_of(self.repo, listed)
        if items is None and listed:
            yield MigrationStep("unread", listed)
        for item in (definition_of(self.repo, item) for item in items or ()):
            if isinstance(item, ir.Call) and item.name in self.operations:
                yield from self.operation(item)
            else:
                yield MigrationStep("other" if item.text.partition("(")[0].endswith("Extension") else "unread", item)

    def scope(self, scope: ir.Scope) -> Steps:
        if scope in self.entered or len(self.entered) > CALL_DEPTH:
            return
        self.entered.append(scope)
        for call in sorted(scope.find(ir.Call, deep=True), key=lambda call: call.callee.end):
            if steps := list(self.call(call)):
                traits = list(self.circumstances(call))
                yield from (step.having(*traits) for step in steps)
        self.entered.pop()

    def call(self, call: ir.Call) -> Steps:
        if call.receiver and self._is_table_builder(call.receiver):
            return
        if call.name in self.operations and self.runner.finds("receiver", dotted(call.receiver)):
            yield from self.operation(call)
        elif self.runner.fact("chained") and self._is_in_chain(call):
            return
        elif call.name == "bind" and isinstance(call.receiver, ir.Member) and call.receiver.name in self.operations:
            yield from self.operation(call, call.receiver.name)  # `db.addColumn.bind(db, …)`, for `async.series`.
        elif call.name in ("transaction", "begin", "startTransaction") and call.receiver:
            yield MigrationStep("begin", call)
        elif call.name in ("commit", "commitTransaction") and "session" not in dotted(call.receiver).lower():
            yield MigrationStep("commit", call)  # A session's own commit leaves the migration's transaction open.
        elif (query := query_of(self.repo, call)) and query.sql and query.sql_node:
            yield from self.sql(query.sql, query.sql_node)
        elif isinstance(call.callee, ir.Name) and (helper := callee_of(self.repo, call)):
            if helper.module is call.module and not call.scope.contains(helper):
                yield from self.scope(helper)
            elif helper.module is not call.module:
                yield MigrationStep("unread" if self._may_change_structure(helper) else "script", call)
        elif not _MAY_WRITE.isdisjoint(words(call.name)):
            yield self.write(call)

    def _may_change_structure(self, helper: ir.Function) -> bool:
        kinds = (self.operations.get(call.name, ("",))[0] for call in helper.find(ir.Call, deep=True))
        return bool(TABLE_DDL.search(helper.text)) or any(kind.endswith(("_table", "_column")) for kind in kinds)

    def _is_table_builder(self, receiver: Node) -> bool:
        """Knex's `table` in `alterTable("t", (table) => …)`, whose calls are read with the call around them."""
        root, function = root_of(receiver), receiver.function
        around = function.parent if function else None
        if not (function and isinstance(around, ir.Call) and isinstance(root, ir.Name) and function.params):
            return False
        return root.id == function.params[0].name and "builder" in self.operations.get(around.name, ())

    def _is_in_chain(self, call: ir.Call) -> bool:
        """A later link of an operation's chain, or a call among its arguments: both are read with the operation."""
        calls = (each for each in (call, *call.ancestors()) if isinstance(each, ir.Call))
        return any(self.runner.finds("chained", dotted(each.receiver)) for each in calls)

    def write(self, call: ir.Call) -> MigrationStep:
        """`knex("users").insert(…)` names its table; any other write is a script."""
        start: Node = call
        while isinstance(start, ir.Call) and start.receiver:
            start = start.receiver
        table = name_in(self.repo, start.argument(0)) if isinstance(start, ir.Call) else ""
        if call.name != "insert" or not table:
            return MigrationStep("script", call, table if self.runner.name == "knex" else "")
        following = next_call(call)
        step = MigrationStep("insert", call, table)
        return step.having("guarded") if following and following.name == "onConflict" else step

    def operation(self, call: ir.Call, bound: str = "") -> Steps:
        kind, *roles = self.operations[bound or call.name]
        roles = ["this", *roles] if bound else roles
        table = self._batch_table(call)
        roles = [role for role in roles if not (table and role.startswith("table"))]
        arguments = Arguments(self.repo, self.runner).take_call(call, roles)
        if kind == "sql":
            for item in arguments.items("sql"):
                yield from self.sql_in(item.items[0] if isinstance(item, ir.List) and item.items else item, call)
            yield from (step.having("state_only") for step in self.listed(arguments.nodes.get("state")))
        elif kind == "separate":
            yield from (step.having("database_only") for step in self.listed(arguments.nodes.get("database")))
            yield from (step.having("state_only") for step in self.listed(arguments.nodes.get("state")))
        elif kind == "code":
            code = definition_of(self.repo, arguments.nodes["code"]) if "code" in arguments else call
            if not code.text.endswith(".noop"):
                yield MigrationStep("script", call)
            if isinstance(code, ir.Function):
                yield from (step for step in self.scope(code) if step.sql)
        else:
            yield from _READERS.get(self.runner.name, Operation)(call, kind, arguments, table).steps()

    def _batch_table(self, call: ir.Call) -> str:
        """Alembic's `with op.batch_alter_table("users") as batch:`."""
        for block in (each for each in call.ancestors() if isinstance(each, ir.With)):
            opening, is_its_handle = block.value, dotted(block.target) == dotted(call.receiver)
            if is_its_handle and isinstance(opening, ir.Call) and opening.name == self.runner.fact("batch"):
                return name_in(self.repo, opening.argument(0, "table_name"))
        return ""

    def sql_in(self, argument: Node, call: ir.Call) -> Steps:
        source = sql_source(self.repo, argument)
        text = text_of(self.repo, source)
        if text.filled("").strip():
            yield from self.sql(text, definition_of(self.repo, source))
        elif text.holes and not argument.text.endswith(".noop"):
            # A statement built with an ORM changes rows; a name that could not be followed may hold anything.
            yield MigrationStep("script" if isinstance(definition_of(self.repo, source), ir.Call) else "unread", call)

    def sql(self, text: Text, written_at: Node) -> list[MigrationStep]:
        return steps_in_sql(text.filled(HOLE), written_at)

    def circumstances(self, call: ir.Call) -> Iterator[Trait]:
        if conditions_at(call):
            yield from ("guarded", "conditional")
        for around in call.ancestors():
            if isinstance(around, ir.Try) and around.handlers and around.body.contains(call):
                if not any(handler.body.find(ir.Raise) for handler in around.handlers):
                    yield "guarded"
            elif isinstance(around, ir.Member) and around.name == "catch" and isinstance(around.parent, ir.Call):
                if not any(handler.find(ir.Raise, deep=True) for handler in around.parent.args):
                    yield "guarded"
            elif isinstance(around, ir.With) and self.runner.finds("autocommit", around.value.text):
                yield "autocommit"
        joins = self.runner.fact("joins_by")
        if joins and joins not in call.text and not isinstance(call.callee, ir.Name):
            yield "autocommit"
