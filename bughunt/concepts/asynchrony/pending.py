"""Which values are promises or coroutines.

In the topic "asynchrony" the role "pending" marks a call that returns one. Its keys: `always` (a function among the
arguments is not a completion callback), `arity` (a call with more arguments has a completion callback),
`never_rejects`, `computes` (it fails only on bad arguments) and `is_lazy` (a builder, which runs when it is awaited).
`writes` says that it changes stored data.
`streams` says that, given a new object such as a cursor, it returns that object.
`statement_methods`, called on the result, show the call to be a synchronous namesake.
The role "combines" marks a call such as `Promise.all` that waits for the promises given to it.
The role "subscribes" marks a method that a library's own promises have beside `then`.
The role "refuses_loop" marks a call that `raises` while an event loop runs, unless the project names `lifted_by`;
`instead` and `instead_of_helper` are the remedies. `since` has the `package` and `version` that began to refuse, and a
word that is a `sign` of such a version.
A model's `makes_async` lists the wrappers that turn a plain function into an async one, and its `rows_save_themselves`
the packages whose rows have an async `save`. Its `awaits_next` lists the frameworks whose middleware gets a `next` that
gives a promise.
A library of the topic "queries" says with `gives_promises` that its finders, `save` and `destroy` give promises.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from bughunt.concepts.asynchrony.annotations import (
    is_awaitable_type,
    is_declared_async,
    is_of_several_types,
    stands_for_a_generator,
)
from bughunt.concepts.asynchrony.decorators import outermost_changer
from bughunt.concepts.asynchrony.imported_methods import async_method_named
from bughunt.concepts.queries.finder import query_of
from bughunt.core.naming import words
from bughunt.models.library import CallModel
from bughunt.resolve.calls import model_of, names_listed
from bughunt.resolve.imports import imported_path
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.values import External, Value, origin_of, resolve
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, root_of

TOPIC = "asynchrony"
PROMISE_METHODS = frozenset({"then", "catch", "finally"})
CALLBACK_NAMES = frozenset({"callback", "cb", "done", "next"})
_PENDING_ROLES = ("pending", "combines")
_SYNCHRONOUS_METHODS = frozenset(
    {"push", "append", "extend", "includes", "startsWith", "endsWith", "startswith", "endswith", "forEach", "map"}
    | {"log", "debug", "info", "warn", "warning", "error", "exception", "trace", "on", "once", "emit", "use"}
    | {"trim", "strip", "split", "join", "replace", "toString", "toLowerCase", "lower", "format", "test", "some"}
    | {"filter", "every", "slice", "indexOf", "items", "keys", "values", "preventDefault", "addEventListener"}
    | {"reduce", "flatMap"}
)
_ASYNC_MARKS = ("Awaitable", "Coroutine", "sync_to_async")
_SHORT_FUNCTION = 3


def is_pending(repo: Repo, node: Node) -> bool:
    """Whether the expression is certainly a promise or a coroutine: such a call, or a name that holds only those."""
    if isinstance(node, ir.Name):
        bindings = reaching(node)
        return bool(bindings) and all(isinstance(b.value, ir.Call) and is_pending(repo, b.value) for b in bindings)
    return isinstance(node, ir.Call) and bool(_gives_pending(repo, node))


@memoised_cyclic
def _gives_pending(repo: Repo, call: ir.Call) -> bool | None:
    if call.is_new:
        return call.name == "Promise"
    if call.receiver and call.name in _SYNCHRONOUS_METHODS:
        return False
    if call.receiver and call.name in PROMISE_METHODS:
        is_case = isinstance(call.receiver, ir.Call) and call.receiver.name == "when"  # A builder's CASE WHEN … THEN.
        return not (call.is_python or is_case) and (call.name != "catch" or is_pending(repo, call.receiver))
    if (model := model_of(repo, call, TOPIC)) and model.role in _PENDING_ROLES:
        is_namesake = _gives_nothing(resolve(repo, call.callee)) or (
            call.receiver and is_of_several_types(call.receiver)
        )
        return not (is_namesake or _reports_otherwise(call, model))
    if _is_plainly_synchronous(repo, call):
        return False
    if async_callee(repo, call):
        return True
    callee = resolve(repo, call.callee)
    if callee is not None and not isinstance(callee, External):
        return False
    if callee and callee.name.endswith("()") and makes_async(repo, callee.name[:-2]):
        return True
    return is_declared_async(repo, call.callee) or is_awaited_elsewhere(call) or _is_orm_call(repo, call)


def _gives_nothing(callee: Value | None) -> bool:
    """The project's own plain function with no result, such as a `db.query` that takes a callback."""
    if not isinstance(callee, ir.Function) or callee.is_async or callee.returns or callee.decorators:
        return False
    return bool(callee.body.statements) and not any(each.value for each in callee.find(ir.Return))


def _is_orm_call(repo: Repo, call: ir.Call) -> bool:
    """`User.findOne({ where })` or `user.save()`, even where the model's class is out of sight."""
    query = query_of(repo, call) if not call.is_python and call.name.startswith(("find", "save", "destroy")) else None
    return (query is not None and bool(query.traits.get("gives_promises"))) or bool(fields_saved_by(repo, call))


def fields_saved_by(repo: Repo, call: ir.Call) -> list[str]:
    """For `row.save()` on an object of unknown type: the fields set since it was awaited, in a project with an ORM."""
    row = call.receiver
    if call.name != "save" or call.args or call.is_python or not isinstance(row, ir.Name):
        return []
    if not any(isinstance(each.value, ir.Await) for each in reaching(row)):
        return []
    orms = names_listed(repo, TOPIC, "rows_save_themselves")
    if not any(depends_on(repo, each, call.module.path) for each in orms):
        return []
    targets = (each.target for each in call.scope.find(ir.Assign) if each.end <= call.start)
    return [each.name for each in targets if isinstance(each, ir.Member) and dotted(each.base) == row.id]


def may_be_builder(repo: Repo, call: ir.Call, use: Node) -> bool:
    """Whether the use adds a clause to a query builder, which can be awaited too and so looks like a promise."""
    method, model = next_call(use), model_of(repo, call, TOPIC)
    if method and model and method.name in model.get("statement_methods", ()):
        return True
    if method is None or method.name in _SYNCHRONOUS_METHODS:
        return False
    is_coroutine = async_callee(repo, call) is not None or (call.is_python and model is not None)
    if next_call(method) and method.enclosing(ir.Await) and not is_coroutine:
        return True  # `await db.query("users").withIndex(…).first()`
    return bool(model and model.get("is_lazy")) or not is_known_pending(repo, call)


def _is_plainly_synchronous(repo: Repo, call: ir.Call) -> bool:
    """What can be told without parsing the callee's file, which most calls would otherwise cost."""
    if not call.is_python:
        return words(call.name)[:1] == ("use",)  # A React hook.
    variable = variable_of(root_of(call))
    site = variable.own[0].site if variable else None
    if not isinstance(site, ir.Import):
        return call.receiver is not None and not call.module.holds(b"async ")
    path = imported_path(repo, call.module, site.source) if call.receiver is None else None
    text = repo.text(path) if path else ""
    is_defined = f"def {site.member}(" in text or f"class {site.member}" in text
    return is_defined and not any(mark in text for mark in (f"async def {site.member}(", *_ASYNC_MARKS))


def is_known_pending(repo: Repo, call: ir.Call) -> bool:
    """Whether a model or a declaration says so. Code also awaits synchronous calls, so habit alone is weaker."""
    is_chain = call.name in PROMISE_METHODS
    is_modelled = (model := model_of(repo, call, TOPIC)) is not None and model.role in _PENDING_ROLES
    return is_chain or is_modelled or bool(async_callee(repo, call)) or not is_awaited_elsewhere(call)


@memoised
def async_callee(repo: Repo, call: ir.Call) -> ir.Function | None:
    """The repository's own async function that the call runs."""
    callee = resolve(repo, call.callee)
    if isinstance(callee, ir.Function):
        return callee if is_async(repo, callee) else None
    return async_method_named(repo, call) if callee is None or isinstance(callee, External) else None


def is_async(repo: Repo, function: ir.Function) -> bool:
    """Whether calling the function gives a promise or coroutine, be it declared `async` or not."""
    if function.is_python and (changer := outermost_changer(repo, function)):
        return makes_async(repo, origin_of(repo, changer))
    if function.is_async:
        return not (function.is_generator or stands_for_a_generator(function))
    if function.returns:
        return is_awaitable_type(function.returns)
    source, span = function.module.source, (function.start, function.end)
    if function.is_python and (not function.module.holds(b"async") or source.find(b"gather", *span) >= 0):
        return False  # What `gather` gives is running already.
    if not (function.is_expression or source.find(b"return", *span) >= 0):
        return False
    results = [each.value for each in function.find(ir.Return)]
    if not results or not isinstance(function.body.statements[-1], ir.Return):
        return False
    is_short = len(function.body.statements) <= _SHORT_FUNCTION
    return all(
        isinstance(result, ir.Call) and (is_short or result.name in ("Promise", "then")) and is_pending(repo, result)
        for result in results
    )


def makes_async(repo: Repo, origin: str) -> bool:
    return origin in names_listed(repo, TOPIC, "makes_async")


def _reports_otherwise(call: ir.Call, model: CallModel) -> bool:
    if call.is_python or model.role == "combines":
        return False
    if model.get("streams") and isinstance(first := call.argument(0), ir.Call) and first.is_new:
        return True
    has_too_many = len(call.args) > model.get("arity", len(call.args))
    return has_too_many or (not model.get("always") and _ends_with_callback(call))


def _ends_with_callback(call: ir.Call) -> bool:
    last = call.args[-1] if call.args else None
    if isinstance(last, ir.Name):
        return last.id in CALLBACK_NAMES or any(isinstance(b.value or b.site, ir.Function) for b in reaching(last))
    return isinstance(last, ir.Function | ir.Spread)


def is_awaited_elsewhere(call: ir.Call) -> bool:
    """The file's own habit speaks for a method that is out of sight: it awaits the same one on the same object."""
    if call.receiver is None or _ends_with_callback(call):
        return False
    others = _awaited_calls(call.module).get(dotted(call.callee), ())
    return any(_holder(other) is _holder(call) is not None and len(other.args) <= len(call.args) for other in others)


def _holder(call: ir.Call) -> object:
    root = root_of(call)
    is_self = isinstance(root, ir.Name) and root.id in ("self", "this")
    return call.enclosing(ir.Class, across_functions=True) if is_self else variable_of(root)


@cache
def _awaited_calls(module: ir.Module) -> dict[str, list[ir.Call]]:
    calls = defaultdict(list)
    for wait in module.find(ir.Await, deep=True):
        if isinstance(wait.value, ir.Call) and "()" not in (callee := dotted(wait.value.callee)):
            calls[callee].append(wait.value)
    return calls
