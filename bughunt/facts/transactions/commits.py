"""Whether anything commits a write."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.finder import queries, query_of
from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.transactions.control import controls_in, role_of
from bughunt.concepts.transactions.regions import transaction_at
from bughunt.concepts.transactions.writes import Write, write_of, writes
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.pattern import Pattern
from bughunt.facts.summaries import effects_of
from bughunt.facts.transactions.callers import possible_uses
from bughunt.resolve.calls import callee_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, member_of, origin_of, resolve
from bughunt.resolve.variables import reaching, variable_of
from bughunt.snapshots.kinds import MIGRATION_PATH, Language
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of, string_of, unawaited, user_of

_MANUAL_COMMIT = Pattern(
    r"(psycopg2?|a?i?o?sqlite3?|pymysql|MySQLdb|mysql\.connector)\.connect\(\)|psycopg2\.pool.*\.getconn\(\)"
    r"|(sqlalchemy|sqlmodel)\..*((?<!object_)Session\(\)|sessionmaker\(\)\(\)|engine\(\)\.connect\(\))"
)
_FACTORY = Pattern(r"(get_(db_)?conn(ection)?|Session(Local)?|engine\.connect)\(\)")
_AUTOCOMMIT = Pattern(r"autocommit(?!\s*=\s*False)|isolation_level")
_END_OF_REQUEST = (
    "after_request",
    "teardown_request",
    "teardown_appcontext",
    "SQLALCHEMY_COMMIT_ON_TEARDOWN",
    "middleware",
)


def writes_and_edits(repo: Repo, module: ir.Module) -> Iterator[Write]:
    """Also a session's look-up of a row whose fields are then set and never read, with the last such field as `row`."""
    yield from writes(repo, module)
    for query in queries(repo, module) if module.is_python and module.mentions(b"session") else ():
        holder = user_of(query.node)[1]
        variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
        if query.library != "sqlalchemy" or query.kind != "select" or variable is None or len(variable.bindings) > 1:
            continue
        fields = [use.parent for use in variable.uses if not isinstance(use.parent, ir.If | ir.Op)]
        edits = [each for each in fields if each and isinstance(each.parent, ir.Assign) and each.parent.target is each]
        if edits and edits == fields and variable.scope is query.node.function:
            yield Write(query.node, "update", query.table, query, edits[-1])


def discarded_at(repo: Repo, write: Write) -> Node | None:
    """The last step before a write that nothing commits is thrown away; None if it is committed, or may be."""
    node, function = write.node, write.node.function
    if function is None or MIGRATION_PATH.search(node.module.path):
        return None
    if transaction := transaction_at(repo, node):
        is_abandoned = transaction.form == "statements" and (
            controls_in(repo, function, "rollback")
            or any(call.name == "release" for call in function.find(ir.Call))
            or _is_kept_for_queries(repo, transaction.handle)
        )
        return node if is_abandoned and _is_last_uncommitted(repo, node) else None
    handle = (write.query and write.query.handle) or node.receiver
    if not node.is_python or handle is None:
        return None
    if opening := opened_here(repo, handle):
        is_lost = _is_last_uncommitted(repo, node) and not _is_meant_to_vanish(repo, node, opening)
        return node if is_lost and not (_may_autocommit(repo, opening) or _commits_on_exit(repo, opening)) else None
    is_request_session = dotted(handle).endswith("db.session") or _is_injected(handle)
    if not is_request_session or not _is_last_uncommitted(repo, node):
        return None
    end = _request_end(repo, node, CALL_DEPTH - 1)
    return end if end and not _commits_each_request(repo) else None


def _is_meant_to_vanish(repo: Repo, write: Node, opening: ir.Call) -> bool:
    """A dry run, which rolls back on its main path, or a database that lives only in memory."""
    rollbacks = (each for each in controls_in(repo, write.scope, "rollback") if not each.enclosing(ir.Catch))
    return string_of(opening.argument(0)) == ":memory:" or any(always_before(write, each) for each in rollbacks)


def _is_kept_for_queries(repo: Repo, handle: Node | None) -> bool:
    """Whether the function begins a transaction that it uses only to start queries, or as their option."""
    variable = variable_of(handle) if handle else None
    if variable is None or not isinstance(variable.own[0].site, ir.Assign) or variable.scope.parent is None:
        return False
    roots = {root_of(call) for call in variable.scope.find(ir.Call) if query_of(repo, call)}
    records = [
        use.parent.parent if isinstance(use.parent, ir.Field) else None for use in variable.uses if use not in roots
    ]
    return bool(variable.uses) and all(each and isinstance(each.parent, ir.Call) for each in records)


def _is_commit(repo: Repo, call: ir.Call) -> bool | None:
    return role_of(repo, call) in ("commit", "end") or "commit" in call.name.lower() or None


def _is_last_uncommitted(repo: Repo, node: Node) -> bool:
    """Only the last write of a function is reported, as one commit mends them all."""
    later = _calls_after(node)
    return not any(write_of(repo, call) and not call.contains(node) for call in later) and not may_commit(repo, later)


def _calls_after(node: Node) -> list[ir.Call]:
    loop = node.enclosing(ir.Loop)
    calls = (call for call in node.scope.find(ir.Call, deep=True) if call is not node and not node.contains(call))
    return [
        c
        for c in calls
        if (node.end <= c.end and can_follow(node, c)) or (loop and loop.contains(c) and "commit" in c.name)
    ]


def may_commit(repo: Repo, calls: list[ir.Call]) -> bool:
    return any(effects_of(repo, call, _is_commit) for call in calls)


def opened_here(repo: Repo, handle: Node) -> ir.Call | None:
    """The call with which this function opens the connection behind a cursor or session, and keeps it to itself."""
    root = root_of(handle)
    bindings = reaching(root) if isinstance(root, ir.Name) else []
    source = source_of(bindings[-1]) if bindings and bindings[-1].site.scope is handle.scope else None
    opening, variable = unawaited(source) if source else None, variable_of(root)
    if isinstance(opening, ir.Call) and opening.name == "closing":
        opening = opening.argument(0)
    if (
        not isinstance(opening, ir.Call)
        or variable is None
        or any(not isinstance(u.parent, ir.Member | ir.Op | ir.If) for u in variable.uses)
    ):
        return None
    if opening.name == "cursor" and opening.receiver:
        return opened_here(repo, opening.receiver)
    origin = origin_of(repo, opening)
    is_manual = _MANUAL_COMMIT.fullmatch(origin) or (
        origin.count(".") < 2 and _FACTORY.fullmatch(dotted(opening)) and origin
    )
    return opening if is_manual and not _is_shared(repo, opening) else None


def _is_shared(repo: Repo, opening: ir.Call) -> bool:
    """A helper that does more than return a new connection may hand out one that others commit."""
    callee = callee_of(repo, opening)
    return callee is not None and bool(callee.find(ir.If) or not callee.find(ir.Call))


def _may_autocommit(repo: Repo, opening: ir.Call) -> bool:
    callee, sqlalchemy = callee_of(repo, opening), version_of(repo, "sqlalchemy", opening.module.path)
    if dotted(opening).endswith("engine.connect()") and sqlalchemy and sqlalchemy < (2,):
        return True
    return any(_AUTOCOMMIT.search(each.module.text) for each in (opening, callee) if each)


def _commits_on_exit(repo: Repo, opening: ir.Call) -> bool:
    """Whether `with` opens a session of the project's own class, or of a factory given one, whose exit commits.

    So may a connection from an unseen helper, as psycopg's and sqlite3's do.
    """
    if not isinstance(user_of(opening)[1], ir.With):
        return False
    if opening.name.startswith("get_") and not _MANUAL_COMMIT.fullmatch(origin_of(repo, opening)):
        return True
    factory = definition_of(repo, opening.callee)
    kinds = [opening.callee, *(factory.find(ir.Name) if isinstance(factory, ir.Call) else ())]
    classes = (each for kind in kinds if isinstance(each := resolve(repo, kind), ir.Class))
    exits = (member_of(repo, each, name) for each in classes for name in ("__exit__", "__aexit__"))
    return any(isinstance(each, ir.Function) and may_commit(repo, list(each.find(ir.Call))) for each in exits)


def _is_injected(handle: Node) -> bool:
    variable = variable_of(handle)
    site = variable.own[0].site if variable else None
    return isinstance(site, ir.Param) and "Session" in site.text and "Depends(" in site.text


def _request_end(repo: Repo, node: Node, depth: int) -> Node | None:
    """A call in a route's handler that leads to the node, if no caller commits afterwards."""
    function = node.function
    if function is None or transaction_at(repo, node) or may_commit(repo, _calls_after(node)):
        return None
    if route_of(repo, function):
        return node
    ends = [_request_end(repo, use, depth - 1) for use in possible_uses(repo, function) or ()] if depth else []
    return ends[0] if ends and all(ends) else None


@memoised
def _commits_each_request(repo: Repo) -> bool:
    for word in _END_OF_REQUEST:
        for path in repo.mentioning(word, Language.PYTHON):
            text = repo.text(path)
            is_suspect = "commit" in text.lower() or f".{word}(" in text
            if is_suspect and (word.isupper() or _has_committing_hook(repo, path, word)):
                return True
    return False


def _has_committing_hook(repo: Repo, path: str, word: str) -> bool:
    """A hook is named for the event, decorated with it, or handed to it."""
    module = repo.module(path)
    if module is None:
        return False
    functions = module.find(ir.Function, deep=True)
    hooks = [each for each in functions if word in each.name or any(word in mark.text for mark in each.decorators)]
    handed = (resolve(repo, arg) for call in module.find(ir.Call, deep=True) if call.name == word for arg in call.args)
    hooks += [each for each in handed if isinstance(each, ir.Function)]
    return any(may_commit(repo, list(hook.find(ir.Call))) for hook in hooks)
