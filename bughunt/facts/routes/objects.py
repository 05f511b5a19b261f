"""The objects that a route reaches by its client's ids, and whether each is tied to the caller."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, caller_reads, feeding, hands_over_request, is_given_caller
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.inputs import ClientValue, client_values_in
from bughunt.concepts.routes.middleware import keys_read_by, param_hooks
from bughunt.concepts.routes.route import Route
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, quoted, root_of, string_of, user_of

_ID_WORDS = frozenset({"id", "ids", "pk", "uuid", "slug"})
_SHORT_ID = Pattern(r"[a-z]id")
_INCIDENTAL = Pattern(
    r"(.*\.)?(console|log|\w*logger|logging|res|response|reply|socket|ws|io|span|metrics|analytics"
    r"|messages)\.\w+(\(\)\.\w+)*"
    r"|(.*\.)?(debug|print|audit\w*|\w*record_?event|(?<!user\.)track\w*|log_?\w*|flash|abort|redirect|reverse|url_for|next"
    r"|callback|cb|jsonify|render\w*"
    r"|\w*(?-i:Error|Exception|Response|Redirect)(?<!OrError)(\.\w+)?|len|isinstance|isNaN|isArray|is_?valid\w*|test|json"
    r"|assert(Uuid|Present)|_|\w*gettext\w*|make_response|dumps)"
)
_VISIBILITY = Pattern(
    r"\bpublic\s*=\s*(1|true)|is_?\w*public|visible_?(to|for)|accessible|(public|published)\W{1,3}true|for_user"
    r"|\.restrict\("
)
_PUBLISHED = Pattern(r"(public|published)\W{1,4}true")
_CONSTRUCTS = Pattern(r"(.*\.)?(?-i:[A-Z])\w*")
_NOT_OBJECTS = frozenset(
    {"txn", "transaction", "request", "trace", "correlation", "client", "device", "external", "url", "idempotency"}
    | {"api"}
)
_CONTAINERS = frozenset(
    {"params", "body", "query", "input", "args", "form", "json", "data", "payload", "request", "kwargs", "values"}
)
_SEARCHES = ("find", "findIndex", "some", "filter")
_ON_REQUEST = Pattern(r"(self\.)?req(uest)?\.(?!method)\w+(\.id)?")
_STORES = Pattern(r"(update|create|save|insert|upsert)\w*")
_CREATING = frozenset({"create", "insert", "upsert"})
_TYPE_TEST = Pattern(
    r"is_?(undefined|null|nil|empty|string|uuid|number|integer|nan|array|valid\w*)|set_?(tag|attribute)"
)


class Reach:
    """One id of a request, and what a route does with it."""

    def __init__(self, value: ClientValue, subject: str) -> None:
        self.value = value
        self.subject = subject
        """What it is the id of, alike across routes: "order" for `orderId`, `order_id` and `/orders/:id`."""
        self.uses: list[ir.Call] = []
        """The calls that are given it, in source order."""

    @property
    def key(self) -> str:
        return self.value.key

    @property
    def long_key(self) -> str:
        """With what holds it, to tell it from a namesake: "body.id"."""
        return ".".join(self.value.keys[-2:])


class Ties(NamedTuple):
    scopes: list[Guard]
    """Calls that take both the id and the caller."""
    checks: list[Guard]
    """Checks of the id, or of what was fetched by it."""
    is_handed_on: bool
    """Whether code out of sight gets both the object and the caller, and so may check."""


@memoised
def reaches_of(repo: Repo, route: Route) -> list[Reach]:
    found: dict[tuple[str, ...], Reach] = {}
    for call in working_calls(repo, route.handler):
        for value in values_given(repo, call):
            *stem, last = words(value.key) or ("",)
            kinds = stem if stem[:1] == ["x"] else ["".join(stem)]  # A header's name has words of its own.
            is_id = last in _ID_WORDS or (_SHORT_ID.fullmatch(value.key) and value.key in words(route.path or ""))
            if is_id and _NOT_OBJECTS.isdisjoint(kinds):
                if value.keys not in found:
                    found[value.keys] = Reach(value, "".join(stem) or _subject(repo, route, value, call))
                if call not in found[value.keys].uses:
                    found[value.keys].uses.append(call)
    return list(found.values())


@memoised
def values_given(repo: Repo, call: ir.Call) -> list[ClientValue]:
    """The client's values among the arguments of a call, of its chain, and of the calls nested in them."""
    parts: list[Node] = [each for inner in call.find(ir.Call) for each in (*inner.args, *inner.keywords)]
    parts += [each for op in call.find(ir.Op) if op.operator == "==" for each in op.operands]
    return [value for part in parts if not isinstance(part, ir.Function) for value in client_values_in(repo, part)]


def _subject(repo: Repo, route: Route, value: ClientValue, call: ir.Call) -> str:
    """What a bare `id` is the id of: by the path, the table, the model, or what holds it."""
    segments = [each for each in (route.path or "").split("/") if each]
    names = [segments[at - 1] for at, each in enumerate(segments) if at and each[0] in ":<{[" and value.key in each]
    names += [query.table for each in call.find(ir.Call) if (query := query_of(repo, each)) and query.table]
    names += [name.id for name in call.find(ir.Name) if name.id[0].isupper() and not name.id.isupper()]
    names += [key for key in value.keys[-2:-1] if key.lower() not in _CONTAINERS]
    names += [first] if (first := string_of(call.argument(0))) and first.isidentifier() else []
    if names:
        return "".join(words(names[0])).removesuffix("s")
    return f"{route.node.module.path}:{route.name if route.is_socket else ''}"


@memoised
def stems_from(repo: Repo, node: Node, reach: Reach) -> bool:
    """Whether an expression holds the id, or something that was fetched by it."""
    for source in feeding(node):
        if any(
            source.contains(use) or (use.contains(source) and source is node and isinstance(node, ir.Call))
            for use in reach.uses
        ):
            return True
    holders = (user_of(use)[1] for use in reach.uses)
    fields = {
        dotted(each.target) for each in holders if isinstance(each, ir.Assign) and isinstance(each.target, ir.Member)
    }
    if fields and not fields.isdisjoint(map(dotted, node.find(ir.Member))):
        return True
    parts = [node, *(each for op in node.find(ir.Op) for each in op.operands)]
    values = [value for part in parts for value in client_values_in(repo, part)]
    values += [value for call in node.find(ir.Call) for value in values_given(repo, call)]
    return any(reach.value.keys[: len(value.keys)] == value.keys for value in values)


def related_ids(repo: Repo, route: Route, reach: Reach) -> list[Reach]:
    """The ids that meet this one in a call or a test, and those that meet them in turn."""
    joints = [*working_calls(repo, route.handler), *(each.test for each in route.handler.find(ir.If, deep=True))]
    found = [reach]
    for known in found:
        shared = [each for each in joints if stems_from(repo, each, known)]
        rest = [other for other in reaches_of(repo, route) if other not in found]
        found += [other for other in rest if any(stems_from(repo, each, other) for each in shared)]
    return found


@memoised
def ties_of(repo: Repo, route: Route, reach: Reach, depth: int = 0) -> Ties:
    """`depth` is how far to read helpers for checks."""
    scoped = [use for use in reach.uses if caller_in(repo, use) or _VISIBILITY.search(use.text)]
    scopes = [Guard(_scope_name(repo, use), use, Level.PERMISSION) for use in scoped]
    vetted = [other for other in reaches_of(repo, route) if other is not reach and is_vetted(repo, route, other)]
    under = [Guard(other.key, use, Level.PERMISSION) for other in vetted for use in reach.uses if use in other.uses]
    scopes += [each for each in under if isinstance(each.node, ir.Call) and not _STORES.fullmatch(each.node.name)]
    is_handed_on = (
        bool(under)
        or any(_starts_from_request(use) for use in reach.uses)
        or _is_matched_with_another(repo, route, reach)
        or any(
            is_given_caller(repo, call) and stems_from(repo, call, reach) and not only_keeps(call)
            for call in working_calls(repo, route.handler)
        )
    )
    return Ties(scopes, _checks_of(repo, route, reach, depth), is_handed_on or _is_under_checked_id(repo, route, reach))


@memoised
def finds_caller_itself(repo: Repo, call: ir.Call, depth: int) -> bool:
    """Whether the callee, or a helper of its, learns who calls without being told, as from Flask's `current_user`."""
    callee = callee_of(repo, call)
    if callee is None or _INCIDENTAL.fullmatch(dotted(call.callee)):
        return False
    variables = (
        None if isinstance(each, ir.Call) else variable_of(root_of(each)) for each in caller_reads(repo, callee)
    )
    if any(each is None or not isinstance(each.own[0].site, ir.Param) for each in variables):
        return True
    return depth > 1 and any(finds_caller_itself(repo, each, depth - 1) for each in working_calls(repo, callee))


def reads_only_published(repo: Repo, handler: ir.Function) -> bool:
    """Whether each of its queries keeps to rows that are flagged as open to all."""
    sent = [call for call in working_calls(repo, handler) if any(query_of(repo, each) for each in call.find(ir.Call))]
    return bool(sent) and all(_PUBLISHED.search(call.text) for call in sent)


def _starts_from_request(lookup: ir.Call) -> bool:
    """`get_object_or_404(visible_to(request), pk=pk)`: the rows to search were chosen for this request."""
    return len(lookup.args) + len(lookup.keywords) > 1 and any(
        isinstance(rows, ir.Call) and hands_over_request(rows) for rows in lookup.args[:1]
    )


def _is_matched_with_another(repo: Repo, route: Route, reach: Reach) -> bool:
    """`folder.teamId !== teamId`: the object is as safe as the other id, which answers for itself."""
    others = {other.value.keys for other in reaches_of(repo, route) if other is not reach}
    tests = (op for each in route.handler.find(ir.If, deep=True) for op in each.test.find(ir.Op)) if others else ()
    return any(
        isinstance(field, ir.Member)
        and any(value.keys in others for value in client_values_in(repo, other))
        and stems_from(repo, field, reach)
        for op in tests
        if op.operator in ("==", "!=")
        for field, other in permutations(op.operands, 2)
    )


def delegates_of(repo: Repo, route: Route) -> list[ir.Function | None]:
    """The functions to which a handler passes both its request and its response. None is one out of sight."""
    names = [param.name for param in route.handler.params[:2]]
    calls = route.handler.find(ir.Call) if len(names) == 2 and not route.handler.is_python else ()
    return [callee_of(repo, call) for call in calls if [dotted(each) for each in call.args[:2]] == names]


def is_vetted(repo: Repo, route: Route, reach: Reach) -> bool:
    """Whether a wrapper reads the id from the request for itself, and may refuse it."""
    wrappers = (each for each in route.wrappers if not each.contains(route.handler))
    return is_vetted_as_param(repo, route, reach.key) or any(reach.key in keys_read_by(repo, each) for each in wrappers)


def is_vetted_as_param(repo: Repo, route: Route, key: str) -> bool:
    """By the router's hook for that parameter, unless it is seen never to ask who calls."""
    hook = param_hooks(repo, route).get(key)
    code = definition_of(repo, hook) if hook else None
    if not isinstance(code, ir.Function):
        return code is not None
    return bool(caller_in(repo, code.body)) or any(map(hands_over_request, code.find(ir.Call, deep=True)))


def _scope_name(repo: Repo, use: ir.Call) -> str:
    caller, visibility = caller_in(repo, use), _VISIBILITY.search(use.text)
    if isinstance(caller, ir.Call) and not use.contains(caller):
        return dotted(use.callee)  # Reading the session is no check; the lookup that takes it is.
    return quoted(caller).strip("`") if caller else visibility[0] if visibility else ""


@memoised
def _comparisons(repo: Repo, handler: ir.Function) -> list[Guard]:
    """Comparisons with the caller, whatever follows from them: `order.user_id != me.id`, `allowed.has(id)`."""
    ops = [op for op in handler.find(ir.Op, deep=True) if op.operator in ("==", "!=", "in", "not in")]
    ops = [
        op for op in ops if not op.enclosing(ir.Call) and not any(isinstance(each, ir.Literal) for each in op.operands)
    ]
    calls = [
        call
        for each in handler.find(ir.If, deep=True)
        for call in each.test.find(ir.Call)
        if call.args or call.keywords
    ]
    return [
        *(Guard(quoted(op).strip("`"), op, Level.PERMISSION, True) for op in ops if _is_with_caller(repo, op)),
        *(Guard(call.name, call, Level.PERMISSION, True) for call in calls if is_given_caller(repo, call)),
    ]


def _is_with_caller(repo: Repo, comparison: ir.Op) -> bool:
    """What middleware hung on the request, such as `request.space`, stands for the caller too."""
    attached = (each for each in comparison.operands if _ON_REQUEST.fullmatch(dotted(each)))
    return bool(caller_in(repo, _searched(comparison))) or any(not client_values_in(repo, each) for each in attached)


def _searched(comparison: ir.Op) -> Node:
    """The whole search, for the test in `user.orders.find((order) => order.id === id)`."""
    holder = comparison.scope.parent
    return holder if isinstance(holder, ir.Call) and holder.name in _SEARCHES else comparison


@memoised
def working_calls(repo: Repo, handler: ir.Function) -> list[ir.Call]:
    """The outermost calls that do something with their arguments, other than convert, test, log or send them."""
    found: list[ir.Call] = []
    for call in sorted(handler.find(ir.Call, deep=True), key=lambda each: (each.start, -each.end)):
        is_nested = any(outer.scope is call.scope and outer.contains(call) for outer in found[-8:])
        is_incidental = _INCIDENTAL.fullmatch(dotted(call.callee)) or _TYPE_TEST.fullmatch(call.name)
        if not is_nested and not is_incidental and not client_values_in(repo, call):
            found.append(call)
    return found


@memoised
def _checks_of(repo: Repo, route: Route, reach: Reach, depth: int) -> list[Guard]:
    guards = [each for each in guards_in(repo, route.handler, depth) if each.level > Level.LOGIN or not each.is_inline]
    checks = (each for each in (*guards, *_comparisons(repo, route.handler)) if stems_from(repo, each.node, reach))
    return list({guard.node: guard for guard in reversed(list(checks))}.values())[::-1]


def _is_under_checked_id(repo: Repo, route: Route, reach: Reach) -> bool:
    """`Task.get(id=task_id, project_id=project_id)`, where the project is checked."""
    first = reach.uses[0]
    others = (other for other in reaches_of(repo, route) if other is not reach and stems_from(repo, first, other))
    return not _STORES.fullmatch(first.name) and any(_checks_of(repo, route, other, 0) for other in others)


def is_storing(node: Node) -> bool:
    """Whether it is a call that makes a new record of what it is given."""
    return isinstance(node, ir.Call) and not _CREATING.isdisjoint(words(node.name))


def only_stores_id(repo: Repo, route: Route, reach: Reach) -> bool:
    """`updateSite(siteId, {themeId})`: the id is kept as a value, and chooses no object to read or change."""
    use = reach.uses[0]
    query = query_of(repo, use)
    if reach.key in (route.path or "") or is_storing(use):
        return reach.key not in (route.path or "")
    if not (query.kind == "update" if query else "update" in words(use.name)):
        return False
    if query and query.conditions:
        choosing = [value.keys for each in query.conditions for value in client_values_in(repo, each)]
        return reach.value.keys not in choosing and any(reach.key in each.text for each in query.written.values())
    ids = {each.value.keys for each in reaches_of(repo, route)}
    return next(value.keys for value in values_given(repo, use) if value.keys in ids) != reach.value.keys


def only_keeps(call: ir.Call) -> bool:
    """A call that is given the caller only as part of what it keeps: `session.add(Favorite(user=me))`."""
    is_keeping = call.name in ("add", "save", "commit", "push", "append") or _CONSTRUCTS.fullmatch(dotted(call.callee))
    return bool(is_keeping) and not hands_over_request(call)
