"""What a call does, through the helpers that it calls in turn."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from bughunt.concepts.iterations import iteration_of
from bughunt.core.limits import CALL_DEPTH
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir

T = TypeVar("T")
Recogniser = Callable[[Repo, ir.Call], T | None]
_MAX_EFFECTS = 50


class Effect(NamedTuple, Generic[T]):
    """`calls` leads from the call that was asked about down to the one in which `what` was recognised."""

    what: T
    calls: tuple[ir.Call, ...]

    @property
    def call(self) -> ir.Call:
        return self.calls[-1]

    @property
    def is_direct(self) -> bool:
        return len(self.calls) == 1


def effects_of(repo: Repo, call: ir.Call, recognise: Recogniser[T], depth: int = CALL_DEPTH) -> list[Effect[T]]:
    """What `recognise` finds in the call itself or else in its callee, up to `depth` helpers down.

    Results are remembered by `recognise`, so it must be a top-level function and not a fresh lambda.
    """
    if (what := recognise(repo, call)) is not None:
        return [Effect(what, (call,))]
    callee = callee_of(repo, call) if depth else None
    below = _summary(repo, callee, recognise, depth - 1) if callee else []
    return [Effect(effect.what, (call, *effect.calls)) for effect in below]


def effects_in(repo: Repo, function: ir.Scope, recognise: Recogniser[T]) -> list[Effect[T]]:
    """The function's summary for one kind of effect."""
    return _summary(repo, function, recognise, CALL_DEPTH)


@memoised
def _summary(repo: Repo, function: ir.Scope, recognise: Recogniser[T], depth: int) -> list[Effect[T]]:
    effects = [effect for call in calls_run_by(function) for effect in effects_of(repo, call, recognise, depth)]
    return effects[:_MAX_EFFECTS]


def calls_run_by(node: ir.Node) -> Iterator[ir.Call]:
    """The calls in a function or block, with those in callbacks that run before it ends."""
    for call in node.find(ir.Call):
        yield call
        for argument in call.args:
            if isinstance(argument, ir.Function) and (
                isinstance(call.parent, ir.Await | ir.Return) or iteration_of(call)
            ):
                yield from calls_run_by(argument)
