"""What a route was before the change."""

from __future__ import annotations

import re

from bughunt.concepts.routes.caller import caller_in, caller_reads, is_given_caller
from bughunt.concepts.routes.csrf import csrf_in_force
from bughunt.concepts.routes.denials import denies
from bughunt.concepts.routes.finder import all_routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level, is_named_as_guard
from bughunt.concepts.routes.guards import guards_in, is_evident
from bughunt.concepts.routes.rights import lowered_right
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.effective import (
    guards_of,
    is_open_by_nature,
    own_guards,
    strongest,
    unreached_guards,
    unread_wrappers,
)
from bughunt.facts.routes.objects import working_calls
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.snapshots.kinds import is_code
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.shapes import dotted, string_of

_VERBS = ("get", "post", "put", "patch", "delete", "list", "create", "update", "handler")


def earlier_route(repo: Repo, route: Route) -> Route | None:
    """The one route of its file at base with the same method and name."""
    namesakes = _by_key(repo.before, route.node.module.path).get(_key(route), []) if repo.before else []
    return namesakes[0] if len(namesakes) == 1 else None


def lost_guard(repo: Repo, route: Route) -> Guard | None:
    """The check of the caller that the route had at base, if the change gives it nothing that could take its place."""
    before, old = repo.before, earlier_route(repo, route)
    if before is None or old is None:
        return None
    guard = max(own_guards(before, old), key=lambda each: each.level, default=None)
    if guard is None or strongest(own_guards(repo, route)) >= guard.level or not is_evident(before, guard):
        return None
    if (old.is_seen and not route.is_seen and not isinstance(route.node, ir.Class)) or _is_still_tested(route, guard):
        return None
    is_of_its_app = not old.handler.contains(guard.node) and dotted(old.router) not in guard.node.statement.text
    if route.method == "CONNECT" and not route.handler.is_python and is_of_its_app:
        return None  # Express's middleware never saw the socket.
    if is_open_by_nature(repo, route) or unreached_guards(repo, route) or _is_kept(repo, before, route, guard):
        return None
    if working_calls(before, old.handler) and _is_retired_route(repo, route):
        return None
    if _stand_ins(repo, route, guard.level) - _stand_ins(before, old, guard.level):
        return None
    is_overridden = any(each.level is Level.PUBLIC for each in own_guards(repo, route))
    if strongest(guards_of(repo, route)) >= guard.level and not (is_overridden and route.framework == "django"):
        return None
    return None if guard.is_inline and _is_retired_flag(repo, before, guard) else guard


def lost_csrf_check(repo: Repo, route: Route) -> ir.Node | None:
    """The CSRF middleware that it had at base, unless the check may have moved to its handler or another file."""
    before, old = repo.before, earlier_route(repo, route)
    check = csrf_in_force(before, old) if before and old else None
    if check is None or before is None or repo.change is None or csrf_in_force(repo, route):
        return None
    others = (path for path in repo.change.touched if path != route.node.module.path)
    counts = ([each.text(path).lower().count("csrf") for each in (before, repo)] for path in others)
    is_inline = any("csrf" in dotted(call.callee).lower() for call in route.handler.find(ir.Call, deep=True))
    return None if is_inline or any(new > old for old, new in counts) else check


def lowered_guard(repo: Repo, route: Route) -> tuple[Guard, Guard] | None:
    """A check as it was at base and as it is, if it now asks for a common role in place of a privileged one."""
    before, old = repo.before, earlier_route(repo, route)
    guards = own_guards(before, old) if before and old else []
    return lowered_right(guards, own_guards(repo, route)) if guards else None


def _stand_ins(repo: Repo, route: Route, level: Level) -> set[str]:
    """All that could turn a caller away, or keep to the caller's data, in place of a guard of that level."""
    handler = route.handler
    guards = (each.name for each in guards_of(repo, route) if each.level >= min(level, Level.PERMISSION))
    exits = (each for each in handler.find(ir.If, deep=True) if always_exits(each.then) or denies(each.then))
    tests = [each.test for each in exits if denies(each.then) or caller_in(repo, each.test)]
    calls = [call for call in working_calls(repo, handler) if is_given_caller(repo, call)]
    return {*guards, *unread_wrappers(repo, route), *("".join(each.text.split()) for each in (*tests, *calls))}


def gains_use_of_caller(repo: Repo, route: Route) -> bool:
    """Whether the change has the handler, or its class, use the caller's identity in a new way."""
    before, old = repo.before, earlier_route(repo, route)
    return bool(before and old and _uses_of_caller(repo, route) - _uses_of_caller(before, old))


def _uses_of_caller(repo: Repo, route: Route) -> set[str]:
    classes = (each for each in (route.router, route.node, route.handler.owner) if isinstance(each, ir.Class))
    holder: ir.Node = next(classes, None) or route.handler
    functions = dict.fromkeys((route.handler, *holder.find(ir.Function, deep=True)))
    reads = (read for each in functions for read in caller_reads(repo, each))
    return {"".join((read.parent or read).text.split()) for read in reads}


def _is_still_tested(route: Route, guard: Guard) -> bool:
    """The same test still leaves the handler, though what it tests is no longer known as the caller."""
    exits = (each for each in route.handler.find(ir.If) if always_exits(each.then))
    return guard.is_inline and any(each.test.text == guard.node.text for each in exits)


def _is_kept(repo: Repo, before: Repo, route: Route, guard: Guard) -> bool:
    """The same wrapper, with the same tests of the caller. It goes unrecognised once its refusal moves to a helper."""
    kept = next((each for each in route.wrappers if each.text == guard.node.text), None)
    tests = _caller_tests(before, guard.node) if kept else set()
    return kept is not None and bool(tests) and tests <= _caller_tests(repo, kept)


def _caller_tests(repo: Repo, wrapper: ir.Node) -> set[str]:
    definition = definition_of(repo, wrapper.callee if isinstance(wrapper, ir.Call) else wrapper)
    branches = definition.find(ir.If, deep=True) if isinstance(definition, ir.Function) else ()
    deciding = (each.test for each in branches if always_exits(each.then) and caller_in(repo, each.test))
    return {"".join(test.text.split()) for test in deciding}


def _is_retired_route(repo: Repo, route: Route) -> bool:
    """It does no work any more, which leaves nothing to guard."""
    return route.is_seen and not working_calls(repo, route.handler)


def _is_retired_flag(repo: Repo, before: Repo, guard: Guard) -> bool:
    """Whether it tested something that several files knew, and none does now."""
    language = guard.node.module.language
    flags = (each.name for each in guard.node.find(ir.Member))
    return any(not repo.mentioning(flag, language) and len(before.mentioning(flag, language)) > 1 for flag in flags)


def may_have_moved(repo: Repo, guard: Guard) -> bool:
    """Whether the change also names the guard anew in a file with no routes, such as settings or middleware."""
    before, touched = repo.before, repo.change.touched if repo.change else []
    paths = (path for path in repo.mentioning(guard.name, guard.node.module.language) if path in touched)
    gaining = (
        path for path in paths if before and repo.text(path).count(guard.name) > before.text(path).count(guard.name)
    )
    return any(not all_routes(repo, module) for module in filter(None, map(repo.module, gaining)))


def is_guarding_reworked(repo: Repo, site: ir.Function, guard: ir.Node | None = None) -> bool:
    """Whether a change to a grown project may have moved a check out of the function.

    It adds or edits other guard code, or another file names the function, or the permission in `guard`, anew.
    """
    before = repo.before
    if before is None or repo.change is None or is_in_full_sight(repo, site):
        return False
    rights = (string_of(each) for each in guard.find(ir.Literal)) if guard else ()
    marks = [re.compile(rf"\b{re.escape(each)}\b") for each in (site.name, *rights) if each and each not in _VERBS]
    paths = sorted(path for path in repo.change.touched if is_code(path) and not repo.snapshot.why_left_out(path))
    for path in paths:
        old, new = before.text(repo.change.old_path(path) or path), repo.text(path)
        if path != site.module.path and any(len(mark.findall(new)) > len(mark.findall(old)) for mark in marks):
            return True
        module = repo.module(path)
        edited = [each for each in module.find(ir.Function, deep=True) if each.text not in old] if module else []
        others = (
            each for each in edited if path != site.module.path or not (each.contains(site) or site.contains(each))
        )
        if any(_is_guard_code(repo, each) for each in others):
            return True
    return False


def _is_guard_code(repo: Repo, function: ir.Function) -> bool:
    """Named as a guard, or checking callers in a file with no routes, as middleware does."""
    return is_named_as_guard(function.name) or bool(
        guards_in(repo, function, 0) and not all_routes(repo, function.module)
    )


@memoised
def _by_key(repo: Repo, path: str) -> dict[tuple[str, str, str], list[Route]]:
    module = repo.module(path)
    found: dict[tuple[str, str, str], list[Route]] = {}
    for route in all_routes(repo, module) if module else ():
        found.setdefault(_key(route), []).append(route)
    return found


def _key(route: Route) -> tuple[str, str, str]:
    return route.method, route.name, route.handler.owner.name if route.handler.owner else ""
