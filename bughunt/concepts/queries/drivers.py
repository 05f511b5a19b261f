"""Which drivers may be behind a raw query, and how they bind its values.

In a driver's model, `ignores_surplus` lists the methods that drop values which are left over. `binds_apart` names
an option whose values are handed on to the driver beneath. `binding` lists its habits:

- "formats": it writes the values into the text itself. "on_server": PostgreSQL binds them, by number.
- "ignores_unasked": it ignores the values of a statement that has no placeholder at all.
- "takes_lone_value": one value need not be in a tuple. "fills_missing": a missing value is NULL.
"""

from __future__ import annotations

from bughunt.concepts.queries.bindings import bound_by
from bughunt.concepts.queries.blocks import TOPIC
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model
from bughunt.models.library import Library
from bughunt.resolve.calls import imported_packages, libraries, uses_library
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.sql.placeholders import placeholders_in


def known_driver(repo: Repo, query: Query) -> Library | None:
    """The one that the client can be traced to."""
    model = sender_model(repo, query)
    return model.library if model and model.on and origin_of(repo, query.node.callee) else None


@memoised
def drivers_of(repo: Repo, query: Query) -> list[Library]:
    """A client that the project wraps may be any driver that the file imports, or else that the project declares."""
    if known := known_driver(repo, query):
        return [known]
    module = query.node.module
    styles = {each.style for each in placeholders_in(query.sql.filled())} if query.sql else set()
    used = [
        each
        for each in libraries(repo, TOPIC)
        if each.language is module.language and ("placeholders" in each.data or "binding" in each.data)
        if styles <= set(each.data.get("placeholders", styles)) and uses_library(repo, module, each)
        if not _is_passed_through(repo, query, each)
    ]
    return [each for each in used if not imported_packages(repo, module).keys().isdisjoint(each.packages)] or used


def _is_passed_through(repo: Repo, query: Query, library: Library) -> bool:
    holder = bound_by(repo, query).node.parent
    return isinstance(holder, ir.Field) and holder.key is not None and holder.key == library.data.get("binds_apart")


def driver_may(repo: Repo, query: Query, habit: str) -> bool:
    return any(habit in each.data.get("binding", ()) for each in drivers_of(repo, query))


def driver_surely(repo: Repo, query: Query, habit: str) -> bool:
    drivers = drivers_of(repo, query)
    return bool(drivers) and all(habit in each.data.get("binding", ()) for each in drivers)


def may_ignore_surplus(repo: Repo, query: Query) -> bool:
    return any(query.node.name in each.data.get("ignores_surplus", ()) for each in drivers_of(repo, query))
