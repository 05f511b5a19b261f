"""Whether two runs of some code can overlap between a read and the write that rests on it."""

from __future__ import annotations

from bughunt.concepts.migrations.migration import is_migration
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.scripts import is_script
from bughunt.concepts.transactions.regions import transaction_at
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import effects_of
from bughunt.facts.transactions.callers import may_be_covered, named_function_at
from bughunt.facts.transactions.reads import Read
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import MIGRATION_PATH
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_EXCLUDES = frozenset(
    {"lock", "locks", "locked", "redlock", "mutex", "semaphore", "exclusive", "linearizer", "serializable"}
)
_ISOLATES = Pattern(r"serializable|repeatable.?read|begin\s+(immediate|exclusive)")
SQL_LOCK = Pattern(r"\bfor\s+(no\s+key\s+)?(update|share)\b|(\b|_)lock(\b|_)|serializ(able|ed\()")


def runs_alone(repo: Repo, module: ir.Module) -> bool:
    """A migration, seed or script, which nothing races with and which is simply run again if it fails."""
    is_placed = MIGRATION_PATH.search(module.path) or is_script(module)
    return bool(is_placed) or is_migration(repo, module.path)


def can_interleave(repo: Repo, read: Read, write: Node, *, if_unknown: bool = True) -> bool:
    """False under a lock or a strict isolation level, here or in a caller, and in JavaScript that never yields.

    `if_unknown` is the answer where the callers cannot be followed.
    """
    if read.query.locks or write.function is None or runs_alone(repo, write.module):
        return False
    if not write.is_python and not write.scope.find(ir.Await) and read.site.scope is write.scope:
        return False
    return not may_be_covered(repo, write, is_under_lock, if_unknown=not if_unknown)


def is_under_lock(repo: Repo, node: Node) -> bool:
    """Whether the code before the node, in the functions around it, takes any lock or raises the isolation level."""
    outermost = next((each for each in reversed([*node.ancestors()]) if isinstance(each, ir.Function)), None)
    if outermost is None:
        return False
    calls = [call for call in outermost.find(ir.Call, deep=True) if call.start < node.start]
    managers = [block.value for block in outermost.find(ir.With, deep=True) if block.contains(node)]
    names = [*(call.callee for call in calls), *managers, *outermost.decorators]
    if any(_names_a_lock(name) for name in names) or _sets_isolation(outermost):
        return True
    if any("for_update" in (option.key or "") for call in calls for option in call.keywords):
        return True
    transaction = transaction_at(repo, node)
    if transaction and transaction.manner.retries:
        return True  # Retrying goes with an isolation level that refuses the second writer.
    function = named_function_at(node) or outermost
    earlier = (call for call in calls if function.contains(call) and not call.contains(node))
    depth = 2 if transaction else 0
    return any(effect.what.locks for call in earlier for effect in effects_of(repo, call, query_of, depth))


def _names_a_lock(name: Node) -> bool:
    """An immediate transaction takes SQLite's one write lock as it begins."""
    said = set(words(dotted(name)))
    return bool(said & _EXCLUDES or ("immediate" in said and said & {"atomic", "transaction"}))


def _sets_isolation(function: ir.Function) -> bool:
    spelled = [
        *(member.name for member in function.find(ir.Member, deep=True)),
        *(string_of(literal) or "" for literal in function.find(ir.Literal, deep=True)),
    ]
    return any(_ISOLATES.search(text) for text in spelled)
