"""Which expressions stand for the caller: the user, session or tenant that the server worked out for a request."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.routes.inputs import client_values_in
from bughunt.core.pattern import Pattern
from bughunt.resolve.dataflow import inputs_of, source_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of, unawaited

_CARRIER = r"(self\.|this\.)?(req|request|ctx|context|info|socket|ws|websocket|client|g|c|self|this|opts|event|locals)"
_IDENTITY = (
    r"_?(current|active|logged|authed)?_?(user|session|auth|tenant|org|team|account|workspace|company|member|principal"
    r"|identity|profile|viewer|actor|requester|claims|jwt|role|permission|is_?admin|uid|app\b)\w*"
)
_CALLER = Pattern(
    rf"{_CARRIER}(\.(context|ctx|state|data|request|req|locals|scope|var))*\.{_IDENTITY}|res(ponse)?\.locals\."
    rf"|current_?(user|org|tenant|account)"
)
_SERVICE = Pattern(r"(self|this)\.(?!current|user\b|user_?id|request|scope|session\.get|tenant\b)|(req|request)\.app\b")
_CALLER_PARAM = Pattern(
    r"_?(current_?|auth\w*|active_?)?(user|requester|principal|viewer|actor|tenant|claims|me|admin|auth)(_?id)?"
    r"|auth_?(subject|context)"
)
_IDENTIFIES = Pattern(
    r"auth|\w*(current|authenticated|logged_?in|session|request|auth)_?(user|account|org|tenant|team)\w*"
    r"|get_?\w*(session|identity|auth)|(check|verify|validate)_?session"
    r"|\w*(user|requester)_?(by|from)_?(req|context|token|session)\w*|validate_?request|(require"
    r"|authenticate)_?(user|auth|authenticated|login|session)?"
)
_REQUEST = Pattern(
    r"(self\.|this\.)?(req|request|ctx|context|info|info\.context|socket|res|res\.locals|ctx\.context|c)"
)
_READS_CREDENTIAL = Pattern(r"(verify|decode|resolve|validate|get)_?\w*(token|jwt|api_?key)\w*")
_INJECTS = Pattern(
    r"current|Authenticated|@(Auth|\w*User\(|User|(Get|Request)\w*(User|Org|Tenant|Team|Account)|Session)|Depends\(\w*(user|auth)"
)
_CONTEXT_GETTERS = ("c.get", "context.get")
_CALLER_KEYS = frozenset({"auth", "user", "session"})


def chain_from(name: Node) -> Node:
    """`req.user.id` for its `req`."""
    while isinstance(name.parent, ir.Member | ir.Index) and name.parent.base is name:
        name = name.parent
    return name


def feeding(node: Node) -> list[Node]:
    """The expression, and those that its local variables are computed from."""
    sources = (source_of(binding) for binding in inputs_of(node) if binding.site.function)
    return [node, *dict.fromkeys(each for each in sources if each and not isinstance(each, ir.Function))]


@memoised
def caller_in(repo: Repo, node: Node) -> Node | None:
    """Where an expression, or one that feeds it, reads who the caller is."""
    return next(filter(None, (_caller_written_in(repo, each) for each in feeding(node))), None)


@memoised
def _caller_written_in(repo: Repo, node: Node) -> Node | None:
    return next(caller_reads(repo, node), None)


def caller_reads(repo: Repo, node: Node) -> Iterator[Node]:
    """Each place within the node that reads who the caller is."""
    for name in node.find(ir.Name, deep=True):
        chain = chain_from(name)
        if _is_caller(repo, name, chain) and not client_values_in(repo, chain):
            yield chain
    yield from (call for call in node.find(ir.Call) if _identifies(repo, call))


def _is_caller(repo: Repo, name: ir.Name, chain: Node) -> bool:
    spelled, variable = dotted(chain), variable_of(name)
    site, _, keys = variable.own[0] if variable else (None, None, ())
    if isinstance(site, ir.Assign) and site.value and keys:
        source = unawaited(site.value)
        if isinstance(source, ir.Call) and hands_over_request(source) and keys[0] in _CALLER_KEYS:
            return True
        spelled = ".".join([dotted(site.value), *map(str, keys)])
    elif isinstance(site, ir.Param) and keys:
        spelled = ".".join(map(str, keys)) + spelled.removeprefix(name.id)
    if _CALLER.match(spelled):
        return not _SERVICE.match(spelled)
    if isinstance(site, ir.Param):
        route = route_of(repo, site.function)
        is_injected = bool(site.decorators or site.default or site.annotation) and bool(_INJECTS.search(site.text))
        return (is_injected or bool(_CALLER_PARAM.fullmatch(name.id))) and not (route and site in route.client_params)
    is_imported = site is None or isinstance(site, ir.Import)
    return name.id == "session" and is_imported and (isinstance(name.parent, ir.Index) or spelled == "session.get")


def hands_over_request(call: ir.Call) -> bool:
    """Whether the callee is given the whole request or its context, and so can tell who calls."""
    values = [*call.args, *(field.value for field in call.keywords)]
    values += [field.value for each in call.args if isinstance(each, ir.Record) for field in each.fields]
    return any(_REQUEST.fullmatch(dotted(each.value if isinstance(each, ir.Spread) else each)) for each in values)


def _identifies(repo: Repo, call: ir.Call) -> bool:
    if _READS_CREDENTIAL.fullmatch(call.name) or dotted(call.callee) in ("jwt.verify", "jwt.decode"):
        return True
    if dotted(call.callee) in _CONTEXT_GETTERS:
        return bool(_CALLER.match(f"ctx.{string_of(call.argument(0))}"))
    return bool(_IDENTIFIES.fullmatch(call.name)) and not any(client_values_in(repo, each) for each in call.args)


def is_given_caller(repo: Repo, call: ir.Call) -> bool:
    return hands_over_request(call) or caller_in(repo, call) is not None


def is_from_context(repo: Repo, node: Node) -> bool:
    """Whether it is something that middleware hung on the request, such as `ctx.db`."""
    is_attached = isinstance(node, ir.Member) and _REQUEST.fullmatch(dotted(node.base))
    return bool(is_attached) and not client_values_in(repo, node)
