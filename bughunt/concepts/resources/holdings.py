"""A connection or lock that a function takes, and the calls that give it back.

A role of the topic "resources" is the thing taken: "connection", "pooled connection", "file connection" or "lock".
`release` lists the methods that give it back. `holder = "receiver"`: the call's receiver holds it, not its result.
`is_collected` says that it is closed anyway once nothing refers to it. `needs_release` counts the call only where
its function releases the result on some path.
"""

from __future__ import annotations

from typing import NamedTuple

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of, model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import Variable, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, root_of, string_of, user_of

TOPIC = "resources"
_TAKES = frozenset({"acquire", "wait", "get", "take", "obtain", "try", "lock"})
_GIVES_BACK = frozenset({"release", "unlock", "close", "putconn", "disconnect", "dispose", "closing"})
_ENDS_POOL = frozenset({"destroy", "dispose", "closeall", "terminate"})
_OPENS = frozenset({"conn", "connection", "connect", "db", "client"})
_ADVISORY = Pattern(r"\b(?:pg_advisory_(un)?lock|(?:get|(release))_lock)\s*\(")


class Holding(NamedTuple):
    """`holder` names the thing while it is held. `releases` may lie in callbacks."""

    node: ir.Call
    what: str
    holder: Node | None
    releases: list[ir.Call]
    release_name: str
    is_collected: bool = False

    @property
    def is_lent(self) -> bool:
        """Whether it is an argument of some call, which may release it further down, as some query builders do."""
        variable = variable_of(self.holder) if self.holder else None
        return variable is not None and any(isinstance(use.parent, ir.Call) for use in variable.uses)


@found_at(ir.Call)
def holdings(repo: Repo, call: ir.Call) -> list[Holding]:
    """What a function takes for its own use: a connection that it returns or stores is someone else's to release."""
    holding = call.function and (_lock(repo, call) or _connection(repo, call))
    return [holding] if holding else []


def _lock(repo: Repo, call: ir.Call) -> Holding | None:
    """A lock counts only where the same function also releases it, as it may otherwise be meant to stay held."""
    name = words(call.name)
    if _advisory_step(call) == "lock":
        releases = [each for each in call.scope.find(ir.Call, deep=True) if _advisory_step(each) == "unlock"]
    elif (model := model_of(repo, call, TOPIC)) or _is_named_as_taking(name):
        if (model and model.role != "lock") or _makes_lock(call) or _is_private_lock(call.receiver):
            return None
        owners = {dotted(call.receiver), dotted(_result_holder(call))}
        releases = [each for each in call.scope.find(ir.Call, deep=True) if _unlocks(each, owners)]
        if any(dotted(each.receiver) == dotted(_result_holder(call)) for each in _takes(call)):
            return None  # It only fetched the lock object, which is acquired later.
    else:
        return None
    releases = [each for each in releases if call.end <= each.start and can_follow(call, each)]
    if all(_is_aside(each, call) for each in releases):
        return None
    return Holding(call, "lock", _result_holder(call) or call.receiver, releases, releases[0].name)


def _is_named_as_taking(name: tuple[str, ...]) -> bool:
    return "lock" in name and name[0] in _TAKES and (name[0] != "get" or name[-1] in ("lock", "async"))


def _makes_lock(call: ir.Call) -> bool:
    return call.is_new or call.name[:1].isupper()


def _is_private_lock(lock: Node | None) -> bool:
    """One that the function makes with no name to share it by, and that no other code gets to wait for."""
    variable = variable_of(lock) if lock else None
    made = variable.own[0].value if variable else None
    if variable is None or not isinstance(made, ir.Call) or made.function is None or made.args or not _makes_lock(made):
        return False
    return all(use.scope is made.scope and next_call(use) for use in variable.uses)


def _is_aside(release: ir.Call, take: ir.Call) -> bool:
    """A release in a returned callback or on the way to an early exit: the main path keeps the lock on purpose."""
    if release.function is not None and release.function is not take.function:
        return isinstance(release.function.parent, ir.Return)
    branch = release.enclosing(ir.If)
    return branch is not None and not branch.contains(take) and always_exits(release.statement.parent)


def _takes(call: ir.Call) -> list[ir.Call]:
    return [each for each in call.scope.find(ir.Call) if each.name in ("acquire", "lock") and each is not call]


def _advisory_step(call: ir.Call) -> str:
    text = string_of(call.args[0]) if call.args else None
    found = _ADVISORY.search(text) if text and "lock" in text.lower() else None
    return "" if found is None else "unlock" if any(found.groups()) else "lock"


def _unlocks(call: ir.Call, owners: set[str]) -> bool:
    return not {"release", "unlock"}.isdisjoint(words(call.name)) and dotted(call.receiver or call.callee) in {
        *owners,
        *([call.name] if "lock" in call.name.lower() else []),
    }


def _connection(repo: Repo, call: ir.Call) -> Holding | None:
    model = model_of(repo, call, TOPIC)
    holder = call.receiver if model and model.get("holder") == "receiver" else _result_holder(call)
    if model is None and holder and not _OPENS.isdisjoint(words(call.name)[-1:]):
        model = next((model_of(repo, each, TOPIC) for each in _returned_calls(repo, call)), None)
    variable = variable_of(holder) if holder else None
    if model is None or model.role == "lock" or variable is None or not _is_local(variable, call):
        return None
    if string_of(call.argument(0)) == ":memory:":
        return None
    methods = model.get("release", ["close"])
    releases = [release for use in variable.uses if (release := _release_through(repo, use, methods))]
    if call.receiver and holder is not call.receiver:
        calls = call.scope.find(ir.Call)
        releases += [
            each for each in calls if each.name in _ENDS_POOL and dotted(each.receiver) == dotted(call.receiver)
        ]
    if any(_is_handed_over(use) for use in variable.uses) or (model.get("needs_release") and not releases):
        return None
    return Holding(call, model.role, holder, releases, methods[0], model.get("is_collected", False))


def _returned_calls(repo: Repo, call: ir.Call) -> list[ir.Call]:
    """The call that a factory such as `get_connection` returns straight away."""
    callee = callee_of(repo, call)
    calls = callee.find(ir.Call) if callee and not callee.decorators else ()
    return [each for each in calls if isinstance(user_of(each)[1], ir.Return)]


def _is_local(variable: Variable, call: ir.Call) -> bool:
    site = variable.own[0].site
    is_own_param = isinstance(site, ir.Param) and call.end <= site.start
    return is_own_param or (variable.scope is call.scope and isinstance(site, ir.Assign))


def _result_holder(call: ir.Call) -> Node | None:
    user, follower = user_of(call)[1], next_call(call)
    if follower and follower.name == "then" and follower.args and isinstance(follower.args[0], ir.Function):
        return next((param.target for param in follower.args[0].params), None)
    return user.target if isinstance(user, ir.Assign) else None


def _release_through(repo: Repo, use: ir.Name, methods: list[str]) -> ir.Call | None:
    if (call := next_call(use)) and call.name in methods:
        return call
    call = use.parent if isinstance(use.parent, ir.Call) else None
    if call is None:
        return None
    callee = callee_of(repo, call)
    is_closed_inside = callee is not None and any(each.name in methods for each in callee.find(ir.Call, deep=True))
    return call if is_closed_inside or not _GIVES_BACK.isdisjoint(words(call.name)) else None


def _is_handed_over(use: ir.Name) -> bool:
    """Returned, yielded, stored, entered as a `with` block, wrapped in an object, or released by a bound method."""
    parent = use.parent
    if isinstance(parent, ir.Member):
        is_cursor_returned = isinstance(use.statement, ir.Return) and dotted(use.statement.value).endswith("cursor()")
        return is_cursor_returned or (parent.name in _GIVES_BACK and next_call(use) is None)
    if isinstance(parent, ir.Call):
        keeps = parent.is_new or parent.name[:1].isupper() or parent.name in ("append", "push", "set", "add", "resolve")
        is_wrapped = not parent.is_python and isinstance(parent.parent, ir.Assign | ir.Return) and not parent.receiver
        return keeps or is_wrapped or _is_callback(root_of(parent))
    if isinstance(parent, ir.Op):
        return parent.operator == "yield"
    return isinstance(parent, ir.Return | ir.Assign | ir.Field | ir.List | ir.With)


def _is_callback(name: Node) -> bool:
    """A bare callback, such as `done(null, client)`, whose result nobody waits for."""
    variable = variable_of(name)
    is_dropped = isinstance(name.parent, ir.Call) and isinstance(name.parent.parent, ir.Block) and not name.is_python
    return is_dropped and variable is not None and isinstance(variable.own[0].site, ir.Param)
