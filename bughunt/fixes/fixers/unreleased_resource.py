"""Moves the release into a `finally` that begins right after the resource is taken."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, dotted, ir, unawaited, variable_of
from bughunt.api.transactions import Holding
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.statements import (
    attempted,
    begun_sooner,
    beside,
    clause,
    code_of,
    following,
    removed,
    semicolon,
    with_clause,
    with_their_users,
)
from bughunt.fixes.unset import if_set, preset
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, holding: Holding) -> Iterator[Edit]:
    taken, holder = holding.node.statement, holding.holder
    releases = [each.statement for each in holding.releases]
    is_plain = all(unawaited(each.statement) is each and each.scope is taken.scope for each in holding.releases)
    if not is_plain or holder is None or holder.scope is not taken.scope or isinstance(taken, ir.If):
        raise Declined("it is taken or released in a callback or a condition")
    if (
        holding.what == "lock"
        and (holding.node.args or holding.node.keywords)
        and isinstance(taken, ir.Assign)
        and taken.is_python
    ):
        raise Declined("the lock may have been refused")
    if (
        any(isinstance(each.value, ir.Call) and each.value.name == "execute" for each in taken.scope.find(ir.Return))
        and taken.is_python
    ):
        raise Declined("the function returns a cursor, which still needs the connection")
    release = code_of(releases[-1]) if releases else _release_of(holding, holder)
    around = taken.parent.parent if taken.parent else None
    if isinstance(around, ir.Try) and any(holder.text in handler.text for handler in around.handlers):
        # The handlers still use it, so it must outlast them.
        if (
            around.final
            or not isinstance(taken, ir.Assign)
            or (taken.declares or not all(map(around.contains, releases)))
        ):
            raise Declined("the handlers around it use it too")
        yield from (*preset(around, holder), *map(removed, releases))
        yield with_clause(around, clause("finally", if_set(holder, release), taken))
        return
    rest = following(taken)
    last = beside(releases[-1], taken.parent) if releases else None
    if not rest or not all(beside(each, taken.parent) for each in releases) or _outlives(holder, taken):
        raise Declined("it is used beyond the block that takes it")
    if isinstance(last, ir.Try) and last.final and all(map(last.final.contains, releases)):
        if last.handlers:
            raise Declined("the handlers of the `try` that releases it are not meant for the earlier steps")
        yield from begun_sooner(last, rest[: rest.index(last)])
        return
    is_final = last in releases
    held = with_their_users([each for each in rest if each.start <= last.start]) if last and is_final else rest
    work = [each for each in held if each not in releases]
    if len(work) == 1 and isinstance(work[0], ir.Try) and work[0].final is None:
        yield with_clause(work[0], clause("finally", release, taken))
        yield from map(removed, releases)
    elif work:
        yield attempted(held, clause("finally", release, taken), without=releases)


def _outlives(holder: Node, taken: Node) -> bool:
    variable = variable_of(holder) if isinstance(taken, ir.Assign) else None
    return variable is not None and any(use.start > (taken.parent or taken).end for use in variable.uses)


def _release_of(holding: Holding, holder: Node) -> str:
    taken, name = holding.node, holding.release_name
    goes_to_pool = taken.is_python and taken.receiver is not None and name in ("putconn", "release")
    call = f"{dotted(taken.receiver)}.{name}({holder.text})" if goes_to_pool else f"{holder.text}.{name}()"
    can_wait = taken.function is not None and taken.function.is_async
    is_awaited = isinstance(taken.parent, ir.Await) if taken.is_python else can_wait and name != "release"
    return f"{'await ' * is_awaited}{call}{semicolon(taken)}"
