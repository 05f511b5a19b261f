from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule, variable_named
from bughunt.api.migrations import data_migrations, is_live_model_customary, live_model_uses


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=data_migrations)
def live_model_in_migration(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """A data migration reads rows through the application's current model.

    Why it breaks: the migration runs against the schema of its own day, but the model is today's. Once the model
    gains a column, every new or long-neglected database fails here.

    Fires on: a query for whole rows through an imported Django, SQLAlchemy, Sequelize or TypeORM model, or with the
    application's row schema or `get_user_model()`, in a migration or in a script that one launches. Low where three
    recent migrations already do so, and for a use only in the reverse step.

    Quiet on: `apps.get_model`, a model declared in the migration, a query that names its columns or only updates or
    counts, a Sequelize insert, imported enums and field types, a document store's, an installed package's or a
    frozen copy's models, tasks that are queued or run after all migrations, and a numbered job with nothing for a
    runner to call, such as `up`, `upgrade` or a `Migration` class.
    """
    uses = [use for use in live_model_uses(repo, module) if _can_run(use.node)]
    if not uses or any(name.id == "post_migrate" for name in module.find(ir.Name, deep=True)):
        return
    use = min(uses, key=lambda each: _is_reverse_only(each.node))
    failure = "the schema rejects the older rows" if use.is_row_schema else "the query asks for a column not yet added"
    is_django = "RunPython" in repo.text(module.path)
    yield Finding(
        use.node,
        bug=f"the migration reads rows through the application's current `{use.model}`",
        trigger=f"add a column to `{use.model}`, then upgrade a database from before this migration: {failure}",
        remedy=f'use `apps.get_model(…, "{use.model}")`' if is_django else "name only the columns that it needs, here",
        subject=use.model,
        related=[(use.source, "imported here")],
        severity=Severity.LOW if _is_reverse_only(use.node) or is_live_model_customary(repo, module) else None,
    )


def _is_reverse_only(node: ir.Node) -> bool:
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    if not functions:
        return False
    outermost = functions[-1]
    variable = variable_named(outermost.name, outermost)
    if variable is None or not variable.uses:
        return outermost.name in ("down", "downgrade")
    runs = (call for call in node.module.find(ir.Call) if call.name == "RunPython")
    reverses = [call.argument(1, "reverse_code") for call in runs]
    return all(use in reverses for use in variable.uses)


def _can_run(node: ir.Node) -> bool:
    """False in a Django migration's function that nothing uses, or only as a field's default."""
    function = [each for each in node.ancestors() if isinstance(each, ir.Function)][-1:]
    variable = (
        variable_named(function[0].name, function[0])
        if function and node.module.holds(b"migrations.Migration")
        else None
    )
    return variable is None or any(
        not (isinstance(use.parent, ir.Field) and use.parent.key == "default") for use in variable.uses
    )
