from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    place_of,
    quoted,
    reaching,
    rule,
    string_of,
    words,
)
from bughunt.api.queries import Query, is_one_off, queries
from bughunt.api.schema import Table, soft_delete_column, table_of
from bughunt.api.sql import clauses_of, stands_alone, statement_of

_NOT_PLAIN = Pattern(r"\bjoin\b|\bwhere\s+(\w+\.)?id\s*=")
_TAKES_ANY = frozenset({"first", "latest", "earliest"})
_RANDOM = frozenset({"token", "key", "uuid", "secret", "hash", "nonce", "url", "weblink", "default"})
_OUTSIDE = frozenset({"external", "resource", "remote", "provider", "stripe", "public"})
_LABELS = frozenset({"name", "slug", "code"})


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=queries)
def row_count_mismatch(query: Query, repo: Repo) -> Iterator[Finding]:
    """A read that insists on one row can get several, or none.

    Why it breaks: helpers such as `queryRow`, `.one()` and `.get()` throw unless the count is right.

    Fires on: a one-row read of one table by one or two columns that no unique key covers, and an exactly-one read for
    every integer in a range of ids. It is low for an optional read by two columns, which code often keeps unique,
    and in a function that is long or that the project already calls.

    Quiet on: unique keys, partial unique indexes, LIMIT 1, aggregates, tokens and other systems' ids, an optional read
    by name, soft-deleted tables, tables whose keys are not fully known, and code that handles the error.
    """
    if query.rows not in ("one", "optional") or query.kind != "select" or query.node.enclosing(ir.Try):
        return
    if query.rows == "one" and (counter := _counter_in(repo, query)):
        yield Finding(
            query.node,
            bug=f"exactly one row of `{query.table}` is demanded for every {quoted(counter)} in a range",
            trigger=f"a row of `{query.table}` was deleted, or its id was skipped: the read throws and the loop stops",
            remedy="use the read that allows for no row, and skip missing ids",
            subject=f"{query.table} range",
        )
        return
    if query.sql is None and not (query.node.is_python and _TAKES_ANY.isdisjoint(words(query.node.name))):
        return
    if (query.sql and _NOT_PLAIN.search(query.sql.filled())) or not _is_plain(repo, query):
        return
    clauses = clauses_of(repo, query)
    columns = [each.column for each in clauses.filters if each.operator == "="]
    if not 0 < len(columns) <= 2 or "id" in columns or clauses.limit or clauses.has_unread_filters:
        return
    is_seeded = any(_names_a_kind(each.value) for each in clauses.filters)
    table = None if is_seeded or is_one_off(query.node.module.path) else table_of(repo, query)
    if table is None or not table.primary_key:
        return
    if (mark := soft_delete_column(table)) and any(table.column(each.column) is mark for each in clauses.filters):
        return  # Among rows that are only marked as deleted, code keeps names unique where an index cannot.
    is_random = any(_tells_rows_apart(table, column, query) for column in columns)
    if not is_random and table.is_unique([each.column for each in clauses.filters]) is False:
        is_likely = query.rows == "one" or len(columns) == 1
        listed = ", ".join(f"`{column}`" for column in columns)
        yield Finding(
            query.node,
            bug=f"one row of `{table.name}` is expected for {listed}, which no unique key covers",
            trigger=f"two rows of `{table.name}` share {listed}: {place_of(query.node)} throws",
            remedy=f"add a unique constraint on {listed}, or order the rows and take the first",
            subject=f"{table.name} {listed}",
            related=[(clauses.filters[0].node, "the filter")],
            severity=None if is_likely and stands_alone(repo, query.node) else Severity.LOW,
        )


def _names_a_kind(value: ir.Node | None) -> bool:
    """A fixed string or an enum's member picks a row that the project itself has put there."""
    return bool(string_of(value)) or (isinstance(value, ir.Name | ir.Member) and dotted(value)[:1].isupper())


def _tells_rows_apart(table: Table, name: str, query: Query) -> bool:
    """Whether the column is unique in practice. A read that allows for no row is how code keeps a name so."""
    parts, keys = words(name), [column for key in table.foreign_keys for column in key.columns]
    is_outside_id = parts[-1:] == ("id",) and parts[0] in _OUTSIDE and table.sql_names([name])[0] not in keys
    is_generated = (column := table.column(name)) is not None and column.has_default and "char" in column.type
    return (
        is_outside_id
        or is_generated
        or not _RANDOM.isdisjoint(parts)
        or (query.rows == "optional" and not _LABELS.isdisjoint(parts))
    )


def _counter_in(repo: Repo, query: Query) -> ir.Node | None:
    loop = query.node.enclosing(ir.Loop)
    is_range = loop and (loop.kind == "count" or (isinstance(loop.source, ir.Call) and loop.source.name == "range"))
    if loop is None or not is_range:
        return None
    values = (each.value for each in clauses_of(repo, query).filters if each.column in ("id", "pk"))
    names = (value for value in values if isinstance(value, ir.Name))
    sites = (loop, loop.step, loop.start_up)
    return next(
        (
            name
            for name in names
            if any(each.site in sites or each.site.parent is loop.start_up for each in reaching(name))
        ),
        None,
    )


def _is_plain(repo: Repo, query: Query) -> bool:
    if query.sql is None:
        role, first = query.steps[0]
        is_computed = role != "filter" and any(isinstance(each, ir.Call) for each in first.args)
        return query.is_whole and not is_computed and not query.has_step("join", "distinct", "aggregate", "group")
    statement = statement_of(repo, query)
    root = statement.root if statement else None
    return bool(
        root
        and len(root.sources) == 1
        and root.sources[0].table
        and not (root.aggregates or root.group or root.is_distinct or root.distinct_on)
    )
