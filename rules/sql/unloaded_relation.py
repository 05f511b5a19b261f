from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, next_call, place_of, quoted, rule, unawaited, variable_of
from bughunt.api.schema import failure_of_unloaded, loaded_row

_LOADS = ("find", "get", "aget", "afirst", "alast", "scalar", "first", "one")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Assign)
def unloaded_relation(loading: ir.Assign, repo: Repo) -> Iterator[Finding]:
    """A relation is read that the row's query did not load, and that cannot be fetched on demand.

    Why it breaks: in TypeORM, Sequelize and Prisma the attribute is simply undefined. In async Python the lazy load
    is refused, with `MissingGreenlet` by SQLAlchemy and `SynchronousOnlyOperation` by Django.

    Fires on: such a relation of one row that the same function loads: in JavaScript when it is dereferenced or looped
    over, under an async session when it is a collection, and after Django's `aget` or `afirst` when it is one row.

    Quiet on: relations that the query, the model or a scope loads, options that are not written out, and a row that
    is first tested for the relation, given it, or handed to other code.
    """
    call = unawaited(loading.value) if loading.value and loading.function and loading.function.is_async else None
    variable = variable_of(loading.target) if isinstance(call, ir.Call) and call.name.startswith(_LOADS) else None
    uses = [use for use in variable.uses if use.start > loading.end and use.scope is loading.scope] if variable else []
    row = loaded_row(repo, uses[0]) if any(isinstance(use.parent, ir.Member) for use in uses) else None
    seen = set()
    for use in uses if row and row.source is call else ():
        read = use.parent
        if next_call(use) or not isinstance(read, ir.Member | ir.If | ir.Op):
            return  # Other code may load it.
        if row is None or not isinstance(read, ir.Member) or read.name not in row.table.relations or read.name in seen:
            continue
        seen.add(read.name)
        is_set = isinstance(read.parent, ir.Assign) and read.parent.target is read
        if not is_set and loaded_row(repo, use) == row and (failure := failure_of_unloaded(repo, row, read)):
            yield Finding(
                read,
                bug=f"{quoted(read)} is read, but the query of `{row.table.model}` does not load `{read.name}`",
                trigger=f"{place_of(read)} finds the row: {failure}",
                remedy=f"load `{read.name}` eagerly in the query",
                subject=f"{row.table.model}.{read.name}",
                related=[(row.source, "the query")],
            )
            return
