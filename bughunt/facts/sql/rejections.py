"""The database's rules that a well-formed statement can still break."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model
from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.sql.definitions import may_be_unique
from bughunt.facts.sql.names import source_of_column, table_behind
from bughunt.facts.sql.nulls import can_be_missing
from bughunt.resolve.repo import Repo
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.sql.model import Expr, Part, Select

_POSTGRES = Pattern(r"(?i)postgres|\b(is_?)?pg\b")
_ANOTHER = Pattern(r"(?i)^(?!.*postgres).*(mysql|maria|sqlite|mssql)")


class Rejection(NamedTuple):
    place: Part
    fault: str
    remedy: str
    is_certain: bool = True
    """False when it rests on which keys a table has."""


def dialect_for(repo: Repo, query: Query) -> str | None:
    """The dialect of a raw query's own driver, or else the project's."""
    model = sender_model(repo, query)
    return (model.library.data.get("dialect") if model else None) or dialect_of(repo, query.node.module.path)


def rejections_in(repo: Repo, statement: Statement) -> Iterator[Rejection]:
    for select in statement.selects if statement.is_whole else ():
        yield from _everywhere(select)
        ungrouped = list(_ungrouped(repo, statement, select))
        for rejection in (*ungrouped, *_on_postgres(repo, statement, select)):
            query, module = statement.query, statement.node.module
            dialect = dialect_for(repo, query) if query else dialect_of(repo, module.path)
            # Of the three databases, only SQLite takes a column that is not grouped.
            may_be_sqlite = "?" in statement.text or "sqlite" in f"{module.path} {module.text}".lower()
            if is_for_another_database(statement):
                break
            if dialect == "postgres" or (dialect is None and rejection in ungrouped and not may_be_sqlite):
                yield rejection


def is_for_another_database(statement: Statement) -> bool:
    """Whether a test on the way to it has ruled PostgreSQL out."""
    return any(
        (_ANOTHER if holds != ("!=" in test.text) else _POSTGRES).search(test.text)
        for test, holds in conditions_at(statement.query.node if statement.query else statement.node)
    )


def _width(select: Select) -> int | None:
    values = select.rows[0] if select.rows else [output.expr for output in select.outputs]
    if select.kind == "union":
        return _width(select.branches[0])
    if select.rows and [each.op for each in values] == ["param"]:
        return None  # `VALUES %s` is filled with whole rows.
    return None if any(each.op in ("star", "hole") for each in values) else len(values) or None


def _everywhere(select: Select) -> Iterator[Rejection]:
    widths = [_width(branch) for branch in select.branches]
    if select.targets and widths and all(each.op == "column" for each in select.targets):
        if widths[0] not in (None, len(select.targets)):
            fault = f"the INSERT lists {len(select.targets)} columns, but gives {widths[0]} values"
            yield Rejection(select.sources[0], fault, "give one value for each column")
    elif select.kind == "union" and None not in widths and len(set(widths)) > 1:
        fault = f"the two sides of the set operation select {widths[0]} and {widths[1]} columns"
        yield Rejection(select.branches[1], fault, "select the same columns on both sides")
    for call in (each for each in select.exprs if each.clause == "where" and each.op == "call"):
        is_own = all(
            not each.qualifier or select.source_named(each.qualifier) in select.sources for each in call.columns()
        )
        if call.partition is not None or (call.is_aggregate and is_own):
            remedy = "move the condition to HAVING" if call.is_aggregate else "filter on it in an outer query"
            yield Rejection(call, f"`{call.name}` is not allowed in WHERE", remedy)
    for source in (source for source in select.sources if source.table):
        # MySQL's `DELETE FROM a USING a, b` names its target again.
        earlier = source.earlier[1:] if select.kind == "delete" else source.earlier
        if any(other.name == source.name and other.namespace == source.namespace for other in earlier):
            yield Rejection(source, f"two sources are both called `{source.name}`", "give each its own alias")


def _on_postgres(repo: Repo, statement: Statement, select: Select) -> Iterator[Rejection]:
    for target in (
        each for each in select.targets if select.kind == "update" and each.qualifier == select.sources[0].name
    ):
        yield Rejection(target, f"`SET {target.label}` names the table", f"write `SET {target.name}`")
    if select.kind in ("update", "delete") and select.limit:
        yield Rejection(select.sources[0], f"{select.kind.upper()} takes no LIMIT", "pick the rows in a subquery")
    keys = [select.meaning_of(key.expr) for key in select.order]
    distinct = [select.meaning_of(each) for each in select.distinct_on]
    is_plain = distinct and keys and all(each.op == "column" for each in (keys[0], *distinct))
    if is_plain and keys[0].name not in [each.name for each in distinct]:
        yield Rejection(keys[0], "ORDER BY does not start with the DISTINCT ON columns", "sort by those first")
    if select.is_distinct and _width(select):
        selected = {output.expr.name for output in select.outputs}
        for key in (key for key in keys if key.op == "column" and key.name not in selected):
            yield Rejection(
                key, f"SELECT DISTINCT is sorted by `{key.label}`, which it does not select", "select it too"
            )
    if select.locks is not None and (select.aggregates or select.group or select.is_distinct):
        yield Rejection(select, "a query that groups or aggregates cannot lock rows", "lock the rows in a subquery")
    for source in select.sources if select.locks is not None else ():
        if source.table and source.name in (select.locks or [source.name]) and can_be_missing(repo, statement, source):
            fault = f"the lock covers `{source.name}`, the nullable side of an outer join"
            yield Rejection(source, fault, f"name the rows to lock: `FOR UPDATE OF {select.sources[0].name}`")
    if select.conflict_keys and all(key.op == "column" for key in select.conflict_keys):
        table, names = table_behind(repo, statement, select.sources[0]), [key.name for key in select.conflict_keys]
        is_loose = table and table.indexes and table.is_unique(names) is False
        if table and is_loose and not may_be_unique(repo, table.name, names, statement.node.module):
            fault = f"`{table.name}` has no unique index on ({', '.join(names)}) for ON CONFLICT"
            yield Rejection(
                select.conflict_keys[0], fault, "add the unique index, or name the columns of one that exists", False
            )


def _ungrouped(repo: Repo, statement: Statement, select: Select) -> Iterator[Rejection]:
    if select.kind != "select" or not (select.group or select.aggregates):
        return
    grouped = [each for key in select.group or () for form in (key, select.meaning_of(key)) for each in form.walk()]
    names = {each.name for each in grouped}
    for column in (output.expr.uncast for output in select.outputs):
        if column.op != "column" or column.name in names or any(each.op in ("star", "hole") for each in grouped):
            continue
        source = source_of_column(repo, statement, column)
        if source and source.select is select and not _is_determined(repo, statement, column, names):
            fault = f"`{column.label}` is neither grouped nor aggregated"
            yield Rejection(
                column, fault, f"add `{column.label}` to GROUP BY, or aggregate it", is_certain=not select.group
            )
            return


def _is_determined(repo: Repo, statement: Statement, column: Expr, grouped: set[str]) -> bool:
    """Whether its table's primary key is grouped, or may be."""
    source = source_of_column(repo, statement, column)
    table = table_behind(repo, statement, source) if source else None
    grouped = {name.lower() for name in grouped}
    if source and (source.query or not column.select.group):
        return False
    if table and table.primary_key:
        return grouped.issuperset(name.lower() for name in table.primary_key)
    if not is_in_full_sight(repo, statement.node):
        return True
    stems = [name.removesuffix("id").rstrip("_") for name in grouped if name.endswith("id")]
    return any(not source or not source.table or stem[:-1] in source.table for stem in stems) and any(
        source_of_column(repo, statement, column.select.meaning_of(key)) in (source, None)
        for key in column.select.group or ()
    )
