"""A parsed SELECT, INSERT, UPDATE or DELETE, with no trace of the parser.

Every part has `start` and `end`, offsets into the statement's text. Unquoted names are in lower case.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

COMPARISONS = frozenset({"=", "!=", "<", "<=", ">", ">="})
AGGREGATES = frozenset(
    {"count", "sum", "avg", "min", "max", "array_agg", "json_agg", "jsonb_agg", "string_agg", "group_concat"}
    | {"bool_or", "bool_and", "every", "json_object_agg", "jsonb_object_agg", "json_group_array", "json_arrayagg"}
)


class Expr:
    """`op` is one of:

    - "column" and "star", with `qualifier`; "literal", whose `name` is as written; "null"
    - "param" (a placeholder or a routine's variable) and "hole" (an expression of the host language)
    - "and", "or", "not", a comparison, "is null", "is not null", "in", "not in", "like", "between", "arithmetic"
    - "call" (also an aggregate or a window function), "cast", "case", "tuple", "array", "any", "all"
    - "query" and "exists", with `query`; "other"
    """

    __slots__ = (
        *("args", "clause", "end", "filter", "is_distinct", "is_grouped", "is_quoted", "name", "op", "order"),
        *("parent", "partition", "qualifier", "query", "select", "start"),
    )

    def __init__(self, op: str, select: Select, clause: str) -> None:
        self.op = op
        self.select = select
        self.clause = clause
        """One of "output", "from", "on", "where", "group", "having", "order", "limit", "set", "target", "conflict"."""
        self.name = self.qualifier = ""
        self.args: Sequence[Expr] = ()
        self.parent: Expr | None = None
        self.query: Select | None = None
        self.start = self.end = -1
        self.is_grouped = False
        """Whether it is written in parentheses."""
        self.is_quoted = self.is_distinct = False
        self.filter: Expr | None = None
        self.order: Sequence[Ordering] = ()
        self.partition: Sequence[Expr] | None = None
        """None unless this is a window function."""

    @property
    def is_aggregate(self) -> bool:
        return self.op == "call" and self.name in AGGREGATES and self.partition is None

    @property
    def label(self) -> str:
        """A column as the statement writes it."""
        return f"{self.qualifier}.{self.name}" if self.qualifier else self.name

    @property
    def uncast(self) -> Expr:
        return self.args[0].uncast if self.op == "cast" else self

    def children(self) -> list[Expr]:
        extras = [*(self.partition or ()), *(key.expr for key in self.order), *filter(None, [self.filter])]
        return [*self.args, *extras]

    def walk(self, *, deep: bool = False) -> Iterator[Expr]:
        """Itself and all that it holds. `deep` enters subqueries."""
        yield self
        for child in self.children():
            yield from child.walk(deep=deep)
        if deep and self.query:
            yield from (expr for select in self.query.walk() for expr in select.exprs)

    def columns(self, *, deep: bool = False) -> list[Expr]:
        return [expr for expr in self.walk(deep=deep) if expr.op == "column"]

    def ancestors(self) -> Iterator[Expr]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()


def conjuncts(condition: Expr | None) -> list[Expr]:
    """The parts of a condition that must each hold."""
    if condition is None:
        return []
    return [part for arg in condition.args for part in conjuncts(arg)] if condition.op == "and" else [condition]


class Ordering(NamedTuple):
    expr: Expr
    is_descending: bool
    nulls_first: bool
    """By PostgreSQL's default, unless the statement says."""


class Output(NamedTuple):
    """`name` is "" for a star, and where only the database knows what the column will be called."""

    name: str
    expr: Expr


class Source:
    """A table, CTE, subquery or function that rows come from, and how it is joined to those before it."""

    def __init__(self, select: Select, join: str) -> None:
        self.select = select
        self.join = join
        """One of "from" (the first), "comma", "cross", "inner", "left", "right" and "full"."""
        self.name = ""
        """What the statement calls it: its alias, if it has one."""
        self.table: str | None = None
        """None for a CTE, a subquery, a function, and a name chosen at run time."""
        self.namespace = ""
        self.query: Select | None = None
        self.renamed: Sequence[str] = ()
        """The column names that follow its alias."""
        self.on: Expr | None = None
        self.using: Sequence[str] = ()
        self.is_natural = self.is_lateral = False
        self.start = self.end = -1

    @property
    def earlier(self) -> list[Source]:
        return self.select.sources[: self.select.sources.index(self)]

    @property
    def is_optional(self) -> bool:
        """Whether an outer join can fill its columns with NULL."""
        later = self.select.sources[len(self.earlier) + 1 :]
        return self.join in ("left", "full") or any(source.join in ("right", "full") for source in later)


class Select:
    """One level of a statement. The table that a write changes is its first source."""

    def __init__(self, kind: str, role: str, outer: Select | None) -> None:
        self.kind = kind
        """One of "select", "insert", "update", "delete", "values" and "union" (any set operation)."""
        self.role = role
        """One of "top", "cte", "source", "branch" (of a union), "inserted" and "expression"."""
        self.outer = outer
        """The nearest level whose sources this one can name."""
        self.holder: Expr | None = None
        self.nested: list[Select] = []
        self.exprs: list[Expr] = []
        """Every expression of this level, without those of its subqueries."""
        self.sources: list[Source] = []
        self.outputs: list[Output] = []
        """The select list, or RETURNING."""
        self.where: Expr | None = None
        self.group: list[Expr] | None = None
        self.having: Expr | None = None
        self.order: list[Ordering] = []
        self.limit: Expr | None = None
        self.offset: Expr | None = None
        self.is_distinct = False
        self.distinct_on: list[Expr] = []
        self.locks: list[str] | None = None
        """The sources after FOR UPDATE OF; empty when it locks them all."""
        self.targets: list[Expr] = []
        """The columns that an INSERT lists or an UPDATE sets."""
        self.written: dict[str, Expr] = {}
        self.rows: list[Sequence[Expr]] = []
        """Of VALUES."""
        self.branches: list[Select] = []
        """The sides of a union, or what an INSERT inserts."""
        self.on_conflict = ""
        """One of "", "nothing" and "update"."""
        self.conflict_keys: list[Expr] = []
        self.start = self.end = -1

    def walk(self) -> Iterator[Select]:
        yield self
        for inner in self.nested:
            yield from inner.walk()

    @property
    def visible_sources(self) -> list[Source]:
        """Its own, then those of the levels around it."""
        return [*self.sources, *(self.outer.visible_sources if self.outer else ())]

    def source_named(self, name: str) -> Source | None:
        return next((source for source in self.visible_sources if source.name.lower() == name.lower()), None)

    def output_at(self, key: str | int) -> Output | None:
        """By name or by position."""
        if isinstance(key, str):
            return next((output for output in reversed(self.outputs) if output.name == key), None)
        is_placed = 0 <= key < len(self.outputs) and not any(each.expr.op == "star" for each in self.outputs[: key + 1])
        return self.outputs[key] if is_placed else None

    @property
    def conditions(self) -> list[Expr]:
        """What holds for every row: the parts of WHERE, and of the ON of each inner join."""
        inner = [part for source in self.sources if source.join == "inner" for part in conjuncts(source.on)]
        return [*conjuncts(self.where), *inner]

    @property
    def aggregates(self) -> list[Expr]:
        return [expr for expr in self.exprs if expr.is_aggregate]

    def meaning_of(self, key: Expr) -> Expr:
        """The output that an ORDER BY or GROUP BY key names or numbers; else the key itself."""
        if key.op == "literal" and key.name.isdigit() and 0 < int(key.name) <= len(self.outputs):
            return self.outputs[int(key.name) - 1].expr
        is_bare = key.op == "column" and not key.qualifier
        return next((output.expr for output in self.outputs if is_bare and output.name == key.name), key)


Part = Expr | Source | Select
