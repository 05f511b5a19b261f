from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.migrations import Migration, migrations, missing_members


@rule(seam=Seam.MIGRATIONS, severity=Severity.HIGH, on=migrations)
def historical_model_lacks_member(migration: Migration, repo: Repo) -> Iterator[Finding]:
    """A Django data migration uses a method, constant or field that its historical model does not have.

    Why it breaks: `apps.get_model` rebuilds the model from the migrations so far, with their fields and none of the
    class's code. An empty test database often never reaches the line, so it first fails on real data.

    Fires on: a method, property, constant or manager that only today's class declares; an option of its own `save`; a
    field that an earlier step has removed or renamed; and one that only a later step adds.

    Quiet on: what a mixin in the migration's `bases` provides, attributes that the migration sets or tests for,
    annotated querysets, and other apps' models, bar the user's password methods.
    """
    for node, model, name, reason, cause in missing_members(migration):
        yield Finding(
            node,
            bug=f"the historical `{model}` has no `{name}`: {reason}",
            trigger=f"apply `{migration.name}` to a database with `{model}` rows: it fails at `{name}`",
            remedy=f"use only the fields that `{model}` has at this step, and copy any logic into the migration",
            subject=f"{model}.{name}",
            related=[(cause, f"`{name}` is defined or changed here")] if cause else [],
        )
