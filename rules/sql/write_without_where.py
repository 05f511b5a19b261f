import re
from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, rule, words
from bughunt.api.sql import (
    Select,
    Statement,
    conjuncts,
    is_said_to_mean_every_row,
    means_every_row,
    placeholders_in,
    sees_current_schema,
    sql_statements,
    stands_alone,
    unused_id_of,
)

_WRITES = Pattern(r"\b(update|delete)\b")
_NOT_RECORDS = frozenset({"temp", "tmp", "cache", "staging", "settings", "stats", "status", "pos", "progress"})
_RECORDS = frozenset({"user", "account", "customer", "order", "invoice", "payment", "product", "item", "post"})


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=sql_statements)
def write_without_where(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A raw UPDATE or DELETE has no WHERE, or only `WHERE 1 = 1`.

    Why it breaks: it changes or removes every row of the table.

    Fires on: such a statement, when its function takes an id that it never uses, or when its table is named for
    many records. The second is low unless the code is brief and nothing calls it yet.

    Quiet on: migrations; code whose name says that it means every row, such as `clear_all`; a table that the same code
    refills; temporary tables and tables of one row; and SQL to which more may be added.
    """
    if not _WRITES.search(statement.text) or not statement.is_whole or not sees_current_schema(statement):
        return
    function = statement.query.node.function if statement.query else None
    if _is_meant_for_all(repo, statement):
        return
    for write in (select for select in statement.selects if select.kind in ("update", "delete")):
        table = write.sources[0].table
        if table is None or _picks_rows(write):
            continue
        unused = unused_id_of(function)
        holds_records = table.endswith("s") or not _RECORDS.isdisjoint(words(table)[-1:])
        if not (unused or (holds_records and _NOT_RECORDS.isdisjoint(words(table)))) or _is_refilled(
            repo, statement, table
        ):
            continue
        yield Finding(
            statement.at(write.sources[0]),
            bug=f"the {write.kind.upper()} of `{table}` has no {'filter' if write.where else 'WHERE'}"
            + (f", and `{unused.name}` is never used" if unused else ""),
            trigger=f"`{table}` has more than one row when {statement.label} runs: all are {write.kind}d",
            remedy=f"add a WHERE on `{unused.name}`" if unused else f"add a WHERE that picks the rows of `{table}`",
            subject=statement.subject(table),
            severity=_severity(repo, statement, write.kind, unused),
        )


def _picks_rows(write: Select) -> bool:
    tests = (
        each for each in conjuncts(write.where) if each.op != "=" or [side.name for side in each.args] != ["1", "1"]
    )
    return bool(any(tests) or write.limit or any(source.on or source.using for source in write.sources))


def _severity(repo: Repo, statement: Statement, kind: str, unused: ir.Param | None) -> Severity:
    if not (unused or stands_alone(repo, statement.query.node if statement.query else statement.node)):
        return Severity.LOW
    return Severity.CRITICAL if unused or kind == "delete" or placeholders_in(statement.text) else Severity.HIGH


def _is_meant_for_all(repo: Repo, statement: Statement) -> bool:
    if statement.name or statement.query is None:
        return not statement.name or means_every_row(statement.name)
    return is_said_to_mean_every_row(repo, statement.query.node)


def _is_refilled(repo: Repo, statement: Statement, table: str) -> bool:
    scope = statement.query.node.scope if statement.query else statement.node.module
    return bool(Pattern(rf"(?:insert\w*|create\s+temp)[^;]{{0,80}}\b{re.escape(table)}\b").search(scope.text))
