from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    place_of,
    quoted,
    rule,
)
from bughunt.api.contracts import swap_in
from bughunt.api.processes import crossed_arguments, spawn_of
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Call, is_local=True, explains=["shell-injection"])
def swapped_arguments(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Two arguments are each named like the other's parameter.

    Why it breaks: both values often have one type, so nothing complains, and the callee acts on the wrong one.

    Fires on: a call or a queued job that passes `b, a` to the repository's own function of `(a, b)`, and a spawn that
    passes them so to its own script. Two values of one kind, such as `source_id` and `target_id`, may be turned round
    on purpose, and are low in a grown project, as a script's are. Two that only go into an error's text are always low.

    Quiet on: fields of two different objects; a migration's way down; symmetric pairs such as `a` and `b` or `left` and
    `right`, a function that calls itself or its mirror image, and a call beside another that passes them straight;
    a callback that only hands on its own parameters in their order.
    """
    if swap := swap_in(repo, call):
        callee, param, argument, other, is_cosmetic = swap
        yield Finding(
            call,
            bug=f"{quoted(argument)} and {quoted(other)} are in each other's places in the call of `{callee.name}`",
            trigger=f"{place_of(call)} makes this call: `{callee.name}` gets {quoted(argument)} as its `{param.name}`",
            remedy=f"pass {quoted(other)} before {quoted(argument)}",
            subject=callee.name,
            related=[(param, "the parameters")],
            severity=Severity.LOW if is_cosmetic or (swap.may_be_meant and not is_in_full_sight(repo, call)) else None,
        )
    elif (spawn := spawn_of(repo, call)) and (crossed := crossed_arguments(repo, spawn)):
        argument, other, place = crossed
        yield Finding(
            call,
            bug=f"{quoted(argument)} and {quoted(other)} are in each other's places for `{place.module.path}`",
            trigger=f"{place_of(call)} runs the script: it gets {quoted(argument)} as its {quoted(place)}",
            remedy=f"pass {quoted(other)} before {quoted(argument)}",
            subject=place.module.path,
            related=[(place, "the script's arguments")],
            severity=None if is_in_full_sight(repo, call) else Severity.LOW,
        )
