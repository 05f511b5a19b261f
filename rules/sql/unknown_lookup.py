from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, conditions_at, did_you_mean, ir, place_of, rule
from bughunt.api.migrations import is_migration
from bughunt.api.schema import break_in, field_paths


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def unknown_lookup(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A Django query names a field, relation or lookup that its model does not have.

    Why it breaks: Django raises an error every time the query is built or run.

    Fires on: any part of a path such as `author__name__iexact` in a filter, a `Q`, an order, a column list, an
    aggregate or a prefetch; `select_related` of a plain column or of a relation to many rows; and a name in `create`,
    `update`, `update_fields` or a model's constructor. The query may start from a related manager.

    Quiet on: relations in either direction, annotations, registered lookups, keys of JSON fields, what a package's
    base class may add, methods that a manager overrides, eager loads that `values` or `count` discards, and
    migrations, which see an earlier schema.
    """
    for path in field_paths(repo, call) if call.is_python else ():
        found = break_in(repo, path)
        if found and not is_migration(repo, call.module.path) and not _is_for_a_plug_in(call):
            model = found.table.model
            yield Finding(
                path.node,
                bug=f"`{model}` {found.fault}",
                trigger=f"{place_of(call)} reaches this `{call.name}`: Django rejects `{path.text}`",
                remedy=f"correct `{found.part}`, or add it to `{model}`.{did_you_mean(found.part, found.choices)}",
                subject=f"{model}.{found.part}",
                related=[(found.table.node, f"`{model}` is defined here")],
            )
            return


def _is_for_a_plug_in(call: ir.Call) -> bool:
    return any("installed" in test.text.lower() for test, _ in conditions_at(call))
