"""Functions and classes that nothing in the repository uses."""

from __future__ import annotations

from bughunt.concepts.routes.finder import route_of
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import MAX_FILES, is_named_only_in_its_file, mentions_in
from bughunt.facts.sight import is_just_added
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_PLAIN = ("staticmethod", "classmethod")
_KIN_COMPARED = 10
_MODEL_FILE = Pattern(r"(^|/)models?(/\w+)?\.py$")
_MODEL_HOOK = Pattern(r"^(pre|post|before|after|model|full|clean|from)_|_(url|key|db|queryset|value|unique)$")


def is_left_over(repo: Repo, node: Node) -> bool:
    """Whether the outermost function around the node is unused, and no framework can be calling it by convention."""
    function = next((each for each in reversed([node, *node.ancestors()]) if isinstance(each, ir.Function)), None)
    if function is None or MIGRATION_PATH.search(node.module.path):
        return False
    if function.owner and not is_just_added(repo, function.owner) and _is_never_named(repo, function.owner):
        return True
    if _may_be_a_hook(repo, function):
        return False
    if function.owner is None and not is_named_only_in_its_file(repo, function):
        return False
    return is_unused(repo, function) and not route_of(repo, function)


def _is_never_named(repo: Repo, owner: ir.Class) -> bool:
    """A base class may register its subclasses, unless the file's other classes are mostly put to use by name."""

    def is_named(each: ir.Class) -> bool:
        return any(mentions_in(each.module, each.name)) or not is_named_only_in_its_file(repo, each)

    if not owner.is_python or owner.decorators or owner.parent is not owner.module.body or is_named(owner):
        return False
    others = [each for each in owner.module.body.statements if isinstance(each, ir.Class) and each is not owner]
    kin = [each for each in others if each.bases][:_KIN_COMPARED]
    return not owner.bases or 2 * sum(map(is_named, kin)) > len(kin)


def _may_be_a_hook(repo: Repo, function: ir.Function) -> bool:
    """A name of one word, such as `main` or `handler`, is usually a convention; so is a subclass's method.

    A table's model is the exception, as its base calls few methods; but a template may.
    """
    name, owner, holder = words(function.name), function.owner, function.parent
    if len(name) < 2 or name[0] == "on" or function.name.startswith("__"):
        return True
    if owner and owner.bases:
        is_model = owner.is_python and _MODEL_FILE.search(owner.module.path) and not _MODEL_HOOK.search(function.name)
        is_private = is_model and is_named_only_in_its_file(repo, function)
        if not is_private or repo.mentioning(function.name, Language.JAVASCRIPT):
            return True
    is_declared = isinstance(holder, ir.Block) or (isinstance(holder, ir.Assign) and isinstance(holder.target, ir.Name))
    is_default = "export default" in function.module.line_text(function.line)
    return not is_declared or is_default or any(each.text not in _PLAIN for each in function.decorators)


@memoised
def is_unused(repo: Repo, function: ir.Function, depth: int = 1) -> bool:
    """Whether a named function is at most exported, or called by code of its own file that is unused in turn."""
    name, home = function.name, function.module
    paths = repo.mentioning(name, home.language) if name else []
    if not name or len(paths) > MAX_FILES:
        return False
    modules = [home, *filter(None, (repo.module(path) for path in paths if path != home.path))]
    mentions = (node for module in modules for node in mentions_in(module, name))
    return all(_leads_nowhere(repo, node, function, depth) for node in mentions)


def _leads_nowhere(repo: Repo, mention: Node, function: ir.Function, depth: int) -> bool:
    meant, user = resolve(repo, mention), mention.function
    if isinstance(meant, ir.Function) and meant is not function:
        return not (function.owner and function.owner.bases)  # A namesake, unless this overrides it.
    if mention.module is not function.module:
        return False
    if user is None:
        return not (isinstance(mention.parent, ir.Call) and mention in mention.parent.args)
    return user is function or (depth > 0 and not user.decorators and is_unused(repo, user, depth - 1))
