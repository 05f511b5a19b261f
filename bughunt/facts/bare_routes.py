"""Async Express 4 handlers whose rejections nothing passes on."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.process import survives_rejections
from bughunt.concepts.failures.replies import debts
from bughunt.concepts.failures.throwing import failing_step, guarding_try
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.route import Route
from bughunt.concepts.scripts import is_tooling
from bughunt.resolve.calls import imported_packages, names_listed
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before

_LOCK_FILES = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml")


class BareRoute(NamedTuple):
    """`contact` is a call to a database, the network or the disk that can end the process. One route a file has it."""

    route: Route
    step: ir.Node
    contact: ir.Call | None


def bare_routes(repo: Repo, module: ir.Module) -> list[BareRoute]:
    found: list[BareRoute] = []
    is_habit_shown = False
    for route in routes(repo, module):
        step = failing_step(repo, route.handler) if _is_mounted_bare(repo, route) else None
        if step is None or (isinstance(step.parent, ir.Return) and guarding_try(step)):
            continue
        if _is_patched(repo, module.path):
            return []
        contact = None if is_habit_shown else _contact_before_answer(repo, route.handler)
        is_habit_shown = is_habit_shown or contact is not None
        is_exposed = contact is not None and not is_tooling(module) and not survives_rejections(repo, module)
        found.append(BareRoute(route, step, contact if is_exposed else None))
    return found


def _is_mounted_bare(repo: Repo, route: Route) -> bool:
    mount, handler = route.node, route.handler
    if route.framework != "express" or not handler.is_async or handler.decorators or not isinstance(mount, ir.Call):
        return False
    version = version_of(repo, "express", mount.module.path)
    if (version and version >= (5,)) or (version is None and "express" not in imported_packages(repo, mount.module)):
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
