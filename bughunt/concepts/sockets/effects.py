"""The effects in which a React component adds and removes its listeners."""

from __future__ import annotations

from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_EFFECTS = ("useEffect", "useLayoutEffect")


def effect_around(node: Node) -> ir.Call | None:
    return next((each for each in node.ancestors() if isinstance(each, ir.Call) and each.name in _EFFECTS), None)


def is_in_view(effect: ir.Call) -> bool:
    """A view comes and goes, where a custom hook or a provider may be mounted only once."""
    holder = effect.function.name if effect.function else ""
    return holder[:1].isupper() and not holder.endswith("Provider")


def only_sets_state(listener: Node) -> bool:
    """Whether a copy that is left behind does no harm: it sets the same state again, or that of a view that is gone."""
    calls = listener.find(ir.Call, deep=True) if isinstance(listener, ir.Function) else ()
    names = [each.name for each in calls if each.name not in ("getState", "log")] or [dotted(listener)]
    return all(name.startswith("set") and name not in ("setTimeout", "setInterval") for name in names)
