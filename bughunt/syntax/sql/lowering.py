"""sqlglot's tree to the model. Importing this loads the parser."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from sqlglot import exp

from bughunt.core.limits import MAX_NESTING
from bughunt.syntax.sql.model import Expr, Ordering, Output, Part, Select, Source
from bughunt.syntax.sql.outline import HOLE, without_noise
from bughunt.syntax.sql.parser import parse_statement
from bughunt.syntax.sql.placeholders import expects_operand, placeholders_in

Tree = Any
Ctes = dict[str, tuple[Select | None, list[str]]]
_OPS: dict[type, str] = {
    exp.EQ: "=",
    exp.NEQ: "!=",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.Not: "not",
    exp.And: "and",
    exp.Or: "or",
    exp.In: "in",
    exp.Like: "like",
    exp.ILike: "like",
    exp.Between: "between",
    exp.Cast: "cast",
    exp.Case: "case",
    exp.Tuple: "tuple",
    exp.Array: "array",
    exp.Any: "any",
    exp.All: "all",
    exp.Null: "null",
    exp.Star: "star",
    exp.Literal: "literal",
    exp.Boolean: "literal",
    exp.If: "other",
    **dict.fromkeys((exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.DPipe), "arithmetic"),
}
_FUNCTIONS: dict[type, str] = {exp.JSONArrayAgg: "json_agg", exp.JSONObjectAgg: "json_object_agg"}
_NEGATED = {"in": "not in", "is null": "is not null"}
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Insert, exp.Update, exp.Delete, exp.Values)
_KEYWORD_VALUES = frozenset({"default", "current_user", "session_user", "current_role", "current_schema", "user"})


class _Unsupported(Exception):
    """The statement has a shape that the model would misstate."""


@lru_cache(maxsize=4096)
def lowered(sql: str, variables: frozenset[str]) -> Select | None:
    """None if the statement cannot be read, which says nothing about whether it is valid."""
    lowering = _Lowering(sql, variables)
    for dialect in ("mysql",) if "`" in without_noise(sql) else ("postgres", "sqlite"):
        if isinstance(tree := parse_statement(lowering.text, dialect), _QUERIES):
            if len(sql) > 2 * MAX_NESTING and _height(tree) > MAX_NESTING:
                break  # A run of operators or unions nests with no parentheses.
            try:
                return lowering.select(tree, "top", None, None, {})
            except _Unsupported:
                break
    return None


def _height(tree: Tree) -> int:
    height, level = 0, [tree]
    while level:
        height, level = height + 1, [child for node in level for child in node.iter_expressions()]
    return height


def _cover(part: Part, pieces: Iterable[Part]) -> None:
    for piece in pieces:
        if piece.start >= 0:
            part.start, part.end = (
                min(part.start, piece.start) if part.start >= 0 else piece.start,
                max(part.end, piece.end),
            )


def _place(part: Part, tree: Tree) -> None:
    if (start := tree.meta_get("start")) is not None:
        part.start, part.end = (
            start if part.start < 0 else min(start, part.start),
            max(part.end, tree.meta_get("end") + 1),
        )


class _Lowering:
    """Placeholders and holes are parsed as names of the same length, and known again by their offsets."""

    def __init__(self, sql: str, variables: frozenset[str]) -> None:
        self.sql = sql
        self.variables = variables
        self.params = {each.start: each for each in placeholders_in(sql)}
        characters, quiet = list(sql), without_noise(sql)
        for each in self.params.values():
            characters[each.start : each.end] = "_" * (each.end - each.start)
        for offset in (offset for offset, character in enumerate(sql) if character == HOLE) if HOLE in sql else ():
            is_glued = (sql[offset - 1 : offset] + "x").isidentifier() and not sql[offset - 1 : offset].isspace()
            is_name = is_glued or sql[offset - 1 : offset] in '"`' or expects_operand(quiet, offset)
            characters[offset] = "_" if is_name else " "
        self.text = "".join(characters).replace("%%", "% ")

    def name(self, identifier: Tree) -> str:
        """A name with a hole in it keeps the hole."""
        if not isinstance(identifier, exp.Identifier):
            return ""
        start, name = identifier.meta_get("start"), str(identifier.this)
        if start is not None and (start in self.params or HOLE in self.sql[start : identifier.meta_get("end") + 1]):
            return HOLE
        return name if identifier.args.get("quoted") else name.lower()

    def select(self, tree: Tree, role: str, holder: Select | None, outer: Select | None, ctes: Ctes) -> Select:
        while isinstance(tree, exp.Subquery) and not any(map(tree.args.get, ("order", "limit", "with_"))):
            tree = tree.this
        if not isinstance(tree, _QUERIES) or tree.args.get("into") or tree.args.get("tables"):
            raise _Unsupported
        select, get = (
            Select("union" if isinstance(tree, exp.SetOperation | exp.Subquery) else tree.key, role, outer),
            tree.args.get,
        )
        if holder:
            holder.nested.append(select)
        ctes = self._ctes(get("with_"), select, ctes)
        if select.kind == "union":
            sides = filter(None, (tree.this, get("expression")))
            select.branches = [self.select(side, "branch", select, outer, ctes) for side in sides]
        elif select.kind == "values":
            select.rows = [self.expr(row, select, "set", ctes).args for row in tree.expressions]
        else:
            self._sources(tree, select, ctes)
            self._writes(tree, select, ctes)
            listed = (tree if select.kind == "select" else get("returning") or exp.Returning()).expressions
            select.outputs = [self._output(each, select, ctes) for each in listed]
        self._clauses(tree, select, ctes)
        _cover(select, [*select.sources, *select.exprs, *select.branches])
        return select

    def _ctes(self, clause: Tree, select: Select, ctes: Ctes) -> Ctes:
        for cte in clause.expressions if clause else ():
            alias = cte.args["alias"]
            name, columns = self.name(alias.this), [self.name(column) for column in alias.columns]
            pending: Ctes = {
                self.name(each.args["alias"].this): (None, [])
                for each in clause.expressions
                if clause.args.get("recursive")
            }
            ctes = ctes | {name: (self.select(cte.this, "cte", select, select.outer, pending | ctes), columns)}
        return ctes

    def _sources(self, tree: Tree, select: Select, ctes: Ctes) -> None:
        get = tree.args.get
        written = (
            [] if select.kind == "select" else [tree.this.this if isinstance(tree.this, exp.Schema) else tree.this]
        )
        items = [*written, *([get("from_").this] if get("from_") else ()), *(get("using") or ()), *(get("joins") or ())]
        if get("joins") and not (written or get("from_")):
            raise _Unsupported
        joined = list(self._flattened(items))
        for item, join in joined:
            select.sources.append(
                self._source(item, join, select, {} if item in written and not select.sources else ctes)
            )
        for source, (_, join) in zip(select.sources, joined, strict=True):
            if join and join.args.get("on"):
                source.on = self.expr(join.args["on"], select, "on", ctes)

    def _flattened(self, items: Iterable[Tree]) -> Iterator[tuple[Tree, Tree]]:
        for each in items:
            item, join = (each.this, each) if isinstance(each, exp.Join) else (each, None)
            if join and item.args.get("joins"):
                raise _Unsupported
            yield item, join
            yield from self._flattened(item.args.get("joins") or ())

    def _source(self, item: Tree, join: Tree, select: Select, ctes: Ctes) -> Source:
        source = Source(select, "comma" if select.sources else "from")
        if join:
            source.using = [
                self.name(each.this if isinstance(each, exp.Column) else each) for each in join.args.get("using") or ()
            ]
            source.is_natural = join.method == "NATURAL"
            is_inner = join.args.get("on") or source.using or source.is_natural or join.kind == "INNER"
            source.join = join.side.lower() or ("inner" if is_inner else "cross" if join.kind else "comma")
        alias = item.args.get("alias")
        source.is_lateral = isinstance(item, exp.Lateral)
        inner = item.this if isinstance(item, exp.Lateral | exp.Table) else item
        inner = inner or exp.Anonymous(this="rows from", expressions=item.args.get("rows_from"))
        alias = alias or inner.args.get("alias")
        if isinstance(inner, exp.Identifier):
            source.name, source.namespace = self.name(inner), self.name(item.args.get("db"))
            _place(source, inner)
            if source.name in ctes and not source.namespace:
                source.query, source.renamed = ctes[source.name]
            elif HOLE not in (source.name, source.namespace):
                source.table = source.name
        elif isinstance(inner, _QUERIES):
            source.query = self.select(inner, "source", select, select if source.is_lateral else select.outer, ctes)
            _cover(source, [source.query])
        else:
            call = self.expr(inner, select, "from", ctes)
            source.name, source.is_lateral = call.name, True
            _cover(source, [call])
        if isinstance(alias, exp.TableAlias):
            source.name = self.name(alias.this) or source.name
            source.renamed = [
                self.name(each.this if isinstance(each, exp.ColumnDef) else each) for each in alias.columns
            ] or source.renamed
            _place(source, alias.this or alias)
        return source

    def _writes(self, tree: Tree, select: Select, ctes: Ctes) -> None:
        assignments = tree.expressions if select.kind == "update" else []
        if select.kind == "insert":
            alias = tree.this.args.get("alias")
            listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else alias.columns if alias else []
            select.sources[0].renamed = ()
            select.targets = [self._target(each, select) for each in listed]
            if tree.expression:
                inserted = self.select(tree.expression, "inserted", select, select.outer, ctes)
                values = inserted.rows[0] if inserted.rows else [output.expr for output in inserted.outputs]
                select.branches = [inserted]
                select.written = {target.name: value for target, value in zip(select.targets, values, strict=False)}
            if conflict := tree.args.get("conflict"):
                assignments = conflict.expressions
                select.on_conflict = "update" if assignments else "nothing"
                keys = conflict.args.get("conflict_keys") or ()
                select.conflict_keys = [self.expr(key, select, "conflict", ctes) for key in keys]
                if where := conflict.args.get("where"):
                    select.where = self.expr(where.this, select, "conflict", ctes)
        for assignment in assignments:
            if isinstance(assignment, exp.EQ):
                value = self.expr(assignment.expression, select, "set", ctes)
                names = assignment.this.expressions if isinstance(assignment.this, exp.Tuple) else [assignment.this]
                targets = [self._target(name, select) for name in names]
                select.targets += targets if select.kind == "update" else []
                select.written = {target.name: value for target in targets} | select.written

    def _target(self, tree: Tree, select: Select) -> Expr:
        identifier = tree.this if isinstance(tree, exp.Column) else tree
        name = self.name(identifier)
        target = Expr("column" if name not in ("", HOLE) else "hole", select, "target")
        target.name, target.is_quoted = name, bool(identifier.args.get("quoted"))
        target.qualifier = self.name(tree.args.get("table"))
        _place(target, identifier)
        select.exprs.append(target)
        return target

    def _output(self, tree: Tree, select: Select, ctes: Ctes) -> Output:
        expr = self.expr(tree.this if isinstance(tree, exp.Alias) else tree, select, "output", ctes)
        if isinstance(tree, exp.Alias):
            return Output(self.name(tree.args["alias"]).strip(HOLE), expr)
        plain = expr.uncast
        return Output(plain.name if plain.op in ("column", "call") or plain.name in self.variables else "", expr)

    def _clauses(self, tree: Tree, select: Select, ctes: Ctes) -> None:
        get = tree.args.get

        def lower(value: Tree, clause: str) -> Expr | None:
            return self.expr(value, select, clause, ctes) if value else None

        select.where = lower(get("where") and get("where").this, "where") or select.where
        select.having = lower(get("having") and get("having").this, "having")
        if group := get("group"):
            select.group = [self.expr(key, select, "group", ctes) for key in group.iter_expressions()]
        select.order = self._order(get("order"), select, "order", ctes)
        if limit := get("limit"):
            select.limit = lower(
                limit.args.get("expression") or limit.args.get("count") or exp.Literal.number(1), "limit"
            )
        select.offset = lower(get("offset") and get("offset").expression, "limit")
        if isinstance(distinct := get("distinct"), exp.Distinct):
            keys = distinct.args["on"].expressions if distinct.args.get("on") else ()
            select.distinct_on = [self.expr(key, select, "order", ctes) for key in keys]
            select.is_distinct = not keys
        if locks := get("locks"):
            select.locks = [self.name(table.this) for lock in locks for table in lock.expressions]

    def _order(self, order: Tree, select: Select, clause: str, ctes: Ctes) -> list[Ordering]:
        return [
            Ordering(
                self.expr(key, select, clause, ctes), bool(key.args.get("desc")), bool(key.args.get("nulls_first"))
            )
            for key in (order.expressions if order else ())
        ]

    def expr(self, tree: Tree, select: Select, clause: str, ctes: Ctes) -> Expr:
        kind = type(tree)
        if kind in (exp.Paren, exp.Ordered, exp.Not, exp.Filter, exp.Window, exp.WithinGroup):
            expr = self._wrapped(tree, self.expr(tree.this, select, clause, ctes), ctes)
        else:
            expr = Expr(_OPS.get(kind, "other"), select, clause)
            select.exprs.append(expr)
            if kind is exp.Column:
                self._column(tree, expr)
            elif isinstance(tree, (*_QUERIES, exp.Exists)):
                expr.op = "exists" if kind is exp.Exists else "query"
                expr.query = self.select(tree.this if kind is exp.Exists else tree, "expression", select, select, ctes)
                expr.query.holder = expr
                _cover(expr, [expr.query])
            else:
                self._operation(tree, expr, ctes)
        children = expr.children()
        for child in children:
            child.parent = expr
        _cover(expr, children)
        return expr

    def _wrapped(self, tree: Tree, expr: Expr, ctes: Ctes) -> Expr:
        """What sqlglot keeps around an expression, the model keeps in it."""
        select, clause = expr.select, expr.clause
        if isinstance(tree, exp.Paren):
            expr.is_grouped = True
        elif isinstance(tree, exp.Filter):
            expr.filter = self.expr(tree.expression.this, select, clause, ctes)
        elif isinstance(tree, exp.Window):
            expr.partition = [self.expr(key, select, clause, ctes) for key in tree.args.get("partition_by") or ()]
            expr.order = self._order(tree.args.get("order"), select, clause, ctes)
        elif isinstance(tree, exp.WithinGroup):
            expr.order = self._order(tree.expression, select, clause, ctes)
        elif isinstance(tree, exp.Not) and expr.op in _NEGATED:
            expr.op = _NEGATED[expr.op]
        elif isinstance(tree, exp.Not):
            negation = Expr("not", select, clause)
            negation.args = [expr]
            select.exprs.append(negation)
            return negation
        return expr

    def _column(self, tree: Tree, expr: Expr) -> None:
        qualifier = tree.args.get("table")
        expr.name, expr.qualifier = self.name(tree.this), self.name(qualifier)
        expr.is_quoted = bool(tree.this.args.get("quoted"))
        _place(expr, qualifier or tree.this)
        _place(expr, tree.this)
        if expr.start in self.params and not qualifier:
            expr.op, expr.name = "param", self.params[expr.start].name
        elif HOLE in (expr.name, expr.qualifier):
            expr.op = "hole"
        elif (expr.qualifier or expr.name) in self.variables and not expr.select.source_named(expr.qualifier or HOLE):
            expr.op = "param"
        elif isinstance(tree.this, exp.Star):
            expr.op = "star"
        elif not tree.args.get("db") and (qualifier or expr.is_quoted or expr.name not in _KEYWORD_VALUES):
            expr.op = "column"

    def _operation(self, tree: Tree, expr: Expr, ctes: Ctes) -> None:
        _place(expr, tree)
        operands = list(tree.iter_expressions())
        if expr.op == "literal":
            expr.name = f"'{tree.this}'" if tree.args.get("is_string") else str(tree.this).lower()
            expr.op = "hole" if expr.start >= 0 and HOLE in self.sql[expr.start : expr.end] else "literal"
        elif expr.op in ("and", "or"):
            operands = list(tree.flatten(unnest=False))
        elif expr.op == "cast":
            operands = [tree.this]
        elif isinstance(tree, exp.Is) and isinstance(tree.expression, exp.Null):
            expr.op, operands = "is not null" if tree.args.get("negate") else "is null", [tree.this]
        elif expr.op == "other" and isinstance(tree, exp.Func) and not isinstance(tree, exp.Binary | exp.If):
            expr.op = "call"
            expr.name = (
                self.sql[expr.start : expr.end] if expr.start >= 0 else _FUNCTIONS.get(type(tree)) or tree.sql_name()
            ).lower()
            if operands and isinstance(operands[0], exp.Order):
                expr.order = self._order(operands[0], expr.select, expr.clause, ctes)
                operands[0] = operands[0].this
            if operands and isinstance(operands[0], exp.Distinct):
                expr.is_distinct, operands[:1] = True, operands[0].expressions
        elif isinstance(tree, exp.Collate):
            expr.op, operands = "cast", [tree.this]
        elif isinstance(tree, exp.Kwarg):
            operands = [tree.expression]
        ignored = (exp.Identifier, exp.DataType, exp.JSONPath, exp.TableAlias)
        expr.args = [
            self.expr(each, expr.select, expr.clause, ctes)
            for each in operands
            if each and not isinstance(each, ignored)
        ]
