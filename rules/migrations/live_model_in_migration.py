from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, rule
from bughunt.api.migrations import (
    can_run,
    column_added_later,
    data_migrations,
    has_kept_its_shape,
    is_live_model_customary,
    is_only_queued,
    is_reverse_only,
    live_model_uses,
)
from bughunt.api.queries import comments_in, is_small

_OWNS_UP = Pattern(
    r"frozen|historical|\b(real|actual|live|concrete) (model|orm|class)|deliberate|intentional|on purpose"
    r"|(have|need) to (use the )?import"
)


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=data_migrations)
def live_model_in_migration(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """A data migration reads rows through the application's current model.

    Why it breaks: the migration runs against the schema of its own day, but the model is today's. Once the model
    gains a column, every new or long-neglected database fails here.

    Fires on: a query for whole rows through an imported Django, SQLAlchemy, Sequelize or TypeORM model, or with the
    application's row schema or `get_user_model()`, in a migration or in a script that one launches. In a grown project
    it is medium until a later migration adds a column, and low if the table has never gained one, or a comment owns
    up to the choice. Low where three recent migrations already do so, for a background job that no migration waits
    for, and for a use only in the reverse step.

    Quiet on: `apps.get_model`, a model declared in the migration, a query that names its columns or only updates or
    counts, a Sequelize insert, imported enums and field types, a document store's, an installed package's or a
    frozen copy's models, tasks that are queued or run after all migrations, and a numbered job with nothing for a
    runner to call, such as `up`, `upgrade` or a `Migration` class.
    """
    uses = [use for use in live_model_uses(repo, module) if can_run(use.node)]
    if not uses or any(name.id == "post_migrate" for name in module.find(ir.Name, deep=True)):
        return
    use, path = min(uses, key=lambda each: is_reverse_only(each.node)), module.path
    added = column_added_later(repo, use.model, path)
    if is_reverse_only(use.node) or is_only_queued(repo, path) or is_live_model_customary(repo, module):
        severity = Severity.LOW
    elif added or is_small(repo):
        severity = Severity.HIGH
    else:
        is_meant = any(_OWNS_UP.search(comments_in(each, lines_above=3)) for each in (use.node, use.source))
        severity = Severity.LOW if is_meant or has_kept_its_shape(repo, use.model, path) else Severity.MEDIUM
    growth = f"`{added.target}` comes later; " if added else f"add a column to `{use.model}`, then "
    failure = "the schema rejects the older rows" if use.is_row_schema else "the query asks for a column not yet added"
    is_django = module.holds(b"RunPython")
    yield Finding(
        use.node,
        bug=f"the migration reads rows through the application's current `{use.model}`",
        trigger=f"{growth}upgrade a database from before this migration: {failure}",
        remedy=f'use `apps.get_model(…, "{use.model}")`' if is_django else "name only the columns that it needs, here",
        subject=use.model,
        related=[(use.source, "imported here"), *([(added.node, "added here")] if added else [])],
        severity=severity,
    )
