"""Async Express 4 handlers whose rejections nothing passes on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.process import survives_rejections
from bughunt.concepts.failures.replies import debts
from bughunt.concepts.failures.throwing import failing_step, guarding_try
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.route import Route
from bughunt.concepts.scripts import is_tooling
from bughunt.facts.callers import MAX_FILES, references_to
from bughunt.resolve.calls import imported_packages, names_listed
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of, resolve
from bughunt.snapshots.kinds import Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before

_LOCK_FILES = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml")


class BareRoute(NamedTuple):
    """`node` mounts a handler, or is a middleware.

    `contact` is a call to a database, the network or the disk that can end the process. One route a file has it.
    """

    node: ir.Node
    route: Route | None
    step: ir.Node
    contact: ir.Call | None


def bare_routes(repo: Repo, module: ir.Module) -> list[BareRoute]:
    found = [*_bare_handlers(repo, module), *_bare_middleware(repo, module)]
    return [] if found and _is_patched(repo, module.path) else found


def _bare_handlers(repo: Repo, module: ir.Module) -> list[BareRoute]:
    found: list[BareRoute] = []
    is_habit_shown = False
    for route in routes(repo, module):
        step = _uncaught_step(repo, route.handler) if _is_mounted_bare(repo, route) else None
        if step is None:
            continue
        contact = None if is_habit_shown else _contact_before_answer(repo, route.handler)
        is_habit_shown = is_habit_shown or contact is not None
        is_exposed = contact is not None and not is_tooling(module) and not survives_rejections(repo, module)
        found.append(BareRoute(route.node, route, step, contact if is_exposed else None))
    return found


def _bare_middleware(repo: Repo, module: ir.Module) -> Iterator[BareRoute]:
    """Once each, where it is defined, however many routes it stands before."""
    for function in module.find(ir.Function, deep=True) if not module.is_python and module.holds(b"next") else ():
        if not function.is_async or function.decorators or [each.name for each in function.params[2:]] != ["next"]:
            continue
        if _is_on_express_4(repo, module) and (step := _uncaught_step(repo, function)):
            mentions = [function, *(references_to(repo, function) or ())]
            if any(_is_mounted_as_middleware(repo, each) for each in mentions):
                yield BareRoute(function, None, step, None)


def _is_mounted_as_middleware(repo: Repo, mention: ir.Node) -> bool:
    mount = mention.parent
    if not isinstance(mount, ir.Call) or mention not in mount.args:
        return False
    if mount.name == "use":
        return origin_of(repo, mount.callee).startswith("express")
    return any(each.framework == "express" and mention in each.wrappers for each in routes(repo, mount.module))


def _uncaught_step(repo: Repo, handler: ir.Function) -> ir.Node | None:
    step = failing_step(repo, handler)
    return None if step and isinstance(step.parent, ir.Return) and guarding_try(step) else step


def _is_on_express_4(repo: Repo, module: ir.Module) -> bool:
    version = version_of(repo, "express", module.path)
    return "express" in imported_packages(repo, module) if version is None else version < (5,)


def _is_mounted_bare(repo: Repo, route: Route) -> bool:
    mount, handler = route.node, route.handler
    if route.framework != "express" or not handler.is_async or handler.decorators or not isinstance(mount, ir.Call):
        return False
    if not _is_on_express_4(repo, mount.module):
        return False
    return any(not isinstance(each, ir.Call) and resolve(repo, each) is handler for each in mount.args)


def _contact_before_answer(repo: Repo, handler: ir.Function) -> ir.Call | None:
    contact = contact_in(repo, handler)
    replies = (each.call for debt in debts(repo, handler.module) if debt.function is handler for each in debt.replies)
    wait = contact.enclosing(ir.Await) if contact else None
    if wait is None or any(always_before(each, wait) for each in replies):
        return None
    is_fallback = (choice := wait.enclosing(ir.Op)) is not None and choice.operator in ("or", "??")
    return None if is_fallback else contact


@memoised
def _is_patched(repo: Repo, path: str) -> bool:
    """A framework on top of Express may bring the patch with it, which only a lock file shows."""
    patches = names_listed(repo, "responses", "passes_rejections_on")
    if any(patch in repo.text(lock) for name in _LOCK_FILES for lock in repo.named(name) for patch in patches):
        return True
    return any(version_of(repo, p, path) is not None or repo.mentioning(p, Language.JAVASCRIPT) for p in patches)


def mounters_of_newly_bare(repo: Repo, path: str) -> Iterator[str]:
    """Files that name a handler of `path` which the change gives its first `await`, or takes a `catch` from."""
    before = repo.before
    if before is None or path not in before or language_of(path) is not Language.JAVASCRIPT:
        return
    module = repo.module(path) if "async" in repo.text(path) else None
    if module is None or not _is_on_express_4(repo, module):
        return
    earlier = _named_handlers(before.module(path))
    for name, handler in _named_handlers(module).items():
        old = earlier.get(name)
        if old is None or not handler.is_async or old.text == handler.text:
            continue
        if len(handler.find(ir.Catch)) < len(old.find(ir.Catch)) or not old.find(ir.Await):
            paths = [each for each in repo.mentioning(name, module.language) if "express" in repo.text(each)]
            yield from paths if len(paths) <= MAX_FILES else ()


def _named_handlers(module: ir.Module | None) -> dict[str, ir.Function]:
    functions = module.find(ir.Function) if module else ()
    return {each.name: each for each in functions if each.name and [p.name for p in each.params[1:2]] == ["res"]}
