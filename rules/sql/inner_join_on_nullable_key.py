from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, memoised, rule
from bughunt.api.schema import Column
from bughunt.api.sql import (
    Link,
    Statement,
    conjuncts,
    is_ever_null,
    keys_between,
    links_in,
    source_of_column,
    sql_statements,
)

_JOIN = Pattern(r"\bjoin\b")
_LEFT_JOIN = Pattern(r"\bleft\s+(outer\s+)?join\b")


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=sql_statements)
def inner_join_on_nullable_key(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """An inner join on a nullable foreign key drops rows only to fetch a label for them.

    Why it breaks: the rows whose key is NULL find no partner, so they vanish from the result without a word.

    Fires on: a join that is used for nothing but output and order, where another statement of the same file LEFT JOINs
    on the same key and so shows that it is NULL in practice.

    Quiet on: a join that the statement filters by or joins further from, and one that the file always makes inner.
    """
    if not _JOIN.search(statement.text) or not statement.node.module.mentions(b"left"):
        return
    for key, parent, _ in _links_along_keys(repo, statement, "inner"):
        select, joined = key.source.select, parent.source
        uses = [each for each in statement.exprs if each.op in ("column", "star") and each.clause in ("where", "on")]
        if select is not statement.root or sum(source_of_column(repo, statement, each) is joined for each in uses) != 1:
            continue
        if len([each for each in uses if each.name == key.column.name]) > 1 + (parent.column.name == key.column.name):
            continue
        shown = (
            column for output in select.outputs for column in output.expr.walk() if column.op in ("column", "star")
        )
        if all(source_of_column(repo, statement, column) is joined for column in shown):
            continue  # The joined rows are what is asked for.
        example = _left_joins(repo, statement.node.module).get(key.column)
        if example and is_ever_null(repo, statement, key):
            yield Finding(
                statement.at(joined),
                bug=f"`{parent.table.name}` is inner-joined on `{key.label}`, which can be NULL",
                trigger=f"a row of `{key.table.name}` has no `{key.column.name}`: it is silently left out",
                remedy=f"LEFT JOIN `{parent.table.name}`, or state `{key.column.name} IS NOT NULL`",
                subject=statement.subject(key.label),
                related=[(example, "the same key is LEFT JOINed here")],
            )


@memoised
def _left_joins(repo: Repo, module: ir.Module) -> dict[Column, ir.Node]:
    """The file's first LEFT JOIN on each key."""
    statements = (each for each in sql_statements(repo, module) if _LEFT_JOIN.search(each.text))
    links = [(each, link) for each in statements for link in _links_along_keys(repo, each, "left")]
    return {link.left.column: each.at(link.right.source) for each, link in reversed(links)}


def _links_along_keys(repo: Repo, statement: Statement, join: str) -> Iterator[Link]:
    for link in (link for select in statement.selects for link in links_in(repo, statement, select)):
        key, parent, place = link
        is_key = any(each.columns == (key.column.name,) for each in keys_between(key.table, parent.table))
        is_joined = parent.source.join == join and place in conjuncts(parent.source.on) and not key.source.is_optional
        if is_key and is_joined and key.column.is_nullable:
            yield link
