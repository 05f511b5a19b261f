"""The steps of a migration written in code."""

from __future__ import annotations

from bughunt.concepts.migrations.runners import Runner
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.sql.ddl_steps import MigrationStep


def direction_function(module: ir.Module, runner: Runner, direction: str) -> ir.Function | None:
    names = runner.facts.get(direction, (direction, f"{direction}grade"))
    return next((function for function in module.find(ir.Function) if function.name in names), None)


def steps_in_code(repo: Repo, module: ir.Module, runner: Runner, direction: str) -> list[MigrationStep]:
    return [MigrationStep("unread", module.body)]
