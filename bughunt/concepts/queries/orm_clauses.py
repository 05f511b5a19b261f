"""Reads the filters and the order of an ORM query, in any library's notation.

A model's `connectives` and `operators` translate the names of its functions, methods and record keys.
"""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.orm_chains import is_model_name
from bughunt.concepts.queries.query import MIRRORED, Filter, Query, Sort
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import changes_to, constant_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_OPPOSITES = {"=": "!=", "!=": "=", "in": "not in", "not in": "in"}
_SPELLINGS = {"==": "=", "<>": "!=", "is": "=", "is not": "!=", "exact": "="}
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
_OPERATOR_TABLE = Pattern(r"(\bop|\bops|operators|(?-i:Op))$")
_LOOKUPS = frozenset(
    {"in", "exact", "iexact", "gt", "gte", "lt", "lte", "isnull", "contains", "icontains", "range", "startswith"}
    | {"endswith", "like", "ilike", "iLike", "has", "between"}
)
_FRAGMENT = Pattern(r"""\s*(?:"?\w+"?\.)?"?(\w+)"?\s*(=|!=|<=?|>=?|not in|in)\s*\(?:(?:\.\.\.)?(\w+)\)?\s*""")
_SORT = Pattern(r"""(-?)(?:"?\w+"?\.)?"?(\w+)"?(?:\s+(asc|desc))?""")
_TENANTS = frozenset({"organisation", "organization", "org", "tenant", "team", "workspace", "account", "company"})
_MAX_FILTERS = 200
_MAX_DEPTH = 12


class FilterReader:
    """Adds to `query.filters`, and notes on the query whatever it cannot read."""

    def __init__(
        self, repo: Repo, query: Query, *, is_required: bool = True, negates: bool = False, depth: int = 0
    ) -> None:
        self.repo = repo
        self.query = query
        self.is_required = is_required
        self.negates = negates
        self.depth = depth

    def within(self, connective: str) -> FilterReader:
        is_required = self.is_required and connective != "or"
        negates = self.negates != (connective == "not")
        return FilterReader(self.repo, self.query, is_required=is_required, negates=negates, depth=self.depth + 1)

    def add(self, column: str, operator: str, value: Node | None, node: Node) -> None:
        operator = _SPELLINGS.get(operator, operator)
        operator = _OPPOSITES.get(operator, f"not {operator}") if self.negates else operator
        self.query.filters.append(Filter(column, operator, value, node, self.is_required))

    def read_call(self, call: ir.Call, operator: str | None) -> None:
        """A filtering step: `where(condition)`, `filter(a=1)`, `where("a", ">", 1)` or `whereIn("a", list)`."""
        args, text = call.args, string_of(call.argument(0))
        if text is None:
            for condition in (*args, *call.keywords):
                self.read(condition)
        elif fragment := _FRAGMENT.fullmatch(text):
            values = call.argument(1)
            self.add(
                fragment[1],
                fragment[2].lower(),
                values.get(fragment[3]) if isinstance(values, ir.Record) else None,
                call,
            )
        elif text.replace(".", "_").isidentifier():
            spelled = (string_of(args[1]) or "?").lower() if len(args) == 3 else operator or "="
            self.add(text.rpartition(".")[2], spelled, args[-1] if len(args) > 1 else None, call)
        else:
            self.query.has_unread_filters = True

    def read(self, written: Node) -> None:
        node = definition_of(self.repo, written)
        if self.depth > _MAX_DEPTH or len(self.query.filters) > _MAX_FILTERS or not self._was_read(node):
            self.query.has_unread_filters = True

    def _was_read(self, node: Node) -> bool:
        parts: list[Node]
        connective = "and"
        match node:
            case ir.Field():
                return self._entry(node)
            case ir.Call():
                connective, parts = self._trait("connectives", node.name) or "", [*node.args, *node.keywords]
                if not connective:
                    return self._comparison_call(node)
            case ir.Op(operator=operator, operands=[left, right]) if operator in _COMPARISONS:
                if (
                    is_model_name(right)
                    and isinstance(right, ir.Member)
                    and not is_model_name(left)
                    and not right.name.isupper()
                ):
                    left, right, operator = right, left, MIRRORED.get(operator, operator)
                if isinstance(left, ir.Member):
                    self.add(_column(left), operator, right, node)
                return isinstance(left, ir.Member)
            case ir.Op(operator="&" | "|" | "~"):
                connective, parts = {"&": "and", "|": "or", "~": "not"}[node.operator], node.operands
            case ir.Op(operator="?:" | "and"):
                connective, parts = "or", node.operands[1:]
            case ir.Record() | ir.List():
                parts = list(node.fields if isinstance(node, ir.Record) else node.items)
                for change in changes_to(node):
                    self.within("or")._change(change)
            case ir.Spread():
                parts = [node.value]
            case ir.Function(is_expression=True) if len(returns := node.find(ir.Return)) == 1 and returns[0].value:
                parts = [returns[0].value]
            case _:
                return isinstance(node, ir.Literal) and not isinstance(node.value, str)
        for part in parts:
            self.within(connective).read(part)
        return True

    def _change(self, change: Node) -> None:
        """`where.key = value` or `conditions.push(condition)`."""
        if isinstance(change, ir.Call) and change.name in ("push", "append"):
            for condition in change.args:
                self.read(condition)
        elif isinstance(change, ir.Assign) and change.value and dotted(change.target).count(".") == 1:
            self._keyed(_column(change.target), change.value, change)
        else:
            self.query.has_unread_filters = True

    def _trait(self, table: str, name: str) -> str | None:
        found: str | None = self.query.traits.get(table, {}).get(name)
        return found

    def _entry(self, field: ir.Field) -> bool:
        if isinstance(field.value, ir.Spread):
            self.within("and").read(field.value)
        elif (key := _key(field)) is None:
            return False
        else:
            self._keyed(key, field.value, field)
        return True

    def _keyed(self, key: str, value: Node, node: Node) -> None:
        if connective := self._trait("connectives", key):
            self.within(connective).read(value)
        elif key == "defaults" and node.is_python:
            return
        elif separator := self.query.traits.get("lookup_separator"):
            column, _, lookup = key.rpartition(separator)
            self.add(*((column, lookup) if column and lookup in _LOOKUPS else (key, "=")), value, node)
        elif isinstance(value, ir.Record):
            for field in value.fields:
                inner = _key(field) or "?"
                if operator := self._trait("operators", inner) or (inner if inner in _LOOKUPS else None):
                    self.add(key, operator, field.value, node)
                else:
                    self._keyed(f"{key}.{inner}", field.value, field)
        elif isinstance(value, ir.Call) and (operator := self._trait("operators", value.name)):
            wrapped = value.argument(0)
            if operator == "!=" and isinstance(wrapped, ir.Call):
                self.within("not")._keyed(key, wrapped, node)
            else:
                self.add(key, operator, wrapped, node)
        else:
            self.add(key, "in" if isinstance(value, ir.List) else "=", value, node)

    def _comparison_call(self, call: ir.Call) -> bool:
        """`eq(users.id, value)` or `User.id.in_(values)`."""
        column, values = (call.receiver, call.args) if call.is_python else (call.argument(0), call.args[1:])
        operator = self._trait("operators", call.name) or (call.name if call.name in _LOOKUPS else None)
        if operator is None or not isinstance(column, ir.Member):
            return False
        self.add(_column(column), operator, values[0] if values else None, call)
        return True


def names_tenant(column: str) -> bool:
    """Such as `org_id` or `workspaceId`."""
    parts = words(column)
    return len(parts) == 2 and parts[0] in _TENANTS and parts[1] == "id"


def is_column(query: Query, node: Node) -> bool:
    """`User.name` or `users.c.name`, where a Python model's attributes stand for columns."""
    if not isinstance(node, ir.Member) or node.name.isupper():
        return False
    owner = _column(node.base)
    return owner == "c" or (is_model_name(node.base) and owner in ("cls", query.table or owner))


def is_condition(query: Query, node: Node) -> bool:
    """Whether the expression is certainly one of the library's conditions, and no plain value."""
    if isinstance(node, ir.Op):
        first = node.operands[0]
        return (
            node.is_python and node.operator in _COMPARISONS and isinstance(first, ir.Member) and is_model_name(first)
        )
    known = (*query.traits.get("operators", ()), *query.traits.get("connectives", ()), *_LOOKUPS)
    return isinstance(node, ir.Call) and node.name in known and (node.receiver is None or is_model_name(node.receiver))


def _key(field: ir.Field) -> str | None:
    """`in` for both `in:` and `[Op.in]:`. Any other computed key is unknown."""
    key = field.key_node
    return key.name if isinstance(key, ir.Member) and _OPERATOR_TABLE.search(key.base.text) else field.key


def _column(node: Node) -> str:
    return dotted(node).rpartition(".")[2]


def sorts_in(repo: Repo, items: list[Node], depth: int = 0) -> Iterator[Sort]:
    """`"-date"`, `("date", "desc")`, `desc(t.date)`, `T.date.desc()`, `{date: "desc"}`, and lists of these."""
    if len(items) == 2 and _is_direction(repo, items[1]):
        is_descending = str(constant_of(repo, items[1])).lower().startswith("desc")
        yield from (sort._replace(is_descending=is_descending) for sort in sorts_in(repo, items[:1], depth + 1))
        return
    for item in items:
        node = definition_of(repo, item) if isinstance(item, ir.Name) else item
        match node:
            case _ if depth > _MAX_DEPTH:
                yield Sort(None, False, item)
            case ir.Literal(value=str(text)):
                for term in map(_SORT.fullmatch, map(str.strip, text.split(","))):
                    yield Sort(term and term[2], bool(term and (term[1] or (term[3] or "").lower() == "desc")), item)
            case ir.Literal(value=None):
                continue
            case ir.List() if not changes_to(node):
                yield from sorts_in(repo, node.items, depth + 1)
            case ir.Record(fields=fields) if column := node.get("column"):
                yield from sorts_in(repo, [column, *(f.value for f in fields if f.key == "order")], depth + 1)
            case ir.Record():
                for field in node.fields:
                    is_nested = isinstance(field.value, ir.Record)
                    yield Sort(None if is_nested else field.key, "desc" in field.value.text.lower(), field)
            case ir.Call(name="asc" | "desc") if target := node.argument(0) or node.receiver:
                for sort in sorts_in(repo, [target], depth + 1):
                    yield Sort(sort.column, node.name == "desc", node)
            case ir.Function() if len(returns := node.find(ir.Return)) == 1 and returns[0].value:
                yield from sorts_in(repo, [returns[0].value], depth + 1)
            case ir.Member() if not node.is_python or is_model_name(node) or _column(node.base) == "c":
                yield Sort(node.name, False, node)
            case _:
                yield Sort(None, False, item)


def _is_direction(repo: Repo, node: Node) -> bool:
    word = constant_of(repo, node)
    if isinstance(word, str):
        return word.lower().partition(" ")[0] in ("asc", "desc")
    return (
        not node.is_python
        and _column(node).lower().endswith(("direction", "dir", "order"))
        and isinstance(node, ir.Name)
    )
