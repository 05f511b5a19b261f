"""Which code runs inside a transaction. A project's own wrappers are recognised by what they do."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.transactions.control import ENDINGS, TOPIC, controls_in, role_of, switches_autocommit_on
from bughunt.core.naming import words
from bughunt.resolve.calls import explicit_params, libraries, model_of
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.values import member_of, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of, unawaited, user_of

HANDLE_NAMES = frozenset({"tx", "trx", "txn", "transaction"})
_CONNECTION_NAMES = frozenset({"conn", "con", "connection", "db"})
_HINTS = (
    HANDLE_NAMES | _CONNECTION_NAMES | {"transactional", "atomic", "interaction", "session", "uow", "work", "cursor"}
)
_CALLBACK_NAMES = frozenset({"fn", "f", "func", "function", "callback", "cb", "work", "action", "handler", "operation"})
_RUNS_LATER = frozenset({"setTimeout", "setInterval", "setImmediate", "on", "once", "nextTick"})


class Manner(NamedTuple):
    """`joins` is "" where only the query's own library can say. `retries`: the body may be run again."""

    library: str = ""
    joins: str = ""
    retries: bool = False


class Transaction(NamedTuple):
    """`form` is "block", "decorator", "callback", "middleware", "hook", "statements" (from a BEGIN) or "implicit".

    An implicit one is the driver's own, known by the commit that ends it; that commit is its `opener`.
    """

    opener: Node
    body: Node
    form: str
    manner: Manner
    handle: Node | None = None


@memoised
def transactions(repo: Repo, module: ir.Module) -> list[Transaction]:
    """An imported wrapper is looked into only if its name, or its callback's parameter, hints at a database."""
    found: list[Transaction | None] = []
    for block in module.find(ir.With, deep=True):
        found.append(_of_block(repo, block) if _is_promising(repo, block.value) else None)
    for function in module.find(ir.Function, deep=True):
        openers = [opener for opener, _ in _openers_of(function)]
        takes_handle = bool(openers) and any(param.name in HANDLE_NAMES for param in function.params[:2])
        if takes_handle or any(_is_promising(repo, opener) for opener in openers):
            found.append(_of_function(repo, function))
    for call in module.find(ir.Call, deep=True):
        role = role_of(repo, call)
        found.append(_begun_by(repo, call) if role == "begin" else None)
        if role == "commit" and call.is_python and not _explicit_around(repo, call):
            found.append(_ended_by(call))
    return sorted(filter(None, found), key=lambda transaction: transaction.opener.start)


def transaction_at(repo: Repo, node: Node) -> Transaction | None:
    """The innermost transaction that the code around the node opens. Callers are not looked at."""
    if explicit := _explicit_around(repo, node):
        return explicit
    commits = controls_in(repo, node.scope, "commit") if node.is_python else ()
    later = commits[bisect_left(commits, node.end, key=lambda each: each.start) :]
    return next((_ended_by(each) for each in later if can_follow(node, each)), None)


def _explicit_around(repo: Repo, node: Node) -> Transaction | None:
    inner = node
    if begun := _begun_before(repo, node):
        return begun
    for holder in node.ancestors():
        if isinstance(holder, ir.With) and inner is holder.body and (found := _of_block(repo, holder)):
            return found
        if isinstance(holder, ir.Function) and inner is holder.body:
            if found := _of_function(repo, holder):
                return found
            call = holder.parent
            if isinstance(call, ir.Call) and (call.name in _RUNS_LATER or role_of(repo, call) == "after-commit"):
                return None
            if found := _begun_before(repo, holder):
                return found
        inner = holder
    return None


def _begun_before(repo: Repo, node: Node) -> Transaction | None:
    for begin in reversed(controls_in(repo, node.scope, "begin")):
        if begin.end <= node.start and can_follow(begin, node):
            endings = [each for each in controls_in(repo, node.scope, *ENDINGS) if begin.end <= each.start]
            return None if any(_has_ended(each, node) for each in endings) else _begun_by(repo, begin)
    return None


def _has_ended(ending: ir.Call, node: Node) -> bool:
    guarded = ending.enclosing(ir.Try)
    is_past = guarded is not None and guarded.body.end <= node.start and not _in_catch(node, guarded)
    return always_before(ending, node) or (is_past and can_follow(ending, node))


def _in_catch(node: Node, guarded: ir.Try) -> bool:
    return any(handler.contains(node) for handler in guarded.handlers)


def _begun_by(repo: Repo, begin: ir.Call) -> Transaction:
    user, model = user_of(begin)[1], model_of(repo, begin, TOPIC)
    handle = user.target if isinstance(user, ir.Assign) and not begin.is_python else begin.receiver
    manner = Manner(model.library.name, model.library.data.get("joins", "")) if model else Manner()
    return Transaction(begin, begin.scope.body, "statements", manner, handle)


def _ended_by(commit: ir.Call) -> Transaction:
    return Transaction(commit, commit.scope.body, "implicit", Manner(), commit.receiver)


@memoised
def _of_block(repo: Repo, block: ir.With) -> Transaction | None:
    value = unawaited(block.value)
    if not isinstance(value, ir.Call):
        is_connection = not _CONNECTION_NAMES.isdisjoint(words(dotted(value))[-1:])
        return Transaction(value, block.body, "block", Manner(), value) if is_connection else None
    if value.name == "connect" and dotted(value.receiver) == "psycopg" and switches_autocommit_on(value):
        return None  # Psycopg 2 would begin a transaction all the same.
    manner = None if "replica" in words(value.text) else _manner_of(repo, value)  # Writes go elsewhere.
    receiver = value.receiver if value.name in ("transaction", "begin") else None
    is_on_connection = receiver is not None and not _CONNECTION_NAMES.isdisjoint(words(dotted(receiver))[-1:])
    handle = receiver if is_on_connection else block.target or receiver
    return Transaction(value, block.body, "block", manner, handle) if manner else None


@memoised_cyclic
def _of_function(repo: Repo, function: ir.Function) -> Transaction | None:
    for opener, form in _openers_of(function):
        if library := _hook_library(repo, opener):
            return Transaction(opener, function, "hook", Manner(library))
        if manner := _manner_of(repo, opener):
            params = explicit_params(function) if form == "callback" else ()
            return Transaction(opener, function, form, manner, params[0].target if params else None)
    return None


def _openers_of(function: ir.Function) -> Iterator[tuple[Node, str]]:
    """What could put the function in a transaction: its decorators, the calls it is handed to, their middleware."""
    yield from ((decorator, "decorator") for decorator in function.decorators)
    if function.is_python and function.decorators:
        injected = (call for param in function.params for call in param.find(ir.Call) if call.name == "Depends")
        yield from ((call.args[0], "middleware") for call in injected if call.args)
    holder = function.parent
    mentions: list[Node] = [function]
    if function.function and (variable := variable_of(holder.target) if isinstance(holder, ir.Assign) else None):
        mentions += variable.uses
    elif function.function and isinstance(holder, ir.Block):
        mentions += [name for name in function.scope.find(ir.Name) if name.id == function.name]
    for mention in mentions:
        call = mention.parent
        if isinstance(call, ir.Call) and mention in call.args:
            yield call, "callback"
            earlier = () if call.is_python else call.args[: call.args.index(mention)]
            yield from ((each, "middleware") for each in earlier if _has_hint(each))
        elif isinstance(call, ir.Field) and call.parent and _is_hook_table(call.parent):
            yield call, "hook"


def _is_hook_table(record: Node) -> bool:
    return isinstance(record.parent, ir.Field) and record.parent.key == "hooks"


def _has_hint(node: Node) -> bool:
    named = node.callee if isinstance(node, ir.Call) else node
    return not _HINTS.isdisjoint(words(dotted(named).rpartition(".")[2]))


def _is_promising(repo: Repo, opener: Node) -> bool:
    opener = unawaited(opener)
    if _has_hint(opener) or _hook_library(repo, opener):
        return True
    if not isinstance(opener, ir.Call):
        return False
    local = variable_of(opener.callee)
    return bool(model_of(repo, opener, TOPIC) or (local and isinstance(local.own[0].site, ir.Function)))


def _hook_library(repo: Repo, opener: Node) -> str:
    if isinstance(opener, ir.Call):
        model = model_of(repo, opener, TOPIC)
        if model is None or model.role != "hook":
            return ""
        events = model.get("events")
        return model.library.name if not events or any(string_of(each) in events for each in opener.args) else ""
    return _listing(repo, "hooks", opener.key or "" if isinstance(opener, ir.Field) else dotted(opener))


def _listing(repo: Repo, key: str, name: str) -> str:
    return next((each.name for each in libraries(repo, TOPIC) if name in each.data.get(key, ())), "")


def _manner_of(repo: Repo, opener: Node) -> Manner | None:
    model = model_of(repo, opener, TOPIC) if isinstance(opener, ir.Call) else None
    if model and model.role not in ("scope", "begin"):
        return None
    if model and "joins" in model.library.data:
        return Manner(model.library.name, model.get("joins", model.library.data["joins"]), model.get("retries", False))
    for name in () if isinstance(opener, ir.Call) else (dotted(opener), origin_of(repo, opener)):
        if library := _listing(repo, "decorators", name):
            return Manner(library, "ambient")
    return _wrapper_at(repo, opener.callee if isinstance(opener, ir.Call) else opener) or (Manner() if model else None)


def _wrapper_at(repo: Repo, name: Node) -> Manner | None:
    value = resolve(repo, name)
    if isinstance(value, ir.Class):
        exits = (member_of(repo, value, method) for method in ("__exit__", "__aexit__"))
        commits = any(isinstance(each, ir.Function) and controls_in(repo, each, "commit") for each in exits)
        return Manner() if commits else None
    return _wrapper(repo, value) if isinstance(value, ir.Function) else None


@memoised_cyclic
def _wrapper(repo: Repo, function: ir.Function) -> Manner | None:
    """How the function runs its caller's code in a transaction, if it does: at a yield, or by calling a parameter."""
    yields = [op for op in function.find(ir.Op) if op.operator == "yield"]
    calls = function.find(ir.Call, deep=True)
    for point in [*yields, *(call for call in calls if _is_param(call.callee))]:
        if transaction := transaction_at(repo, point):
            return _as_seen_outside(transaction.manner, point, function)
    for call in calls:
        if any(_is_param(argument) and _is_callback(argument) for argument in call.args):
            runners = (_wrapper_at(repo, each) for each in call.args if isinstance(each, ir.Member))
            if manner := _manner_of(repo, call) or next(filter(None, runners), None):
                return _as_seen_outside(manner, call, function)
    return None


def _as_seen_outside(manner: Manner, point: Node, wrapper: ir.Function) -> Manner:
    around = [node for node in point.ancestors() if wrapper.contains(node)]
    loops = (
        node for node in around if isinstance(node, ir.Loop) and (not node.source or dotted(node.source) == "range()")
    )
    retries = any(guarded.handlers for loop in loops for guarded in loop.find(ir.Try) if guarded.body.contains(point))
    is_stored = any(isinstance(node, ir.Call) and node.name == "run" for node in (point, *around))  # AsyncLocalStorage.
    return Manner(manner.library, "ambient" if is_stored else manner.joins, manner.retries or retries)


def _param_of(node: Node) -> ir.Param | None:
    variable = variable_of(node)
    site = variable.own[0].site if variable else None
    return site if isinstance(site, ir.Param) and site.name not in ("cls", "self") else None


def _is_param(node: Node) -> bool:
    return _param_of(node) is not None


def _is_callback(node: Node) -> bool:
    param = _param_of(node)
    annotation = param.annotation.name if param and param.annotation else ""
    return annotation.endswith(("=>", "Callable")) or dotted(node) in _CALLBACK_NAMES
