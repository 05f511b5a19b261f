"""Who chooses the host of an outside call: the code, the operator's settings, or whoever supplied some data."""

from __future__ import annotations

from bughunt.concepts.outside.calls import start_of
from bughunt.core.naming import words
from bughunt.facts.callers import callers_of, references_to
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.constants import constant_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import Binding, reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

_SETTINGS = frozenset({"config", "configuration", "conf", "cfg", "setting", "settings", "env", "environ", "getenv"})
_CHOOSERS = ("code", "unknown", "settings", "data")
_STEPS = 6
_MOST_SOURCES = 5


@memoised
def chooser_of(repo: Repo, address: Node | None, steps: int = _STEPS) -> str:
    """One of `_CHOOSERS`; of several, the last. "unknown" includes an object's own fields."""
    start = start_of(repo, address)
    if start is None or constant_of(repo, start) is not None:
        return "code"
    root = root_of(start)
    if not steps or not isinstance(root, ir.Name) or root.id in ("self", "cls"):
        return "unknown"
    bindings = [each for each in reaching(root)[-_MOST_SOURCES:] if each.site.function]
    if not _SETTINGS.isdisjoint(words(dotted(start))):
        return "unknown" if bindings else "settings"
    if isinstance(start, ir.Call) and start.receiver is None:
        is_wrapper = bool(start.args) and callee_of(repo, start) is None  # Such as `urljoin`.
        return chooser_of(repo, start.args[0], steps - 1) if is_wrapper else "unknown"
    if not bindings or any(isinstance(each.site, ir.Import) for each in bindings):
        return "unknown"
    if start is not root and not (isinstance(start, ir.Call) and start.receiver is root and start.name != "get"):
        return "data"  # A field of a row, a message or a response.
    return max((_of_binding(repo, each, steps - 1) for each in bindings), key=_CHOOSERS.index)


def _of_binding(repo: Repo, binding: Binding, steps: int) -> str:
    site, function = binding.site, binding.site.function
    if not isinstance(site, ir.Param) or function is None:
        return chooser_of(repo, source_of(binding), steps)
    if isinstance(site.default, ir.Call):
        return "unknown"  # An injected dependency.
    calls = callers_of(repo, function)
    if not calls:
        is_a_callback = not function.is_python and bool(references_to(repo, function))
        return "unknown" if calls is None or is_a_callback or function.name == "__init__" else "data"
    given = (arguments_by_param(call, function).get(site) for call in calls[:_MOST_SOURCES])
    return max((chooser_of(repo, each, steps) for each in given), key=_CHOOSERS.index)
