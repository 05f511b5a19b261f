from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.queries import is_left_alone, partial_save_after
from bughunt.api.schema import Table, attributes_of, is_plain_column, loaded_row, row_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Assign)
def unsaved_change(change: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A row's field is set, and the new value never reaches the database.

    Why it breaks: Django, Sequelize and TypeORM write a row only when told to, and `update_fields` leaves out every
    field that it does not name. The function succeeds, and the change is gone on the next read.

    Fires on: a field of a row that the function loaded, set with nothing afterwards that could save it; and a field
    that is set just before a `save(update_fields=…)` that omits it, when no other save follows.

    Quiet on: a row that is returned, stored or handed on, a value that is read again, SQLAlchemy's sessions, which
    track changes, primary keys, custom field classes, a row that a file field's `save` stores, and a model whose `save`
    adds to `update_fields`.
    """
    field = change.target
    if not isinstance(field, ir.Member) or not change.function:
        return
    if save := partial_save_after(change, field):
        table = row_of(repo, field.base)
        is_lost = table and "update_fields" not in getattr(attributes_of(repo, table).get("save"), "text", "")
    elif isinstance(field.base, ir.Name) and is_left_alone(field.base, field.name):
        row = loaded_row(repo, field.base)
        is_lost, table = row and (row.query is None or row.query.traits.get("saves_by_hand")), row and row.table
    else:
        return
    if not (is_lost and isinstance(table, Table)):
        return
    if _is_stored(repo, table, field) and (save or not _follows_a_like_change(repo, table, change, field)):
        yield Finding(
            field,
            bug=f"{quoted(field)} is set, but " + ("`update_fields` omits it" if save else "the row is never saved"),
            trigger=f"{place_of(change)} runs: the next read of that `{table.model}` has the old `{field.name}`",
            remedy=f"add `{field.name}` to `update_fields`" if save else f"save {quoted(field.base)} after the change",
            subject=f"{table.model}.{field.name}",
            related=[(save, "saved here")] if save else [],
        )


def _is_stored(repo: Repo, table: Table, field: ir.Member) -> bool:
    column = table.column(field.name)
    return column is not None and column.name not in table.primary_key and is_plain_column(repo, table, column)


def _follows_a_like_change(repo: Repo, table: Table, change: ir.Assign, field: ir.Member) -> bool:
    """A run of changes that one missing save loses is one fault."""
    statements = change.parent.statements if isinstance(change.parent, ir.Block) else [change]
    previous = statements[: statements.index(change)][-1:]
    targets = (each.target for each in previous if isinstance(each, ir.Assign))
    return any(
        isinstance(each, ir.Member)
        and isinstance(each.base, ir.Name)
        and each.base.text == field.base.text
        and is_left_alone(each.base, each.name)
        and _is_stored(repo, table, each)
        for each in targets
    )
