"""Whether a write with no filter is meant for every row."""

from __future__ import annotations

from bughunt.core.naming import words
from bughunt.resolve.calls import explicit_params
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir

_MEANS_ALL = frozenset(
    {"all", "every", "clear", "reset", "purge", "truncate", "wipe", "flush", "rebuild", "refresh", "populate", "seed"}
    | {"clean", "cleanup", "teardown", "migrate", "backfill", "init", "setup", "regenerate", "drain", "empty"}
)
_ONE_OFF = ("do", "up", "down")
"""A DO block, and the steps of a migration."""


def means_every_row(name: str) -> bool:
    return name.strip().lower() in _ONE_OFF or not _MEANS_ALL.isdisjoint(words(name))


def unused_id_of(function: ir.Function | None) -> ir.Param | None:
    """A parameter that was meant to pick the rows."""
    ids = (
        each for each in (explicit_params(function) if function else ()) if words(each.name)[-1:] in (("id",), ("ids",))
    )
    return next((each for each in ids if (variable := variable_of(each.target)) and not variable.uses), None)
