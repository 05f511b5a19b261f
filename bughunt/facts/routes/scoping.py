"""Whether a route leaves an id untied to the caller where the routes around it tie theirs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bughunt.concepts.queries.finder import queries, query_of
from bughunt.concepts.queries.query import Filter, Query
from bughunt.concepts.routes.caller import caller_in, hands_over_request
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.route import Route
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_admin_area,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    unread_wrappers,
)
from bughunt.facts.routes.lacking import is_in_base_class, missing_guard
from bughunt.facts.routes.lookups import BY_ID_ALONE, filters_of
from bughunt.facts.routes.objects import (
    Reach,
    finds_caller_itself,
    is_vetted,
    is_vetted_as_param,
    reaches_of,
    stems_from,
    ties_of,
    values_given,
    working_calls,
)
from bughunt.facts.routes.siblings import Habit, file_mates, files_near, habit_among, neighbours
from bughunt.facts.routes.weaker_writes import guard_of_read_alone
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir

_MANY_UNTIED = 3
_PROBES = ("includes", "count", "exists")
_NAMES_ADMIN = Pattern(r"^[^,]*\([^,]*admin[^,]*$")
_OWNERSHIP = frozenset({"owner", "ownership", "owns", "member"})
OWNER_COLUMNS = frozenset(
    {"user", "owner", "tenant", "org", "organization", "organisation", "team", "account", "workspace", "customer"}
    | {"project", "company"}
)


class Untied(NamedTuple):
    reach: Reach
    habit: Habit
    basis: str
    """Other routes tie this same id ("subject"), check it as well as scope it ("access"), or tie any id ("any")."""


@memoised
def untied_id(repo: Repo, route: Route) -> Untied | None:
    """None too where the route lacks its siblings' guard altogether, which is the greater fault."""
    if not reaches_of(repo, route) or is_exempt(repo, route) or missing_guard(repo, route):
        return None
    if guard_of_read_alone(repo, route) or is_in_base_class(repo, route):
        return None
    candidates = [found for reach in reaches_of(repo, route) if (found := _untied(repo, route, reach))]
    if not candidates or strongest(guards_of(repo, route)) is Level.ADMIN:
        return None
    return min(candidates, key=lambda found: found.basis != "subject")


def _has_other_wrappers(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether it has a permission check, or a wrapper that may be one, of a kind that the keepers do without."""

    def kinds(each: Route) -> set[str]:
        inner = [guard for guard in own_guards(repo, each) if guard.level > Level.LOGIN and is_in_body(each, guard)]
        of_role = (
            guard for guard in inner if not any(stems_from(repo, guard.node, reach) for reach in reaches_of(repo, each))
        )
        return {guard.name for guard in (*outer_permissions(repo, each), *of_role)} | unread_wrappers(repo, each)

    return bool(kinds(route).difference(*(kinds(each) for each, _ in habit.keepers)))


def _peers(repo: Repo, route: Route, others: Iterable[Route]) -> list[Route]:
    distinct = {each.handler: each for each in others if each.handler is not route.handler}.values()
    alike = (each for each in distinct if each.is_socket == route.is_socket or route.method == "CONNECT")
    return [each for each in alike if not is_exempt(repo, each)]


@memoised
def _tie_of(repo: Repo, route: Route, subject: str) -> list[Guard | None]:
    """For each id of the subject that the route takes (any id, for ""), what ties it to the caller."""
    every = (ties_of(repo, route, reach) for reach in reaches_of(repo, route) if subject in ("", reach.subject))
    return [
        next(iter([*ties.checks, *ties.scopes]), None)
        for ties in every
        if ties.checks or ties.scopes or not ties.is_handed_on
    ]


def _habit(
    repo: Repo, route: Route, others: Iterable[Route], subject: str
) -> tuple[list[tuple[Route, Guard]], list[Route]]:
    takers = _peers(repo, route, (each for each in others if _tie_of(repo, each, subject)))
    ties = ((each, next(filter(None, _tie_of(repo, each, subject)), None)) for each in takers)
    return [(each, guard) for each, guard in ties if guard], takers


def _unscoped(repo: Repo, route: Route, reach: Reach) -> Untied | None:
    module, guards = route.node.module, own_guards(repo, route)
    keepers, takers = _habit(repo, route, file_mates(repo, route), reach.subject)
    if len(takers) - len(keepers) >= _MANY_UNTIED and len(keepers) < len(takers) * 0.75:
        return None  # Its own file has no such habit, whatever others do.
    if len(keepers) < max(2, len(takers) * 0.75):
        word = reach.key if len(words(reach.key)) > 1 else reach.subject[1:]
        near = neighbours(repo, module, word) if ":" not in word and (guards or not route.is_read) else []
        far_keepers, far_takers = _habit(repo, route, near, reach.subject)
        keepers, takers = keepers + far_keepers, takers + far_takers
    kept_reads, reads = sum(each.is_read for each, _ in keepers), sum(each.is_read for each in takers)
    if route.is_read and keepers and kept_reads < max(not _is_listed_by_owner(repo, route), reads * 0.75):
        return None  # Anyone may read what only its owner may change.
    if keepers:
        is_habit = len(keepers) >= len(takers) * 0.75 and (len(keepers) > 1 or keepers[0][0].node.module is module)
        return Untied(reach, habit_among(keepers, len(takers)), "subject") if is_habit else None
    if not guards or _consults_caller(repo, route.handler):
        return None
    keepers, takers = _habit(repo, route, neighbours(repo, module, guards[0].name), "")
    is_habit = len(keepers) >= max(10, len(takers) * 0.7)
    return Untied(reach, habit_among(keepers, len(takers)), "any") if is_habit else None


def _is_listed_by_owner(repo: Repo, route: Route) -> bool:
    """Whether `GET /notes` lists the caller's own, for `GET /notes/:id`."""
    parent = (route.path or "").rstrip("/").rpartition("/")[0]
    lists = (each for each in file_mates(repo, route) if each.is_read and each.path in (parent, f"{parent}/"))
    return any(caller_in(repo, call) for each in lists for call in working_calls(repo, each.handler))


def _consults_caller(repo: Repo, handler: ir.Function) -> bool:
    is_handed = any(map(hands_over_request, handler.find(ir.Call, deep=True)))
    return is_handed or bool(caller_in(repo, handler.body) or guards_in(repo, handler, 2))


def _unchecked(repo: Repo, route: Route, reach: Reach) -> Untied | None:
    """The tenant's scope is not enough where every sibling that fetches the object in the same way checks it too."""
    alike = [
        (each, [guard for guard in ties_of(repo, each, other).checks if guard.node is not other.uses[0]])
        for each in file_mates(repo, route)
        for other in reaches_of(repo, each)
        if other.subject == reach.subject and _fetch_of(other) == _fetch_of(reach)
    ]
    keepers = [(each, checks[0]) for each, checks in alike if checks and not checks[0].is_inline]
    return Untied(reach, habit_among(keepers, len(alike)), "access") if len(keepers) >= max(3, len(alike)) else None


def _fetch_of(reach: Reach) -> str:
    return "".join(reach.uses[0].text.split())


@memoised
def is_exempt(repo: Repo, route: Route) -> bool:
    """Admins may reach any object, and so may whoever holds its secret token. An alias is judged at its first path."""
    if route.is_alias:
        return True
    if strongest(own_guards(repo, route)) is Level.ADMIN or is_in_admin_area(route) or is_open_by_design(repo, route):
        return True
    if any(
        _NAMES_ADMIN.search(each.node.text)
        for each in outer_permissions(repo, route)
        if not each.node.contains(route.handler)
    ):
        return True
    given = (value for reach in reaches_of(repo, route) for value in values_given(repo, reach.uses[0]))
    return not own_guards(repo, route) and any("token" in words(value.key) for value in given)


def _untied(repo: Repo, route: Route, reach: Reach) -> Untied | None:
    if all(use.name in _PROBES for use in reach.uses):
        return None
    ties = ties_of(repo, route, reach)
    if ties.checks or (ties.is_handed_on and not ties.scopes) or is_checked_by_wrapper(repo, route, reach):
        return None
    found = _unchecked(repo, route, reach) if ties.scopes else _unscoped(repo, route, reach)
    if found is None or ties_of(repo, route, reach, 2).checks or _has_other_wrappers(repo, route, found.habit):
        return None
    is_scoped_inside = found.basis != "access" and finds_caller_itself(repo, reach.uses[0], 2)
    return None if is_scoped_inside else found


def is_checked_by_wrapper(repo: Repo, route: Route, reach: Reach) -> bool:
    """Middleware can read an id from the request for itself."""
    names = (words(guard.name) for guard in outer_permissions(repo, route))
    is_named = any(_OWNERSHIP.intersection(name) or reach.subject in "".join(name) for name in names)
    return is_named or is_vetted(repo, route, reach) or _is_read_by_permission_class(repo, route, reach)


def _is_read_by_permission_class(repo: Repo, route: Route, reach: Reach) -> bool:
    """Whether a class of the project's own, listed on the route, takes the same parameter from the request."""
    lists = [each for each in route.wrappers if "permission" in each.text.lower() and not each.contains(route.handler)]
    classes = (definition_of(repo, name) for each in lists for name in each.find(ir.Name))
    literals = (text for each in classes if isinstance(each, ir.Class) for text in each.find(ir.Literal, deep=True))
    return any(text.value == reach.key for text in literals)


def outer_permissions(repo: Repo, route: Route) -> list[Guard]:
    return [guard for guard in own_guards(repo, route) if guard.level > Level.LOGIN and not is_in_body(route, guard)]


class ScopedModel(NamedTuple):
    """`filters` are the owner or tenant conditions of the other queries on the table."""

    reach: Reach
    table: str
    filters: list[Filter]


def scoped_model(repo: Repo, route: Route) -> ScopedModel | None:
    """A guarded route's bare lookup in a table that all other queries near it, routes or not, narrow to an owner."""
    if not reaches_of(repo, route) or not own_guards(repo, route) or outer_permissions(repo, route):
        return None
    if is_exempt(repo, route) or missing_guard(repo, route):
        return None
    for reach in reaches_of(repo, route):
        query = next(filter(None, (query_of(repo, each) for each in reach.uses[0].find(ir.Call))), None)
        if query is None or not query.table or query.kind == "insert" or any(ties_of(repo, route, reach)):
            continue
        if is_vetted_as_param(repo, route, reach.key):
            continue
        if query.sql and not BY_ID_ALONE.search(query.sql.filled()):
            continue
        if not query.sql and (_owner_filter(query) or not any(each.column in ("id", "pk") for each in query.filters)):
            continue
        scoped, bare = _queries_near(repo, route.handler.module, query.table)
        if not all(_is_in(route, each.node) for each in bare):
            continue
        rest = [each for each in scoped if not _is_in(route, each.node)]
        is_plain_pair = len(rest) == 1 and rest[0].node.module is route.handler.module and caller_in(repo, rest[0].node)
        if (len(rest) >= 2 or is_plain_pair) and not any(ties_of(repo, route, reach, 2)):
            return ScopedModel(reach, query.table, list(filter(None, map(_owner_filter, rest))))
    return None


@memoised
def _queries_near(repo: Repo, module: ir.Module, table: str) -> tuple[list[Query], list[Query]]:
    """Those on the table with an owner's filter, and those without. A file with several of the latter settles it."""
    found = _queries_on(repo, module, table)
    if len({each.node.scope for each in found if not _owner_filter(each)}) < _MANY_UNTIED:
        found += [each for near in files_near(repo, module, table[1:]) for each in _queries_on(repo, near, table)]
    return [each for each in found if _owner_filter(each)], [each for each in found if not _owner_filter(each)]


def _queries_on(repo: Repo, module: ir.Module, table: str) -> list[Query]:
    return [each for each in queries(repo, module) if each.table == table and each.kind != "insert"]


def _is_in(route: Route, node: ir.Node) -> bool:
    return node.module is route.handler.module and route.handler.contains(node)


def _owner_filter(query: Query) -> Filter | None:
    return next((each for each in filters_of(query) if OWNER_COLUMNS.intersection(words(each.column)[:1])), None)
