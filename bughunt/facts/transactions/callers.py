"""Whether a transaction or a lock may be supplied by code that calls in."""

from __future__ import annotations

from collections.abc import Callable

from bughunt.concepts.transactions.control import TOPIC
from bughunt.concepts.transactions.regions import HANDLE_NAMES, transaction_at
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import MAX_FILES, mentions_in
from bughunt.resolve.calls import libraries, names_listed
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, resolve
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_MAX_USES = 12
_ASKS_IF_OPEN = Pattern(r"in_atomic_block|in_?transaction")


def named_function_at(node: Node) -> ir.Function | None:
    function = node.function
    while function is not None and not function.name:
        function = function.function
    return function


@memoised
def possible_uses(repo: Repo, function: ir.Function) -> list[Node] | None:
    """Mentions that resolve to the function, or to nothing known; None if there are too many to follow."""
    module = function.module
    is_local = function.function is not None and function.owner is None
    paths = [] if is_local else repo.mentioning(function.name, module.language)
    if len(paths) > MAX_FILES // 2:
        return None
    modules = [module, *filter(None, (repo.module(path) for path in paths if path != module.path))]
    mentions = (node for each in modules for node in mentions_in(each, function.name))
    uses = [node for node in mentions if _may_be(repo, node, function)]
    return uses if len(uses) <= _MAX_USES else None


def _may_be(repo: Repo, mention: Node, function: ir.Function) -> bool:
    value = resolve(repo, mention)
    if value is function or not isinstance(mention, ir.Member) or function.owner is None:
        return value is function
    overridden = value.owner if isinstance(value, ir.Function) else None
    is_unknown = value is None or (isinstance(value, External) and "()" in value.name)  # A library may give any row.
    return is_unknown or (
        overridden is not None and bool(function.owner.bases) and mention.text.startswith(("self.", "cls.", "this."))
    )


def may_be_covered(
    repo: Repo, node: Node, covers: Callable[[Repo, Node], bool], *, if_unknown: bool = True, depth: int = CALL_DEPTH
) -> bool:
    """Whether `covers` holds at the node or at some call that leads to it; `if_unknown` where the trail is lost."""
    return covers(repo, node) or _is_covered_above(repo, named_function_at(node), covers, if_unknown, depth)


@memoised
def _is_covered_above(
    repo: Repo, function: ir.Function | None, covers: Callable[[Repo, Node], bool], if_unknown: bool, depth: int
) -> bool:
    if function is None:
        return False
    uses = possible_uses(repo, function) if depth and not _is_called_by_framework(function) else None
    if uses is None:
        return if_unknown
    outside = (use for use in uses if named_function_at(use) is not function)
    return any(may_be_covered(repo, use, covers, if_unknown=if_unknown, depth=depth - 1) for use in outside)


def _is_called_by_framework(function: ir.Function) -> bool:
    """A signal receiver, or a method that overrides its base's."""
    is_receiver = any(dotted(each).startswith(("receiver", "event.listens_for")) for each in function.decorators)
    return is_receiver or any(dotted(call.callee) == f"super().{function.name}" for call in function.find(ir.Call))


def may_be_in_transaction(repo: Repo, node: Node, *, if_unknown: bool = True) -> bool:
    return may_be_covered(repo, node, is_in_transaction, if_unknown=if_unknown) or has_transaction_per_request(
        repo, node.module.language
    )


def is_in_transaction(repo: Repo, node: Node) -> bool:
    """Going by this file alone: one is open around the node, its function is handed one, or it is a migration."""
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    is_handed = any(
        not HANDLE_NAMES.isdisjoint(words(name.id)[-1:] + words(param.annotation.name if param.annotation else "")[-1:])
        for function in functions
        for param in function.params
        for name in param.target.find(ir.Name)
    )
    is_asserted = any(_ASKS_IF_OPEN.search(test.text) for test, _ in conditions_at(node))
    return is_handed or is_asserted or bool(transaction_at(repo, node) or MIGRATION_PATH.search(node.module.path))


@memoised
def has_transaction_per_request(repo: Repo, language: Language, surely: bool = False) -> bool:
    """The setting `surely` works only as a key of a database's entry: as a setting of its own it is ignored."""
    for library in libraries(repo, TOPIC):
        for setting in library.data.get("everywhere", ()) if library.language is language else ():
            switched_on = Pattern(rf"{setting}['\"]\]?\s*[:=]\s*True" if surely else rf"{setting}\W+(?!False)\w")
            if any(switched_on.search(repo.text(path)) for path in repo.mentioning(setting, language)):
                return True
    return False


@memoised
def tidies_up_after_requests(repo: Repo) -> bool:
    """Whether a hook, named in a model's `request_end`, closes or rolls back something when each request ends."""
    hooks = names_listed(repo, TOPIC, "request_end")
    texts = (repo.text(path) for hook in hooks for path in repo.mentioning(hook, Language.PYTHON))
    return any(".close()" in text or ".rollback()" in text for text in texts)
