"""The calls that the state models know."""

from __future__ import annotations

from bughunt.core.naming import words
from bughunt.resolve.calls import model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

TOPIC = "state"


def state_role(repo: Repo, call: ir.Call) -> str:
    model = model_of(repo, call, TOPIC)
    return model.role if model else ""


def is_charge(repo: Repo, call: ir.Call) -> bool:
    """Whether the call moves money: a payment library's, or one named so."""
    return words(call.name)[:1] in (("charge",), ("refund",), ("payout",)) or state_role(repo, call) == "charge"


def calls_in_role(repo: Repo, within: ir.Node, *roles: str) -> list[ir.Call]:
    return [call for call, role in _modelled(repo, within.module) if role in roles and within.contains(call)]


def global_seedings(repo: Repo, within: ir.Node) -> list[ir.Call]:
    """Unless it is asked to replace `Math.random`, JavaScript's `seedrandom` only makes a generator."""
    return [call for call in calls_in_role(repo, within, "seed") if call.is_python or _replaces_math_random(call)]


def _replaces_math_random(seeding: ir.Call) -> bool:
    options = seeding.argument(1)
    is_asked = isinstance(options, ir.Record) and (flag := options.get("global")) and flag.text == "true"
    return bool(is_asked) or (dotted(seeding.receiver) == "Math" and not seeding.is_new)


@memoised
def _modelled(repo: Repo, module: ir.Module) -> list[tuple[ir.Call, str]]:
    return [(call, role) for call in module.find(ir.Call, deep=True) if (role := state_role(repo, call))]
