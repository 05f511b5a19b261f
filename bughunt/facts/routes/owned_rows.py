"""Rows with an owner or tenant, which one route takes by a bare id where the others keep to the caller's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.queries.query import Query
from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.bare_lookups import BareLookup, bare_lookups, is_unquestioned, questions_about
from bughunt.facts.routes.effective import own_guards, unread_wrappers
from bughunt.facts.routes.lookups import filters_of, id_stem, referring_columns
from bughunt.facts.routes.objects import reaches_of, working_calls
from bughunt.facts.routes.proof import works_for_caller
from bughunt.facts.routes.scoping import OWNER_COLUMNS, is_exempt
from bughunt.facts.routes.siblings import Habit, file_mates, habit_among, neighbours
from bughunt.facts.summaries import effects_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_PRIVATE_KEYS = ("id", "pk", "uuid", "_id")
"""A slug, or an id that other systems know, is often meant to be looked up by anyone."""
_SEVERAL = 3
_MOST = 0.8


class OwnedRow(NamedTuple):
    bare: BareLookup
    column: str
    habit: Habit
    """How the other routes that use the table keep to their caller's rows."""


def unscoped_owned_row(repo: Repo, route: Route) -> OwnedRow | None:
    """For a guarded route that never involves its caller. A keeper has all its guards, so those are not enough.

    A change with no guard in sight counts too, where a keeper shows none: then the login is asked for further up.
    """
    if not reaches_of(repo, route) or not (own_guards(repo, route) or route.method in ("PUT", "PATCH", "DELETE")):
        return None
    if works_for_caller(repo, route) or is_exempt(repo, route):
        return None
    for bare in bare_lookups(repo, route.handler):
        if not bare.lookup.model or bare.lookup.column not in _PRIVATE_KEYS or not is_unquestioned(repo, route, bare):
            continue
        owners = {
            stem: name for stem, (name, _) in referring_columns(repo, bare.lookup).items() if stem in OWNER_COLUMNS
        }
        if not owners:
            continue
        users = _users(repo, file_mates(repo, route), bare.lookup.model, frozenset(owners))
        if len(users) < 2:
            near = neighbours(repo, route.node.module, bare.lookup.model[1:])
            users += _users(repo, near, bare.lookup.model, frozenset(owners))
        column = next(iter(owners.values()))
        keepers = [(each, Guard(column, tie, Level.PERMISSION)) for each, tie in users if tie]
        needed = max(len(users), _SEVERAL) if route.is_read else len(users) * _MOST  # Reads are often shared.
        if len(keepers) >= needed and any(_is_guarded_alike(repo, route, each) for each, _ in keepers):
            return OwnedRow(bare, column, habit_among(keepers, len(users)))
    return None


def _is_guarded_alike(repo: Repo, route: Route, keeper: Route) -> bool:
    is_open_beside_it = own_guards(repo, keeper) and not own_guards(repo, route)
    return not is_open_beside_it and _wrapping(repo, route) <= _wrapping(repo, keeper)


def _wrapping(repo: Repo, route: Route) -> set[str]:
    return {each.name for each in own_guards(repo, route) if each.level > Level.LOGIN} | unread_wrappers(repo, route)


def _users(repo: Repo, others: Iterable[Route], model: str, owners: frozenset[str]) -> list[tuple[Route, Node | None]]:
    """The routes that read or change the model's rows, each with its tie to the caller if it has one."""
    using = (each for each in others if _queries_on(repo, each.handler, model) and not is_exempt(repo, each))
    return [(each, _tie(repo, each.handler, model, owners)) for each in using]


@memoised
def _queries_on(repo: Repo, handler: ir.Function, model: str) -> list[tuple[ir.Call, Query | None]]:
    calls = (call for outer in working_calls(repo, handler) for call in outer.find(ir.Call))
    sent = [(call, each.what) for call in calls for each in effects_of(repo, call, query_of, 2)]
    getters = [(each.lookup.call, None) for each in bare_lookups(repo, handler) if each.lookup.model == model]
    return [*((call, query) for call, query in sent if query.table == model and query.kind != "insert"), *getters]


def _tie(repo: Repo, handler: ir.Function, model: str, owners: frozenset[str]) -> Node | None:
    for call, query in _queries_on(repo, handler, model):
        if (
            query
            and not owners.isdisjoint(map(id_stem, (each.column for each in filters_of(query))))
            and caller_in(repo, call)
        ):
            return call
    fetched = (each for each in bare_lookups(repo, handler) if each.lookup.model == model)
    return next(
        (each for bare in fetched for each in questions_about(repo, handler, bare) if caller_in(repo, each)), None
    )
