"""The guards that a Next.js `middleware` file puts before the routes that its matcher covers."""

from __future__ import annotations

from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import options_of
from bughunt.resolve.members import exported
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

_ALL_BUT = Pattern(r"/\(\(\?!(.*)\)\.\*\)")
_FIXED_START = Pattern(r"[^:(]*")


def middleware_guards(repo: Repo, route: Route) -> list[Guard]:
    files = [each for name in ("middleware.ts", "middleware.js") for each in repo.named(name)]
    above = (repo.module(each) for each in files if route.node.module.path.startswith(each.rpartition("/")[0]))
    modules = [module for module in above if module and _runs_for(repo, module, route.path or "/")]
    return [guard for module in modules for each in module.find(ir.Function) for guard in guards_in(repo, each, 0)]


def _runs_for(repo: Repo, module: ir.Module, path: str) -> bool:
    bindings = exported(repo, module, "config") or []
    matcher = options_of(repo, bindings[-1].value).values.get("matcher") if bindings else None
    items = matcher.items if isinstance(matcher, ir.List) else [matcher]
    sources = [string_of(each.get("source") if isinstance(each, ir.Record) else each) for each in items]
    return any(source is None or _covers(source, path) for source in sources)


def _covers(source: str, path: str) -> bool:
    """By its fixed start or its list of exceptions: the user's pattern is never run, as it could take any time."""
    if exceptions := _ALL_BUT.fullmatch(source):
        return not path.removeprefix("/").startswith(tuple(exceptions[1].split("|")))
    start = _FIXED_START.regex.findall(source)[0]
    return path == source if start == source else f"{path}/".startswith(start)
