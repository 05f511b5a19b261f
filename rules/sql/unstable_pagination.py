import re
from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, reaching, rule, string_of
from bughunt.api.queries import HOLE, Query, paged_queries
from bughunt.api.schema import Table, can_tie, models_in, pager_of, table_named, table_of, tied_keys
from bughunt.api.sql import Expr, Statement, sql_statements

_OFFSET = Pattern(r"(?s)\border\s+by\b.*(\boffset\b|\blimit\s+\S+\s*,)")
_CHOSEN_KEY = Pattern(rf"\border\s+by\s+(?:({HOLE})(?:\s+(?:{HOLE}|asc|desc))?|([\w.]+)\s+{HOLE})\s+limit\b")
_TABLE = Pattern(r"\b(?:from|join)\s+\"?(\w+)")


def _paged(repo: Repo, module: ir.Module) -> list[Query | Statement | Table]:
    return [
        *(query for query in paged_queries(repo, module) if query.sql is None),
        *(statement for statement in sql_statements(repo, module) if _OFFSET.search(statement.text)),
        *(models_in(repo, module) if b"ordering" in module.source else ()),
    ]


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=_paged)
def unstable_pagination(paged: Query | Statement | Table, repo: Repo) -> Iterator[Finding]:
    """Pages are cut from rows whose order leaves ties.

    Why it breaks: the database may put tied rows in a different order for each page, and PostgreSQL's top-N sort
    really does. One row is then on two pages, and another on none.

    Fires on: an offset, a slice or a paginator over an order that holds no unique key; a sort column chosen at run
    time with no tie-breaker; and such a `Meta.ordering` on a model that a view or a GraphQL connection pages.

    Quiet on: a key that is unique together with the filters, a bare LIMIT, and a query that other code may still
    order. With no schema, only columns such as `created_at` and `score` count as not unique.
    """
    if isinstance(paged, Table):
        names = [name for name, _ in paged.ordering]
        if paged.name and can_tie(paged, names) and (view := pager_of(repo, paged)):
            yield _by_default(paged, view)
    elif isinstance(paged, Statement):
        chosen = _CHOSEN_KEY.search(paged.text)
        yield from _with_chosen_key(repo, paged, chosen) if chosen else _in_sql(repo, paged)
    elif paged.is_whole and paged.offset and not paged.has_step("group", "distinct"):
        table, names = table_of(repo, paged), [sort.column or "" for sort in paged.order]
        fixed = [each.column for each in paged.filters if each.operator == "=" and each.is_required]
        related = [(paged.offset, "paged here")]
        if can_tie(table, names, fixed) and not any(
            isinstance(sort.node, ir.Member) and paged.has_step("join") for sort in paged.order
        ):
            yield _finding(paged.order[0].node, table.name if table else paged.table, names, related)
        elif len(names) == 1 and (column := _chosen_column(paged.order[0].node)):
            yield _finding(column, table.name if table else paged.table, [f"[{column.text}]"], related)
        elif (
            table
            and not paged.has_step("order")
            and not names
            and can_tie(table, [name for name, _ in table.ordering], fixed)
        ):
            yield _by_default(table, paged.offset)


def _chosen_column(key: ir.Node) -> ir.Node | None:
    """The `sort` of `{ [sort]: direction }` and of `[[sort, direction]]`."""
    is_in_pair = isinstance(key.parent, ir.List) and isinstance(key.parent.parent, ir.List) and not key.is_python
    chosen = key.key_node if isinstance(key, ir.Field) else key if is_in_pair else None
    return chosen if isinstance(chosen, ir.Name) else None


def _by_default(table: Table, pager: ir.Node) -> Finding:
    assert table.ordering_node is not None
    return _finding(table.ordering_node, table.name, [name for name, _ in table.ordering], [(pager, "paged here")])


def _with_chosen_key(repo: Repo, statement: Statement, chosen: re.Match[str]) -> Iterator[Finding]:
    """SQL whose one sort column, or its direction, is formatted in."""
    sql, path = statement.query.sql if statement.query else None, statement.node.module.path
    hole = sql.holes[statement.text.count(HOLE, 0, chosen.start(1))] if sql and chosen[1] else None
    choices = (
        [string_of(each.value) or "" for each in reaching(hole)] if isinstance(hole, ir.Name) else [chosen[2] or ""]
    )
    tables = [table_named(repo, name, path) for name in _TABLE.regex.findall(statement.text)]
    for name in (choice.rpartition(".")[2] for choice in choices):
        owners = [table for table in tables if table and table.column(name)]
        if owners and all(can_tie(table, [name]) for table in owners):
            yield _finding(statement.node, owners[0].name, [name], [])
            return


def _in_sql(repo: Repo, statement: Statement) -> Iterator[Finding]:
    for select in statement.selects:
        keys = [key.expr for key in select.order]
        is_paged = select.offset and not _is(select.offset, "0") and not _is(select.limit, "1")
        if is_paged and tied_keys(repo, statement, select, keys):
            names = [
                key.name if key.op == "column" else statement.quoted(key).strip("`")
                for key in map(select.meaning_of, keys)
            ]
            finding = _finding(statement.at(keys[0]), select.sources[0].table, names, [])
            yield finding._replace(subject=statement.subject(finding.subject))


def _is(expr: Expr | None, number: str) -> bool:
    return expr is not None and expr.op == "literal" and expr.name == number


def _finding(node: ir.Node, table: str | None, names: list[str], related: list[tuple[ir.Node, str]]) -> Finding:
    rows, listed = f"`{table}`" if table else "this query", " and ".join(f"`{name}`" for name in names)
    return Finding(
        node,
        bug=f"pages of {rows} are sorted by {listed} alone, which is not unique",
        trigger=f"two rows share {listed} across a page boundary: one repeats, one never appears",
        remedy=f"end the order with the primary key of {rows}",
        subject=table or "",
        related=related,
    )
