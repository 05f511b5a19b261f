"""Results and responses that claim success."""

from __future__ import annotations

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import unawaited

_SUCCESS_TEXT = Pattern(
    r"(ok|done|saved|created|updated|deleted|sent|paid|completed?|success(ful)?)[.!]?|.* successfully\W?"
)
_PREDICATES = frozenset({"is", "has", "can", "should", "needs"})
_STEPS = 5
_SUCCESS_CALLS = frozenset({"json", "send", "jsonify", "JsonResponse", "JSONResponse", "Response", "HttpResponse"})


def is_success(value: Node | None) -> bool:
    """Whether a result or response says that all went well: `True`, `{"ok": True}`, `res.sendStatus(204)`."""
    match value:
        case ir.Literal(value=str(text)):
            return bool(_SUCCESS_TEXT.fullmatch(text))
        case ir.Literal():
            return value.value is True or value.value in (200, 201, 202, 204)
        case ir.Record():
            verdicts = [f for f in value.fields if f.key in ("status", "result", "message") or _is_verdict(f.key)]
            return any(is_success(field.value) for field in verdicts)
        case ir.List(kind="tuple"):
            return any(map(is_success, value.items[-1:]))
        case ir.Call() if value.name in _SUCCESS_CALLS | {"status", "sendStatus", "end"}:
            parts = [*value.args[:1], *(f.value for f in value.keywords if _is_verdict(f.key) or f.key == "status")]
            return any(map(is_success, parts)) or (isinstance(value.receiver, ir.Call) and is_success(value.receiver))
    return False


def _is_verdict(key: str | None) -> bool:
    return bool(key and _SUCCESS_TEXT.fullmatch(key))


def is_in_predicate(node: Node) -> bool:
    """In a function such as `is_damaged`, a failure is an answer and `True` claims nothing."""
    return node.function is not None and not _PREDICATES.isdisjoint(words(node.function.name)[:1])


def success_after(start: Node) -> Node | None:
    """The return or response that claims success after `start`, with no test on the way that could tell."""
    if is_in_predicate(start):
        return None
    seen: set[Node] = set()

    def is_too_far(step: Node) -> bool:
        if not isinstance(step.parent, ir.If) and len(seen) < _STEPS:
            seen.add(step)
        return step not in seen

    for step in reach_after(start, until=is_too_far).steps:
        value = step.value if isinstance(step, ir.Return) else unawaited(step)
        if (isinstance(step, ir.Return) or isinstance(value, ir.Call)) and is_success(value):
            return step
    return None
