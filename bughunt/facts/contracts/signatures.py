"""Python's binding of arguments to parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bughunt.core.naming import counted
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


class Slot(NamedTuple):
    """A parameter, or a field that a generated constructor takes. `kind` is as for a Param."""

    name: str
    kind: str
    is_required: bool


class Arguments(NamedTuple):
    """Those that are surely passed. Unless `is_complete`, there may be more, but none of those in `never`."""

    positional: Sequence[Node]
    keywords: Sequence[str]
    is_complete: bool = True
    never: Sequence[str] = ()


class Misfit(NamedTuple):
    """`fault` follows the callee's name in a sentence. `name` is the parameter or keyword at fault, if one is."""

    fault: str
    name: str = ""


def slots_of(params: Sequence[ir.Param]) -> list[Slot]:
    return [Slot(p.name, p.kind, p.default is None and p.kind in ("positional", "keyword")) for p in params]


def arguments_in(args: Sequence[Node], keywords: Sequence[ir.Field]) -> Arguments:
    plain = [each for each in args if not isinstance(each, ir.Spread)]
    named = [each.key for each in keywords if each.key]
    spreads = [each.value for each in keywords if not each.key]
    never = _never_in(spreads[0]) if len(spreads) == 1 and len(plain) == len(args) else []
    return Arguments(plain, named, len(plain) == len(args) and not spreads, never)


def _never_in(spread: Node) -> list[str]:
    """A function's `**kwargs`, if it only hands them on, cannot hold its own named parameters."""
    variable = variable_of(spread.value) if isinstance(spread, ir.Spread) else None
    site = variable.own[0].site if variable and len(variable.bindings) == 1 else None
    if variable is None or not isinstance(site, ir.Param) or site.kind != "keywords" or site.function is None:
        return []
    is_handed_on = all(isinstance(use.parent, ir.Spread) for use in variable.uses)
    return [each.name for each in site.function.params] if is_handed_on else []


def misfit_of(given: Arguments, slots: Sequence[Slot]) -> Misfit | None:
    """Why the call raises a TypeError, if it surely does."""
    kinds = {slot.kind for slot in slots}
    positional = [slot.name for slot in slots if slot.kind == "positional"]
    named = {slot.name for slot in slots if slot.kind in ("positional", "keyword")}
    filled = positional[: len(given.positional)]
    for keyword in () if "keywords" in kinds else given.keywords:
        if keyword not in named:
            return Misfit(f"has no parameter `{keyword}`", keyword)
    if "rest" not in kinds and len(given.positional) > len(positional):
        noun = "positional argument" if "keyword" in kinds else "argument"
        return Misfit(f"takes {counted(len(positional), noun)}, but is given {len(given.positional)}")
    for keyword in given.keywords:
        if keyword in filled:
            return Misfit(f"is given `{keyword}` twice, by position and by name", keyword)
    for slot in slots:
        is_passed = slot.name in filled or slot.name in given.keywords
        if slot.is_required and not is_passed and (given.is_complete or slot.name in given.never):
            return Misfit(f"needs `{slot.name}`, which is not passed", slot.name)
    return None
