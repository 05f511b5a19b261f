"""The names that a room expression can have, with `?` for each value in them: `team-?`."""

from __future__ import annotations

from bughunt.resolve.calls import callee_of
from bughunt.resolve.constants import changes_to
from bughunt.resolve.repo import Repo
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, unawaited

BARE_ID, UNKNOWN = "?", "*"
_MAX_DEPTH = 5


def room_names(repo: Repo, node: Node, depth: int = 0) -> list[str]:
    """BARE_ID is a room named by an id alone; UNKNOWN could be any."""
    value = unawaited(definition_of(repo, unawaited(node)))
    if depth < _MAX_DEPTH and (choices := _choices(repo, value)):
        return [name for choice in choices for name in room_names(repo, choice, depth + 1)]
    text = text_of(repo, value)
    if text.filled("") and isinstance(text.parts[0], str):
        return [text.filled()]
    spelled = dotted(
        value.args[0] if isinstance(value, ir.Call) and value.name in ("str", "String") and value.args else value
    )
    is_id = spelled.removesuffix(".toString()").lower().endswith("id") and "room" not in spelled.lower()
    return [BARE_ID if is_id else UNKNOWN]


def _choices(repo: Repo, value: Node) -> list[Node]:
    match value:
        case ir.List():
            added = [change.args if isinstance(change, ir.Call) else [change] for change in changes_to(value)]
            return [*value.items, *(item for items in added for item in items)]
        case ir.Spread():
            return [value.value]
        case ir.Comprehension():
            return [value.element]
        case ir.Op(operator="?:"):
            return value.operands[1:]
        case ir.Call(name="map", args=[ir.Function() as function]):
            return [each.value for each in function.find(ir.Return) if each.value]
        case ir.Call() if callee := callee_of(repo, value):
            return [each.value for each in callee.find(ir.Return) if each.value]
    return []


def can_match(sent: str, joined: str) -> bool:
    if UNKNOWN in (sent, joined) or sent == joined:
        return True
    (sent_start, sent_hole, _), (joined_start, joined_hole, _) = sent.partition("?"), joined.partition("?")
    if BARE_ID in (sent, joined):
        return False
    return bool(joined_hole and sent_start.startswith(joined_start)) or bool(
        sent_hole and joined_start.startswith(sent_start)
    )
