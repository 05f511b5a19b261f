from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import (
    Expr,
    Source,
    Statement,
    all_conditions,
    conjuncts,
    keys_between,
    source_of_column,
    sql_statements,
    table_behind,
)

_JOINS = Pattern(r"\b(join|exists)\b")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def join_ignores_table(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A join's condition does not tie the joined table to the others.

    Why it breaks: every row of the joined table then matches, so rows are multiplied and paired with strangers.

    Fires on: an ON that compares columns but names none of the joined table's; an ON that compares that table with
    itself alone; and an EXISTS that looks at an outer row without following the foreign key between the two tables.

    Quiet on: `ON TRUE`, LATERAL, a table that WHERE or another join pins down, and CTEs and subqueries.
    """
    for select in statement.selects if _JOINS.search(statement.text) and statement.is_whole else ():
        for source in (source for source in select.sources if source.table and source.on):
            assert source.on
            links = [
                each
                for each in conjuncts(source.on)
                if each.op == "=" and all(side.op == "column" for side in each.args)
            ]
            if links and not _is_tied(source, links):
                yield Finding(
                    statement.at(links[0]),
                    bug=f"the join of `{source.name}` is on {statement.quoted(links[0])}, which does not "
                    f"link it to another table",
                    trigger=f"`{source.table}` has two rows: {statement.label} pairs each result with both",
                    remedy=f"compare a column of `{source.name}` with one of an earlier table",
                    subject=statement.subject(source.name),
                )
        if select.holder and select.holder.op == "exists" and len(select.sources) == 1 and select.where:
            yield from _loose_subquery(repo, statement, select.sources[0], select.where)


def _is_tied(source: Source, links: list[Expr]) -> bool:
    others = (each for each in all_conditions(source.select) if each not in links)
    if any(
        column.qualifier in ("", source.name)
        for each in others
        if each.op != "is null"
        for column in each.columns(deep=True)
    ):
        return True
    aliases = ({side.qualifier for side in link.args} for link in links)
    return any("" in pair or (source.name in pair and len(pair) == 2) for pair in aliases)


def _loose_subquery(repo: Repo, statement: Statement, inner: Source, where: Expr) -> Iterator[Finding]:
    read = {column: source_of_column(repo, statement, column) for column in where.columns(deep=True)}
    outer = next((source for source in read.values() if source and source.select is inner.select.outer), None)
    if outer is None or any(each.op in ("=", "in", "call", "other", "like", "exists") for each in where.walk()):
        return
    child, parent = table_behind(repo, statement, inner), table_behind(repo, statement, outer)
    if child and parent and child is not parent and (keys := keys_between(child, parent)):
        yield Finding(
            statement.at(where),
            bug=f"the subquery on `{child.name}` is not tied to the outer `{parent.name}` row by "
            f"`{keys[0].columns[0]}`",
            trigger=f"a row of `{child.name}` that belongs to another row of `{parent.name}` matches: "
            f"EXISTS holds for this one too",
            remedy=f"also compare `{inner.name}.{keys[0].columns[0]}` with the key of `{outer.name}`",
            subject=statement.subject(child.name),
        )
