from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, did_you_mean, ir, place_of, quoted, rule
from bughunt.api.schema import lacks_attribute, loaded_row, names_of

_PROBES = Pattern(r"hasattr\(|isinstance\(|AttributeError")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Member)
def unknown_row_attribute(read: ir.Member, repo: Repo) -> Iterator[Finding]:
    """Code reads an attribute that a Django or SQLAlchemy row does not have.

    Why it breaks: the read raises AttributeError. It is usually a field that was renamed or removed.

    Fires on: such a read from a row that the function has loaded.

    Quiet on: relations in either direction, annotations, names that other code sets on any object, models with
    subclasses or with a base class from another package, and functions that probe with `hasattr` or `isinstance`.
    """
    holder, function = read.base, read.function
    if not (isinstance(holder, ir.Name) and function and read.is_python):
        return
    row = loaded_row(repo, holder)
    if row is None or (isinstance(read.parent, ir.Assign) and read.parent.target is read):
        return
    table = row.table
    if lacks_attribute(repo, table, read.name) and not _PROBES.search(function.text):
        yield Finding(
            read,
            bug=f"`{table.model}` has no attribute `{read.name}`",
            trigger=f"{place_of(read)} reaches {quoted(read)}: it raises AttributeError",
            remedy=f"correct `{read.name}`, or add it to `{table.model}`.{did_you_mean(read.name, names_of(table))}",
            subject=f"{table.model}.{read.name}",
            related=[(table.node, f"`{table.model}` is defined here")],
        )
