from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, place_of, quoted, rule
from bughunt.api.queries import Query, queries
from bughunt.api.sql import null_reads


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def null_read_as_value(query: Query, repo: Repo) -> Iterator[Finding]:
    """A column that can be NULL is read as if it never were.

    Why it breaks: an outer join that finds nothing, a SUM over no rows and a nullable column all give NULL. A row
    schema that requires a value then rejects the row, and code that computes with it or takes a part of it throws.

    Fires on: such a column under a zod schema that is not nullable, or dereferenced or used in Python arithmetic with
    no test before. Two kinds are low in a function that is long or that the project already calls: a query builder's
    LEFT JOIN, whose keys are not read, and a row schema that trusts a nullable key to be set. In a grown project, so
    is a column that has been nullable since its table was made.

    Quiet on: COALESCE, a WHERE that rules the NULL out, a LEFT JOIN along a NOT NULL foreign key, an aggregate beside a
    count, and a column that has a default or that every insert fills.
    """
    for name, reader, is_schema, when, cause, subject, severity in null_reads(repo, query):
        yield Finding(
            reader if reader.module is query.node.module else query.node,
            bug=f"{name} can be NULL, but {'the row schema requires a value' if is_schema else 'it is used untested'}",
            trigger=f"{when}: {place_of(query.node)} {'fails validation' if is_schema else 'throws'}",
            remedy=f"allow for null in {quoted(reader)}, or give {name} a value with COALESCE",
            subject=subject,
            related=[(cause, "the NULL comes from here"), (query.node, "read here")],
            severity=severity,
        )
