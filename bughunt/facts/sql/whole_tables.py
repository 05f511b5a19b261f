"""Whether a write with no filter is meant for every row."""

from __future__ import annotations

from bughunt.concepts.routes.finder import route_around
from bughunt.core.naming import words
from bughunt.resolve.calls import explicit_params
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import string_of, symbol_of

_MEANS_ALL = frozenset(
    {"all", "every", "clear", "reset", "purge", "truncate", "wipe", "flush", "rebuild", "refresh", "populate", "seed"}
    | {"clean", "cleanup", "teardown", "migrate", "backfill", "init", "setup", "regenerate", "drain", "empty"}
)
_ONE_OFF = ("do", "up", "down")
"""A DO block, and the steps of a migration."""


def means_every_row(name: str) -> bool:
    return name.strip().lower() in _ONE_OFF or not _MEANS_ALL.isdisjoint(words(name))


def is_said_to_mean_every_row(repo: Repo, write: ir.Node) -> bool:
    """By the name of its function or route, or by the action that selects its branch, as in `action == "purge"`."""
    route = route_around(repo, write)
    actions = (each for test, holds in conditions_at(write) if holds for each in test.find(ir.Literal))
    names = [symbol_of(write), route.name if route else "", *filter(None, map(string_of, actions))]
    return means_every_row(" ".join(names))


def unused_id_of(function: ir.Function | None) -> ir.Param | None:
    """A parameter that was meant to pick the rows."""
    ids = (
        each for each in (explicit_params(function) if function else ()) if words(each.name)[-1:] in (("id",), ("ids",))
    )
    return next((each for each in ids if (variable := variable_of(each.target)) and not variable.uses), None)
