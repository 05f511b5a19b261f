from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, is_null, quoted, rule, string_of, words
from bughunt.api.queries import Filter, Query, distinct_queries

_REJECTS_NULL = frozenset({"=", "in", "<", "<=", ">", ">=", "gt", "gte", "lt", "lte", "between"})


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=distinct_queries, is_unproven=True)
def orm_left_join_undone(query: Query, repo: Repo) -> Iterator[Finding]:
    """An ORM query filters on a table that it joins by LEFT JOIN, which removes the rows that the join was to keep.

    Why it breaks: where the join finds nothing its columns are NULL, and the filter drops the row. The LEFT JOIN then
    acts as an inner join.

    Fires on: a filter that always applies, and that compares a column of the joined table with a constant.

    Quiet on: tests for NULL, alternatives, optional filters, and a search by the caller's value or by a key.
    """
    joins = [call for _, call in query.steps if call.name in query.traits.get("outer_joins", ()) and call.args]
    if not joins or query.rows != "many" or any(call.name.startswith("orWhere") for _, call in query.steps):
        return
    for join in joins:
        joined = _name_given_by(join)
        for test in (each for each in query.filters if _drops_unmatched(each) and _qualifier(each.node) == joined):
            if query.node.contains(test.node) and query.node.contains(join):
                kept = f"`{query.table}`" if query.table else "the first table"
                yield Finding(
                    test.node.args[0] if isinstance(test.node, ir.Call) and test.node.contains(join) else test.node,
                    bug=f"the filter on `{joined}.{test.column}` undoes the LEFT JOIN of `{joined}`",
                    trigger=f"a row of {kept} has no match in `{joined}`: it is left out instead of kept with NULLs",
                    remedy=f"move the condition into the join of {quoted(join.args[0])}, or make that an inner join",
                    subject=joined,
                    related=[(join.args[0], "the LEFT JOIN")],
                )
                return


def _drops_unmatched(test: Filter) -> bool:
    is_lookup = words(test.column)[-1:] in (("id",), ("key",), ("name",), ("slug",), ("email",))
    is_enumerated = isinstance(test.value, ir.Member) and dotted(test.value)[:1].isupper()
    is_valued = is_enumerated or (isinstance(test.value, ir.Literal) and not is_null(test.value))
    return test.is_required and test.operator in _REJECTS_NULL and is_valued and not is_lookup


def _name_given_by(join: ir.Call) -> str:
    """`orders`, the `o` of "orders as o", or TypeORM's alias after the relation."""
    first, alias = string_of(join.args[0]), string_of(join.argument(1)) or ""
    return alias if alias.isidentifier() else first.split()[-1] if first else dotted(join.args[0]).rpartition(".")[2]


def _qualifier(test: ir.Node) -> str:
    column = test.operands[0] if isinstance(test, ir.Op) else None
    if isinstance(test, ir.Call):
        column = test.receiver if test.is_python else test.argument(0)
    return (string_of(column) or dotted(column)).partition(" ")[0].rpartition(".")[0].rpartition(".")[2]
