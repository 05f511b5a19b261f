"""How much a line matters that fails every time it runs."""

from __future__ import annotations

from bughunt.concepts.scripts import is_sample, is_shelved
from bughunt.core.vocabulary import Severity
from bughunt.facts.contracts.masked import is_masked
from bughunt.facts.liveness.dead import is_left_over
from bughunt.facts.sight import is_in_full_sight, is_just_added, is_small
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.reach import catches_everything
from bughunt.syntax.shapes import dotted, root_of


def rating_of_failure(repo: Repo, use: Node) -> Severity | None:
    """None for the rule's own. A handler of everything is entered only when another part fails unforeseen."""
    is_in_sight = is_in_full_sight(repo, use)
    if not is_small(repo) and (not is_in_sight or _is_new(repo, use)) and is_left_over(repo, use, even_if_new=True):
        return Severity.LOW  # New code that nothing uses yet is mostly a draft.
    if is_in_sight:
        return None
    handler = use.enclosing(ir.Catch)
    if _is_aside(repo, use) or (handler and _is_hardly_reached(use, handler)) or is_masked(repo, use):
        return Severity.LOW
    return Severity.MEDIUM if handler and catches_everything(handler) else None


def _is_new(repo: Repo, use: Node) -> bool:
    return any(isinstance(each, ir.Function) and is_just_added(repo, each) for each in use.ancestors())


def _is_aside(repo: Repo, use: Node) -> bool:
    """In an example, an old migration, a text for debugging, or a `__main__` block."""
    method, path = use.function, use.module.path
    is_trial = any(isinstance(each, ir.If) and "__main__" in each.test.text for each in use.ancestors())
    is_plain = method and method.owner and not method.owner.bases
    is_for_debugging = method and (method.name == "__repr__" or (method.name == "__str__" and is_plain))
    is_added = repo.before is not None and repo.change is not None and repo.change.old_path(path) is None
    is_yet_to_run = is_added and MIGRATION_PATH.search(path) and not is_shelved(path)
    is_for_reading = is_sample(use.module) and not is_yet_to_run
    return bool(is_trial or is_for_debugging or is_for_reading)


def _is_hardly_reached(use: Node, handler: ir.Catch) -> bool:
    """As what stands in for an error's message, after a `try` that only starts work, or just before the end anyway."""
    choices = (each for each in use.ancestors() if isinstance(each, ir.Op) and each.operator in ("or", "??"))
    firsts = (each.operands[0] for each in choices if not each.operands[0].contains(use))
    if any(dotted(root_of(each)) == dotted(handler.target) and "message" in each.text for each in firsts):
        return True
    if not use.is_python and isinstance(handler.parent, ir.Try) and not _can_fail_in_place(handler.parent.body):
        return True
    return any(isinstance(last, ir.Call) and last.name in ("exit", "_exit") for last in handler.body.statements[-1:])


def _can_fail_in_place(attempt: ir.Block) -> bool:
    """JavaScript reports a failure of input or output later, so a `try` that awaits nothing seldom sees one."""
    is_strict = any(call.name.endswith(("parse", "Sync", "verify", "URL", "require")) for call in attempt.find(ir.Call))
    return is_strict or bool(attempt.find(ir.Await) or attempt.find(ir.Raise)) or "yield " in attempt.text
