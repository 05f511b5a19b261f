"""Tells front-end files from server code: in a browser no process crashes and no worker is tied up.

A model of the topic "browser" lists `front_end`, the packages that only such code imports, and its `globals`.
"""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import imported_packages, libraries
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import PAGE_SUFFIXES, suffix_of
from bughunt.syntax import ir

_BROWSER_PATH = Pattern(
    r"(^|/)(front-?end|public|[\w-]*static|assets|browser|components|hooks|stores|scenes|mixins|ui|client-only)/"
    r"|(browser|chrome|firefox|web)[-_]?extension/|^client/|\.client\.|(^|/)use(?-i:[A-Z-])[\w-]*\.\w+$"
)
_DOM_TYPE = Pattern(r"[:<] ?HTML\w*Element\b")
_FRONT_END_API = Pattern(r"^front-?end/(?!.*(server|pages/api|app/api))|(^|/)api/(.*/)?use(?!Case)(?-i:[A-Z])\w*\.\w+$")
_SERVER_PATH = Pattern(r"(^|/)(server|server-only|backend|api)/|\.server\.")


@memoised
def runs_in_browser(repo: Repo, module: ir.Module) -> bool:
    if suffix_of(module.path) in PAGE_SUFFIXES:
        return True
    if module.is_python or (_SERVER_PATH.search(module.path) and not _FRONT_END_API.search(module.path)):
        return False
    if _BROWSER_PATH.search(module.path) or module.find(ir.Element, deep=True):
        return True
    if module.holds(b"HTML") and _DOM_TYPE.search(module.text):
        return True
    models = libraries(repo, "browser")
    packages = imported_packages(repo, module)
    if any(package in packages for model in models for package in model.data.get("front_end", ())):
        return True
    names = {name for model in models for name in model.data.get("globals", ()) if name.encode() in module.source}
    return bool(names) and any(n.id in names and not variable_of(n) for n in module.find(ir.Name, deep=True))


def is_plainly_for_node(module: ir.Module) -> bool:
    """Other files may be a page's, even where nothing in them shows it."""
    return bool(_SERVER_PATH.search(module.path)) or module.holds(b"require(", b"node:", b"express", b"process.exit")
