from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule, words
from bughunt.api.sql import Field, Link, Statement, all_conditions, key_lineage, keys_between, links_in, sql_statements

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
            if link.place not in seen and (
                fault := _mismatch(repo, statement, link) or _partial(repo, statement, link, links)
            ):
                seen.add(link.place)
                yield Finding(statement.at(link.place), *fault, subject=statement.subject(link.left.label))


def _mismatch(repo: Repo, statement: Statement, link: Link) -> Fault | None:
    left, right, _ = link
    ours, theirs = (key_lineage(repo, statement, field) for field in (left, right))
    is_described = len(ours) > 1 or (len(theirs) == 1 and bool(keys_between(left.table, right.table)))
    if not (ours and theirs and is_described) or not set(ours).isdisjoint(theirs) or _is_same_role(left, right):
        return None
    better = next((key.columns[0] for key in left.table.foreign_keys if key.target.lower() == theirs[-1]), None)
    return (
        f"`{left.label}` holds ids of `{ours[-1]}`, but is joined to `{right.label}`, which holds ids of "
        f"`{theirs[-1]}`",
        f"a row of `{ours[-1]}` and an unrelated one of `{theirs[-1]}` have the same id: they are paired",
        f"join on `{left.source.name}.{better}`"
        if better
        else f"join through the table that links `{ours[-1]}` and `{theirs[-1]}`",
    )


def _is_same_role(left: Field, right: Field) -> bool:
    """A name such as `event_id` on both sides says what the columns hold, with or without a foreign key."""
    return left.column.name == right.column.name and len(words(left.column.name)) > 1


def _partial(repo: Repo, statement: Statement, link: Link, links: list[Link]) -> Fault | None:
    left, right, _ = link
    tested = [column.name for each in all_conditions(left.source.select) for column in each.columns()]
    tested += [name for source in left.source.select.sources for name in source.using]
    for key in keys_between(left.table, right.table):
        pairs = dict(zip(key.columns, key.target_columns or right.table.primary_key, strict=False))
        missing = [own for own, other in pairs.items() if own not in tested and other not in tested]
        if pairs.get(left.column.name) == right.column.name and missing:
            used = [each.right.column.name for each in links if each.right.source is right.source]
            if right.table.is_unique(used) is False:
                return (
                    f"`{left.table.name}` is joined to `{right.table.name}` without `{missing[0]}`, a part "
                    f"of its foreign key",
                    f"two rows of `{right.table.name}` share `{right.column.name}` and differ in "
                    f"`{pairs[missing[0]]}`: both match",
                    f"also join `{left.source.name}.{missing[0]}` to `{right.source.name}.{pairs[missing[0]]}`",
                )
    return None
