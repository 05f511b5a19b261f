"""What another site can make a logged-in user's browser do to a route."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.clauses import clauses_of
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.inputs import client_input_in, client_values_in
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import Change, attributes_stored_by
from bughunt.facts.routes.effective import (
    own_guards,
    trusts_cookie,
    unread_wrappers,
)
from bughunt.facts.routes.objects import (
    delegates_of,
    reaches_of,
    stems_from,
)
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at

_FOR_USERS = ("login_required", "LoginRequiredMixin", "current_user")
_SEEN = Pattern(r"read|seen|view|open|visit|new|notif")
_MOST_FILES = 8
_ASKS_METHOD = Pattern(r"\.method\b|\.POST\b|is_valid\(|validate(_on_submit)?\(|csrf_?token|\.body\b|\.form\b")


def runs_on_get(route: Route) -> bool:
    """Whether it is for GET alone, or accepts GET and its handler never asks for the method or a form."""
    accepts_get = (route.method == "ANY" and not route.is_home_grown) or "GET" in route.method.split(",")
    return route.method == "GET" or (accepts_get and not _ASKS_METHOD.search(route.handler.text))


def asks_method_elsewhere(repo: Repo, route: Route) -> bool:
    """Whether a decorator, or a function that is handed the request and the response, may turn a GET away."""
    wrappers = (each.callee if isinstance(each, ir.Call) else each for each in route.wrappers)
    if route.handler.is_python:
        return any(_ASKS_METHOD.search(definition_of(repo, each).text) for each in wrappers)
    delegates = delegates_of(repo, route) if route.method != "GET" else []
    return any(each is None or _ASKS_METHOD.search(each.text) for each in delegates)


def is_forgeable(repo: Repo, route: Route) -> bool:
    return trusts_cookie(repo, route) and bool(own_guards(repo, route) or not unread_wrappers(repo, route))


def is_steered_by_client(repo: Repo, route: Route, change: Change) -> bool:
    """Whether it deletes what the client names or owns, sets its state, or stores the client's text."""
    if change.kind == "delete":
        return _is_aimed(repo, route, change.call)
    if change.kind == "save":
        stored = attributes_stored_by(repo, change.call)
        is_flag = (each for each in stored if isinstance(each.parent, ir.Assign) and _is_decision(each.parent))
        return any(stems_from(repo, each.base, reach) for each in is_flag for reach in reaches_of(repo, route))
    return change.kind == "update" and _stores_input(repo, change.call)


def _is_decision(assign: ir.Assign) -> bool:
    """`todo.done = True`, unlike a counter, a time or a mark that something was seen."""
    return assign.operator == "=" and isinstance(assign.value, ir.Literal) and not _SEEN.search(assign.target.text)


def is_upkeep(repo: Repo, call: ir.Call) -> bool:
    """Whether it runs on a condition that the client has no say in, such as an expiry."""
    return any(holds and not client_values_in(repo, test) for test, holds in conditions_at(call))


def _is_aimed(repo: Repo, route: Route, call: ir.Call) -> bool:
    is_callers = query_of(repo, call) is not None and caller_in(repo, call) is not None
    return is_callers or any(stems_from(repo, call, reach) for reach in reaches_of(repo, route))


def _stores_input(repo: Repo, call: ir.Call) -> bool:
    query = query_of(repo, call) if caller_in(repo, call) else None
    return query is not None and any(client_input_in(repo, each) for each in clauses_of(repo, query).written.values())


def routes_for_users(repo: Repo) -> Iterator[Route]:
    """The Python routes in the first few files that ask for a logged-in user."""
    paths = dict.fromkeys(path for word in _FOR_USERS for path in repo.mentioning(word, Language.PYTHON))
    modules = filter(None, map(repo.module, list(paths)[:_MOST_FILES]))
    return (route for module in modules for route in routes(repo, module))
