from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import is_forgotten
from bughunt.api.schema import Table, changed_models, drift_of

_FAULTS = {
    "table": ("no migration creates the table `{table}` of `{model}`", "any query of `{model}` fails"),
    "added": ("no migration adds `{table}.{column}`, which `{model}` declares", "loading any `{model}` fails"),
    "removed": (
        "`{model}` has no `{column}`, but no migration drops that NOT NULL column",
        "creating any `{model}` fails",
    ),
    "nullable": (
        "`{model}` lets `{column}` be null, but no migration drops its NOT NULL",
        "saving a `{model}` with no `{column}` fails",
    ),
}


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=changed_models)
def model_without_migration(model: Table, repo: Repo) -> Iterator[Finding]:
    """A model has changed, and no migration changes the database to match.

    Why it breaks: the ORM names the model's columns in every query, and the deployed database has only what the
    migrations made. Tests that build their tables from the models still pass.

    Fires on: a model or a column that no migration creates, a column that the model has lost but that is still NOT NULL
    with no default, and one that only the model makes nullable; also when the change removes the migration. In a long
    history it is low unless a model other than Sequelize's declares it plainly, the file's models agreed with the
    migrations before, and no other script names it; a lost or loosened column is then high only in the diff that makes
    it so. A table that `create_all` may make is low, and so is a model that nothing uses yet, and any
    model of a project whose start-up script runs `makemigrations` or `db push`.

    Quiet on: projects with no migrations, tables whose migrations cannot all be read, views, and abstract and
    unmanaged models.
    """
    for drift in drift_of(repo, model):
        kind, column = drift
        names = {"table": model.name, "model": model.model or model.name, "column": column.name if column else ""}
        bug, effect = (text.format_map(names) for text in _FAULTS[kind])
        is_declared = column is not None and kind != "removed"
        yield Finding(
            column.node if column and is_declared else model.node,
            bug=bug,
            trigger=f"deploy to a database built by the migrations: {effect}",
            remedy=f"add a migration for `{model.name}` to this change",
            subject=f"{model.name} {names['column']}",
            related=[(column.node, "added here")] if column and not is_declared else [],
            severity=None if is_forgotten(repo, model, drift) else Severity.LOW,
        )
