"""Which steps of one direction take back those of the other."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.syntax.sql.ddl_steps import MigrationStep

_REVERSIBLE = ("create_table", "drop_table", "rename_table", "add_column", "drop_column", "rename_column")


def unmatched_steps(steps: list[MigrationStep], others: list[MigrationStep]) -> Iterator[MigrationStep]:
    """The lasting changes to tables and columns that none of the others can be the opposite of."""
    lasting = (step for step in steps if _lasts(step, steps))
    return (step for step in lasting if not any(_may_undo(each, step) or _may_undo(step, each) for each in others))


def _lasts(step: MigrationStep, steps: list[MigrationStep]) -> bool:
    """Whether no other step of the same direction takes it back, or swaps something in under its name."""
    is_lasting = step.kind in _REVERSIBLE and step.traits.isdisjoint(("inline", "temporary", "conditional", "view"))
    return is_lasting and not any(each is not step and _may_undo(each, step) for each in steps)


def _may_undo(step: MigrationStep, other: MigrationStep) -> bool:
    if step.kind not in _REVERSIBLE or other.kind not in _REVERSIBLE or not _tables(step) & _tables(other):
        return False
    if step.kind.endswith("_table") or other.kind.endswith("_table"):
        return "inline" not in step.traits | other.traits and (step.kind != other.kind or step.new_name == other.table)
    is_opposite = step.kind != other.kind or step.new_name == other.name
    return is_opposite and bool(
        {step.name.lower(), step.new_name.lower()} & {other.name.lower(), other.new_name.lower() or "?"}
    )


def _tables(step: MigrationStep) -> set[str]:
    return {step.table.lower(), step.new_name.lower()} if step.kind == "rename_table" else {step.table.lower()}
