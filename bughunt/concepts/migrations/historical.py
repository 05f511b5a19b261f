"""The models that Django's `apps.get_model` rebuilds from the migrations so far, with their querysets and rows.

The `[historical]` table of the runner's model lists the queryset methods that give the same kind of rows
(`keeps_rows`), that give one (`gives_row`), whose keywords are fields (`takes_fields`) and that add rows (`inserts`);
the `members` that every model has; the keywords of its `save` (`save_options`); and the `user_methods` that only the
real user model has.
"""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.migrations.django import table_of_model
from bughunt.concepts.migrations.migration import Migration
from bughunt.concepts.migrations.parents import app_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of
from bughunt.syntax.sql.ddl_steps import MigrationStep

_HOPS = 12


class Historical(NamedTuple):
    app: str
    name: str
    table: str
    """Empty for another app's model."""


class DataStep:
    """A `RunPython`, and what the expressions of its forward function stand for."""

    def __init__(self, migration: Migration, step: MigrationStep, function: ir.Function) -> None:
        self.migration = migration
        self.step = step
        self.function = function
        self.facts: dict[str, list[str]] = migration.runner.facts["historical"]

    def model(self, node: ir.Node | None) -> Historical | None:
        call = _value_of(node)
        if not (isinstance(call, ir.Call) and call.name == "get_model" and call.receiver and self.function.params):
            return None
        app, _, name = ".".join(string_of(each) or "?" for each in call.args).partition(".")
        if call.receiver.text != self.function.params[0].name or not name.isidentifier():
            return None
        repo, home = self.migration.repo, self.migration.home
        return Historical(app, name, table_of_model(repo, home, name) if app == app_of(home) else "")

    def queryset(self, node: ir.Node | None) -> Historical | None:
        for _ in range(_HOPS):
            node = _value_of(node)
            if not (isinstance(node, ir.Call) and node.name in self.facts["keeps_rows"]):
                break
            node = node.receiver
        return self.model(node.base) if isinstance(node, ir.Member) and node.name == "objects" else None

    def row(self, node: ir.Node | None) -> Historical | None:
        bindings = reaching(node) if isinstance(node, ir.Name) else []
        if len(bindings) == 1 and isinstance(loop := bindings[0].site, ir.Loop) and not bindings[0].keys:
            return self.queryset(loop.source)
        call = _value_of(node)
        if not isinstance(call, ir.Call):
            return None
        return self.queryset(call.receiver) if call.name in self.facts["gives_row"] else self.model(call.callee)


def data_steps(migration: Migration) -> list[DataStep]:
    if "historical" not in migration.runner.facts or not migration.module.holds(b"get_model"):
        return []
    scripts = (
        step for step in migration.database_steps if step.kind == "script" and "database_only" not in step.traits
    )
    coded = ((step, migration.code_of(step)) for step in scripts)
    return [
        DataStep(migration, step, code)
        for step, code in coded
        if isinstance(code, ir.Function) and code.module is migration.module
    ]


def _value_of(node: ir.Node | None) -> ir.Node | None:
    """What a name was last given, where that is one thing."""
    bindings = reaching(node) if isinstance(node, ir.Name) else []
    return bindings[0].value if len(bindings) == 1 else node
