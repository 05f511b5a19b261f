"""How much a guard asks for, by the role or permission that it is given: `requireRole("viewer")`."""

from __future__ import annotations

from enum import IntEnum

from bughunt.concepts.routes.guard import Guard
from bughunt.core.naming import words
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of


class Right(IntEnum):
    READ = 1
    BASIC = 2
    WRITE = 3
    ADMIN = 4


_VERBS = {
    **dict.fromkeys(("read", "view", "viewer", "reader", "readonly", "guest"), Right.READ),
    **dict.fromkeys(("write", "edit", "editor", "change", "update", "delete", "destroy", "manage"), Right.WRITE),
}
_ROLES = {
    **dict.fromkeys(("user", "member", "student", "customer"), Right.BASIC),
    **dict.fromkeys(("manager", "moderator", "instructor", "teacher", "staff"), Right.WRITE),
    **dict.fromkeys(("admin", "owner", "superuser"), Right.ADMIN),
}


def right_named(guard: Guard) -> tuple[Right, ir.Node] | None:
    """The one role or permission that the guard's call spells out. A role is the whole name; a verb may be part."""
    calls = [each for each in guard.node.find(ir.Call) if each.name == guard.name]
    named = [each for call in calls[:1] for argument in (*call.args, *call.keywords) for each in _constants(argument)]
    if len(named) != 1:
        return None
    parts = words(string_of(named[0]) or named[0].text.rpartition(".")[2])
    verbs = {_VERBS[word] for word in parts if word in _VERBS}
    right = max(verbs, default=_ROLES.get("".join(parts)))
    return (right, named[0]) if right else None


def _constants(argument: ir.Node) -> list[ir.Node]:
    members = (each for each in argument.find(ir.Member) if each.text[0].isupper())
    return [*(each for each in argument.find(ir.Literal) if string_of(each)), *members]


def lowered_right(stronger: list[Guard], weaker: list[Guard]) -> tuple[Guard, Guard] | None:
    """A guard of each, where the same check asks for a privileged role in the first and a common one in the second."""
    for first in stronger:
        high = right_named(first)
        alike = [each for each in weaker if each.name == first.name]
        low = right_named(alike[0]) if len(alike) == 1 else None
        is_made_up_for = not {each.name for each in weaker} <= {each.name for each in stronger}
        if high and low and low[0] <= Right.BASIC < high[0] and not is_made_up_for:
            return first, alike[0]
    return None
