"""What the readers of the different ORMs' models share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from bughunt.core.naming import words
from bughunt.resolve.calls import libraries
from bughunt.resolve.constants import constant_of, items_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, lineage, member_bindings, own_classes, resolve
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of


@memoised
def vocabulary(repo: Repo, library: str) -> Mapping[str, Any]:
    """The names that `models/tables/<library>.toml` gives to the parts of a model."""
    return next(each.data for each in libraries(repo, "tables") if each.name == library)


def text_value(repo: Repo, node: Node | None) -> str:
    value = constant_of(repo, node)
    return value if isinstance(value, str) else ""


def flag(repo: Repo, node: Node | None, default: bool | None = False) -> bool | None:
    """An option's truth: `default` if it is absent, None if it is not a constant."""
    if node is None:
        return default
    value = constant_of(repo, node)
    return None if value is None else bool(value)


def last_name(node: Node | None) -> str:
    """`User` for `models.User`, `"app.User"` and `() => User`; `String` for `String(40)`."""
    if isinstance(node, ir.Function):
        return last_name(returned_by(node))
    written = string_of(node) or dotted(node).replace("()", "")
    return "" if written.endswith("?") else written.rpartition(".")[2]


def names_in(repo: Repo, node: Node | None) -> list[str] | None:
    """The columns that a list names, with "" for an expression; None if it is not a written-out list."""
    items = items_of(repo, node)
    return None if items is None else [column_name(repo, item) for item in items]


def column_name(repo: Repo, node: Node) -> str:
    if isinstance(node, ir.Call) and node.name in ("asc", "desc") and node.receiver:
        return column_name(repo, node.receiver)
    return text_value(repo, node) or (last_name(node) if isinstance(node, ir.Name | ir.Member) else "")


def returned_by(function: ir.Function) -> Node | None:
    returns = function.find(ir.Return)
    return returns[0].value if len(returns) == 1 else None


def snake_case(name: str) -> str:
    return "_".join(words(name))


def plural(name: str) -> str:
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + "es" if name.endswith(("ss", "us", "x", "ch", "sh")) else name.removesuffix("s") + "s"


def outside_bases(repo: Repo, model: ir.Class) -> list[str]:
    """The last names of the bases that come from packages, with "?" for one that cannot be found."""
    names = [each.name.rpartition(".")[2] for each in lineage(repo, model) if isinstance(each, External)]
    bases = (
        base.base if isinstance(base, ir.Index) else base for each in own_classes(repo, model) for base in each.bases
    )
    return names + ["?" for base in bases if not isinstance(resolve(repo, base), ir.Class | External)]


def members_of(classes: list[ir.Class]) -> dict[str, Node]:
    """The statement that declares each member, where the nearest class wins."""
    return {name: sites[-1].site for each in reversed(classes) for name, sites in declared_members(each).items()}


def class_value(repo: Repo, holder: ir.Class | None, name: str) -> Node | None:
    """What a class, or the nearest of its bases, assigns to `name`; the function, if it computes it."""
    bindings = member_bindings(repo, holder, name)
    return bindings[-1].value or bindings[-1].site if bindings else None


def decorators_of(node: Node) -> dict[str, Node]:
    decorators = node.decorators if isinstance(node, ir.Assign | ir.Function | ir.Class) else ()
    return {last_name(decorator): decorator for decorator in decorators}


def argument_of(call: Node | None, position: int) -> Node | None:
    return call.argument(position) if isinstance(call, ir.Call) else None


def record_argument(call: Node | None) -> ir.Record | None:
    """The options of a decorator such as `@Column("text", { … })`, wherever they stand."""
    return (
        next((each for each in call.args if isinstance(each, ir.Record)), None) if isinstance(call, ir.Call) else None
    )
