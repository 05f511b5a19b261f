from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sql import Source, Statement, all_conditions, keys_between, sql_statements, table_behind

_LISTS_TABLES = Pattern(r"\bfrom\s+[\w.\"`]+(?:\s+(?:as\s+)?\w+)?\s*,")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def accidental_cross_join(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """Two tables are listed in FROM, and no condition joins them.

    Why it breaks: each row of one is paired with every row of the other, so results are multiplied and mix in rows
    that belong to someone else.

    Fires on: `FROM a, b` where no condition names both, and one of them is not picked by an equality. In a grown
    project it is low unless a foreign key links the two, as one may hold a single row.

    Quiet on: `CROSS JOIN`, functions, CTEs and subqueries, and conditions whose columns have no qualifier.
    """
    for select in statement.selects if _LISTS_TABLES.search(statement.text) and statement.is_whole else ():
        if [source.join for source in select.sources if source.table] != ["from", "comma"] or len(select.sources) > 2:
            continue
        first, second = select.sources
        if _may_be_meant(first, second):
            continue
        one, other = (table_behind(repo, statement, source) for source in select.sources)
        is_related = one and other and (keys_between(one, other) or keys_between(other, one))
        yield Finding(
            statement.at(second),
            bug=f"no condition joins `{second.table}` to `{first.table}`",
            trigger=f"`{second.table}` has two rows: {statement.label} pairs each row of `{first.table}` with both",
            remedy=f"write `JOIN {second.table} ON …`, with the key that links them",
            subject=statement.subject(first.name, second.name),
            severity=None if is_related or is_in_full_sight(repo, statement.node) else Severity.LOW,
        )


def _may_be_meant(first: Source, second: Source) -> bool:
    """Whether a condition may name both tables, or each has been narrowed to its own rows."""
    both, pinned = {first.name, second.name}, set()
    for condition in all_conditions(first.select):
        named = [column.qualifier for column in condition.columns(deep=True)]
        if both <= set(named) or "" in named:
            return True
        pinned |= set(named) if condition.op in ("=", "in") else set()
    return both <= pinned
