"""Whether a model that a migration reads through has outgrown it, or is likely to."""

from __future__ import annotations

from bughunt.concepts.migrations.folders import home_of, positions_in
from bughunt.facts.migrations.history import steps_on_table
from bughunt.facts.schema.models import model_named
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.ddl_steps import MigrationStep

_SETTLED_FILES = 20


def _history_of(repo: Repo, model: str, path: str) -> list[MigrationStep]:
    table = model_named(repo, model, path)
    return steps_on_table(repo, table.name, path) if table and table.name else []


def _distance(repo: Repo, path: str, step: MigrationStep) -> int:
    """How many migrations after the one at `path` the step runs; 0 if they are not of one series."""
    positions, other = positions_in(repo, home_of(path)), step.node.module.path
    return positions[other] - positions[path] if path in positions and other in positions else 0


def column_added_later(repo: Repo, model: str, path: str) -> MigrationStep | None:
    """A later migration's step that adds a column which the model has now."""
    table = model_named(repo, model, path)
    added = (step for step in _history_of(repo, model, path) if step.kind == "add_column")
    return next((step for step in added if _distance(repo, path, step) > 0 and table and table.column(step.name)), None)


def has_kept_its_shape(repo: Repo, model: str, path: str) -> bool:
    """Whether its table was made long ago, and has gained no column since."""
    steps = _history_of(repo, model, path)
    is_old = any(step.kind == "create_table" and _distance(repo, path, step) <= -_SETTLED_FILES for step in steps)
    return is_old and not any(step.kind == "add_column" and "inline" not in step.traits for step in steps)
