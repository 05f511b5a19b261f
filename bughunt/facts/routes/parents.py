"""Requests that name a parent and a child, where the caller is admitted to the parent and the child may be anyone's."""

from __future__ import annotations

import re
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.middleware import wrapper_mentions
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.bare_lookups import BareLookup, Keys, bare_lookups, holds, ids_in, is_unquestioned
from bughunt.facts.routes.effective import is_in_body, own_guards, strongest
from bughunt.facts.routes.lookups import id_stem, is_id, referring_columns
from bughunt.facts.routes.objects import values_given, working_calls
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node


class StrayChild(NamedTuple):
    child: BareLookup
    parent: str
    """The parent's id, as the request names it."""
    admission: Node
    """What admits the caller to the parent."""
    column: str
    """The child's column that names its parent."""
    link: Node
    """Where that column is declared, or filtered on."""
    is_aside: bool
    """Whether the row is only read, and the route's work is done by a later call that is given both ids."""


def stray_children(repo: Repo, route: Route) -> list[StrayChild]:
    handler, parents = route.handler, _named_ids(repo, route)
    found = []
    for child in bare_lookups(repo, handler) if len(parents) > 1 else ():
        others = [
            keys for keys in parents if is_id(keys[-1]) and id_stem(keys[-1]) not in ("", id_stem(child.keys[-1]))
        ]
        if not others:
            continue
        admitted = [(keys, check) for keys in others if (check := _admission(repo, route, child, keys))]
        if not admitted or not is_unquestioned(repo, route, child):
            continue
        links = referring_columns(repo, child.lookup)
        for keys, check in [(keys, check) for keys, check in admitted if id_stem(keys[-1]) in links][:1]:
            is_aside = _is_aside(repo, handler, child, keys)
            found.append(StrayChild(child, keys[-1], check, *links[id_stem(keys[-1])], is_aside))
    return found if found and strongest(own_guards(repo, route)) < Level.ADMIN else []


def _is_aside(repo: Repo, handler: ir.Function, child: BareLookup, parent: Keys) -> bool:
    calls = (call for outer in working_calls(repo, handler) for call in outer.find(ir.Call))
    later = (call for call in calls if call.start >= child.lookup.call.end)
    given = ({value.keys for value in values_given(repo, call)} for call in later)
    return not child.lookup.is_write and any({child.keys, parent} <= each for each in given)


def _named_ids(repo: Repo, route: Route) -> list[Keys]:
    """The ids that the handler reads, then those that its path, parameters or base procedure only declare."""
    declared = [*re.findall(r"[:<{\[](\w+)", route.path or ""), *(param.name for param in route.client_params)]
    read = ids_in(repo, route.handler.body)
    names = {keys[-1] for keys in read}
    return [*read, *((name,) for name in dict.fromkeys(declared) if is_id(name) and name not in names)]


def _admission(repo: Repo, route: Route, child: BareLookup, parent: Keys) -> Node | None:
    """A check of the parent, a lookup of it for the caller, or a permission guard that reads its id."""
    handler, fetch = route.handler, child.lookup.call
    checks = [each.node for each in guards_in(repo, handler, 1) if each.level > Level.LOGIN]
    checks += [each.test for each in handler.find(ir.If, deep=True) if caller_in(repo, each.test)]
    checks += [
        call
        for call in handler.find(ir.Call, deep=True)
        if call.end <= fetch.start and (query := query_of(repo, call)) and query.rows != "many" and not query.is_write
        if caller_in(repo, call)
    ]
    for check in checks:
        is_together = check.scope is not fetch.scope or always_before(check, fetch) or always_before(fetch, check)
        if is_together and holds(repo, check, parent):
            return check
    outer = (each for each in own_guards(repo, route) if each.level > Level.LOGIN and not is_in_body(route, each))
    return next((each.node for each in outer if wrapper_mentions(repo, each.node, parent[-1])), None)
