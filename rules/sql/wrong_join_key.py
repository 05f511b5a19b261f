from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    rule,
)
from bughunt.api.sql import Link, Statement, links_in, omitted_key_part, sql_statements, unrelated_tables

Fault = tuple[str, str, str]


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements, is_unproven=True)
def wrong_join_key(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A join compares keys that the foreign keys say do not belong together.

    Why it breaks: ids of different tables match by accident, and half of a composite key matches rows of other parents.
    The query returns wrong rows, and no error.

    Fires on: an equality between the keys of two different tables where a foreign key shows the right column, and a
    join that uses only some columns of a composite foreign key.

    Quiet on: columns that no foreign key describes, tables that share a primary key, and keys completed in WHERE.
    """
    for select in (select for select in statement.selects if len(select.visible_sources) > 1):
        links = links_in(repo, statement, select)
        seen = set()
        for link in links:
            if link.place not in seen and (fault := _mismatch(repo, statement, link) or _partial(link, links)):
                seen.add(link.place)
                yield Finding(statement.at(link.place), *fault, subject=statement.subject(link.left.label))


def _mismatch(repo: Repo, statement: Statement, link: Link) -> Fault | None:
    if (tables := unrelated_tables(repo, statement, link)) is None:
        return None
    (left, right, _), (ours, theirs) = link, tables
    better = next((key.columns[0] for key in left.table.foreign_keys if key.target.lower() == theirs), None)
    return (
        f"`{left.label}` holds ids of `{ours}`, but is joined to `{right.label}`, which holds ids of `{theirs}`",
        f"a row of `{ours}` and an unrelated one of `{theirs}` have the same id: they are paired",
        f"join on `{left.source.name}.{better}`"
        if better
        else f"join through the table that links `{ours}` and `{theirs}`",
    )


def _partial(link: Link, links: list[Link]) -> Fault | None:
    if (omitted := omitted_key_part(link, links)) is None:
        return None
    (left, right, _), (own, target) = link, omitted
    return (
        f"`{left.table.name}` is joined to `{right.table.name}` without `{own}`, a part of its foreign key",
        f"two rows of `{right.table.name}` share `{right.column.name}` and differ in `{target}`: both match",
        f"also join `{left.source.name}.{own}` to `{right.source.name}.{target}`",
    )
