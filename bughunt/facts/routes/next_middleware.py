"""The guards that a Next.js `middleware` file puts before the routes that its matcher covers."""

from __future__ import annotations

from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import options_of
from bughunt.resolve.members import exported
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

_FILES = ("middleware.ts", "middleware.js", "proxy.ts", "proxy.js")
_EXPORTS = ("default", "middleware", "proxy")
_ALL_BUT = Pattern(r"/\(\(\?!(.*)\)\.\*\)")
_FIXED_START = Pattern(r"[^:(]*")


def middleware_guards(repo: Repo, route: Route) -> list[Guard]:
    files = [each for name in _FILES for each in repo.named(name)]
    above = (repo.module(each) for each in files if route.node.module.path.startswith(each.rpartition("/")[0]))
    modules = [module for module in above if module and _runs_for(repo, module, route.path or "/")]
    written = [guard for module in modules for each in module.find(ir.Function) for guard in guards_in(repo, each, 0)]
    return written or [guard for module in modules for guard in _borrowed_guards(repo, module)]


def _borrowed_guards(repo: Repo, module: ir.Module) -> list[Guard]:
    """An auth library's own middleware, exported as it is or after `withAuth(options)`."""
    bindings = (each for name in _EXPORTS for each in exported(repo, module, name) or ())
    values = (each.value or each.site for each in bindings)
    borrowed = [each for each in values if not isinstance(each, ir.Function) and not each.find(ir.Return, deep=True)]
    borrowed += [each for each in module.find(ir.Field) if each.key == "authorized"]
    named = (each for each in borrowed if "auth" in module.line_text(each.line).lower())
    return [Guard("middleware", each, Level.LOGIN) for each in named][:1]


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
