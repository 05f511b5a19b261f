"""Plain arguments for a function, chosen by what it does with them."""

from __future__ import annotations

from bughunt.api import dotted, ir, next_call, string_of, variable_of, words
from bughunt.syntax.ir import Node

_BY_TYPE = {
    "int": "1",
    "float": "1.5",
    "bool": "True",
    "str": '"text"',
    "datetime": "datetime.datetime(2020, 1, 2)",
    "date": "datetime.date(2020, 1, 2)",
    "Decimal": 'decimal.Decimal("1.5")',
    "UUID": "uuid.UUID(int=1)",
}
_LIST_TYPES = frozenset({"list", "List", "Sequence", "Iterable", "Collection", "tuple", "set"})
_TAKES_ITEMS = frozenset({"len", "list", "tuple", "set", "sorted", "map", "enumerate", "join", "sum", "executemany"})
_ARITHMETIC = frozenset({"-", "*", "/", "//", "<", "<=", ">", ">=", "neg"})
_NUMBERS = frozenset(
    {"id", "count", "limit", "offset", "page", "size", "amount", "total", "quantity", "price", "score"}
)


def plain_value(target: Node, annotation: ir.TypeRef | None = None, size: str = "2") -> str:
    """Python source. `size` is the source of the length of any list."""
    kind = annotation.name.rpartition(".")[2] if annotation else ""
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if isinstance(target, ir.List):
        return f"({''.join(f'{plain_value(each)}, ' for each in target.items).strip()})"
    variable = variable_of(target)
    uses = variable.uses if variable else [target]
    users = [(use, use.parent) for use in uses if use.parent]
    last_word = "".join(words(dotted(target))[-1:])
    if fields := {user.key.text: user for use, user in users if isinstance(user, ir.Index) and string_of(user.key)}:
        return f"{{{', '.join(f'{key}: {plain_value(each)}' for key, each in fields.items())}}}"
    if members := {user.name: user for use, user in users if isinstance(user, ir.Member) and not next_call(use)}:
        return f"types.SimpleNamespace({', '.join(f'{key}={plain_value(each)}' for key, each in members.items())})"
    items = [user.target for use, user in users if isinstance(user, ir.Loop) and user.source is use and user.target]
    takers = {user.name for use, user in users if isinstance(user, ir.Call) and use in user.args} & _TAKES_ITEMS
    if items or takers or kind in _LIST_TYPES or last_word == "ids":
        item = "str(n + 1)" if "join" in takers else plain_value(items[0]) if items else "1"
        listed = f"[{'n + 1' if item == '1' else item} for n in range({size})]"
        return f"set({listed})" if kind == "set" else listed
    operators = [user for use, user in users if isinstance(user, ir.Op)]
    if any(each.operator == "+" and any(map(string_of, each.operands)) for each in operators):
        return '"1"'
    return "1" if last_word in _NUMBERS or any(each.operator in _ARITHMETIC for each in operators) else '"text"'
