"""Routes that a call registers: `router.get(path, handler)`, a tRPC procedure, `socket.on(event, handler)`."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.concepts.routes.route import Route, unseen_handler
from bughunt.core.pattern import Pattern
from bughunt.models.library import CallModel
from bughunt.resolve.calls import model_of
from bughunt.resolve.constants import constant_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_CALLBACK = Pattern(r"cb|callback|ack\w*|fn|done|respond|reply|next")
_BROWSER_FILE = Pattern(r"\.(vue|svelte|ejs|html|[jt]sx)$|(^|/)(client|frontend|public|static|assets)/")
_HOOK = Pattern(r"onRequest|pre[A-Z]\w+")
_GUARDING = Pattern(r"auth|protect|guard|admin|require|restrict|role|permi|verify|check|ensure")
_TAKES_RESPONSE = Pattern(r"^[^{]*\([^()]*,\s*res(ponse)?\b")
_HANDLER_SHAPES = (ir.Function, ir.Call, ir.Name, ir.Member)
_SCHEMAS = ("input", "schema", "inputSchema")
_NOT_GUARDS = frozenset({*_SCHEMAS, "output", "outputSchema", "meta", "metadata", "route", "errors"})


def registered_route(repo: Repo, call: ir.Call) -> Route | None:
    if not call.args or call.receiver is None or not isinstance(call.args[-1], _HANDLER_SHAPES):
        return None
    is_alone = len(call.args) == 1
    if is_alone and not isinstance(call.receiver, ir.Call) and not isinstance(call.args[0], ir.Function):
        return None
    model = model_of(repo, call, "routes")
    if model is None:
        return None
    if model.role == "register":
        return _http_route(repo, call, model)
    if model.role == "procedure":
        return _procedure(repo, call, model)
    return _listener(repo, call, model) if model.role == "listen" and not is_alone else None


def unwrapped(repo: Repo, node: Node) -> tuple[ir.Function | None, list[Node]]:
    """The function in `wrap(guard(function))` or at the end of `compose([guard, function])`, and what precedes it."""
    wrappers: list[Node] = []
    node = definition_of(repo, node)
    while isinstance(node, ir.Call) and node.name != "bind" and len(wrappers) < 4:
        steps = node.args[0].items if len(node.args) == 1 and isinstance(node.args[0], ir.List) else []
        inner = steps[-1:] or [each for each in node.args if isinstance(each, ir.Function)] or node.args[-1:]
        if not inner or not isinstance(inner[-1], _HANDLER_SHAPES):
            return None, wrappers
        wrappers += steps[:-1] if steps else [node]
        node = definition_of(repo, inner[-1])
    function = resolve(repo, node)
    return function if isinstance(function, ir.Function) else None, wrappers


def _http_route(repo: Repo, call: ir.Call, model: CallModel) -> Route | None:
    router, declared, common = _chained_from(call, model)
    is_named = len(call.args) > 2 and (string_of(call.args[1]) or "").startswith("/")  # Koa's `get(name, path, …)`.
    chain = call.args if declared else call.args[1 + is_named :]
    if not chain:
        return None
    last = _answering_step(repo, chain)
    handler, around = unwrapped(repo, chain[last])
    path = path_text(repo, declared or call.args[is_named])
    if handler is None and not (isinstance(chain[last], ir.Name | ir.Member) and path and path.startswith("/")):
        return None
    if call.name == "all" and handler and any(_passes_on(each) for each in handler.body.statements[-1:]):
        return None  # Middleware for every method.
    method = {"all": "ANY", "del": "DELETE"}.get(call.name, call.name.upper())
    route = Route(call, handler or unseen_handler(call, dotted(chain[last])), model.library.name, method, path)
    route.is_seen, route.router, route.trailing = handler is not None, router, chain[last + 1 :]
    route.wrappers = [*(each for step in (*common, *chain[:last]) for each in _hooks_in(step)), *around]
    return route


def _chained_from(call: ir.Call, model: CallModel) -> tuple[Node | None, Node | None, list[Node]]:
    """The router, the path and the common middleware of `router.route(path).all(middleware).get(…)`."""
    router, common = call.receiver, list[Node]()
    declared: Node | None = None
    while isinstance(router, ir.Call) and router.receiver and router.name in (*model.methods, "route", "use"):
        declared = declared or (router.argument(0) if router.name == "route" and len(router.args) == 1 else None)
        common[:0] = router.args if router.name == "all" and not declared else ()
        router = router.receiver
    return router, declared, common if declared else []


def _answering_step(repo: Repo, chain: Sequence[Node]) -> int:
    """The place of the first that takes no `next`, after which nothing runs."""
    may_end_in_guard = _GUARDING.search(dotted(chain[-1]))
    for at, step in enumerate(chain[:-1]):
        function = definition_of(repo, step) if may_end_in_guard else step
        is_final = isinstance(function, ir.Function) and len(function.params) == 2 and "next" not in function.text
        if is_final and (function is step or _TAKES_RESPONSE.search(function.text)):
            return at
    return len(chain) - 1


def _passes_on(statement: Node) -> bool:
    return any(dotted(call.callee) == "next" and not call.args for call in statement.find(ir.Call))


def _hooks_in(step: Node) -> list[Node]:
    """The middleware in a list, or under the keys of a route's options, such as `preHandler`."""
    if isinstance(step, ir.Record):
        return [hook for each in step.fields if _HOOK.fullmatch(each.key or "") for hook in _hooks_in(each.value)]
    return step.items if isinstance(step, ir.List) else [step]


def path_text(repo: Repo, node: Node | None) -> str | None:
    """A constant path; the first of a list of them; the one that a helper such as `scoped("/x")` is given."""
    if isinstance(node, ir.List | ir.Call):
        inner = node.items if isinstance(node, ir.List) else node.args
        return string_of(inner[0]) if inner else None
    value = constant_of(repo, node)
    return value if isinstance(value, str) else None


def _procedure(repo: Repo, call: ir.Call, model: CallModel) -> Route | None:
    handler, around = unwrapped(repo, call.args[0])
    if handler is None:
        return None
    holder = call.parent
    name = (
        holder.key if isinstance(holder, ir.Field) else dotted(holder.target) if isinstance(holder, ir.Assign) else None
    )
    route = Route(call, handler, model.library.name, model.get("method", call.name.upper()), name)
    route.router = holder.parent if isinstance(holder, ir.Field) else None
    route.client_params, route.is_procedure = handler.params[:1], True
    wrappers, step = [], call.receiver
    while isinstance(step, ir.Call) and step.receiver and (step.name == "use" or step.name in _NOT_GUARDS):
        if step.name in _SCHEMAS:
            route.schema = step.argument(0)
        wrappers += step.args if step.name == "use" else []
        step = step.receiver
    route.wrappers = [*filter(None, [step]), *reversed(wrappers), *around]
    return route


def _listener(repo: Repo, call: ir.Call, model: CallModel) -> Route | None:
    event, socket = string_of(call.args[0]), call.receiver
    assert socket is not None
    is_connection = event in model.get("connects", ())
    if not is_connection and (event in model.get("lifecycle", ()) or not _is_served_socket(repo, socket, model)):
        return None
    handler, wrappers = unwrapped(repo, call.args[-1])
    if handler is None:
        return None
    method = "CONNECT" if is_connection else "EVENT"
    route = Route(call, handler, model.library.name, method, event or path_text(repo, call.args[0]))
    route.router, route.wrappers = socket, wrappers
    route.client_params = () if is_connection else [p for p in handler.params if not _CALLBACK.fullmatch(p.name)]
    return route


def _is_served_socket(repo: Repo, socket: Node, model: CallModel) -> bool:
    """A server is handed each socket as a parameter; a client makes its own."""
    variable = variable_of(socket)
    if variable is None or not isinstance(variable.own[0].site, ir.Param):
        return False
    holder = variable.scope.parent
    if isinstance(holder, ir.Call) and holder.name in model.methods:
        return string_of(holder.argument(0)) in ("connect", *model.get("connects", ()))
    is_browser = _BROWSER_FILE.search(socket.module.path) or socket.module.holds(b"socket.io-client")
    return variable.name == "socket" and not is_browser and not origin_of(repo, socket).startswith(("net.", "tls."))
