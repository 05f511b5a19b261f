"""JSON that goes through a named queue, such as a Redis list or RabbitMQ's. The topic of the models is `brokers`.

Roles: `put` and `take`. The keys `queue`, `body`, `handler` and `exchange` are positions of arguments, and `parameters`
are the keywords of those positions. A `take` gives the message to its handler's last parameter, or else returns it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.payloads.codec import json_role
from bughunt.concepts.processes.channels import coded_in, feeders_of
from bughunt.models.library import CallModel
from bughunt.resolve.calls import model_of, models_by_method
from bughunt.resolve.constants import constant_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import resolve
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_TOPIC = "brokers"


class QueueEnd(NamedTuple):
    """`messages` are the values that are encoded for the queue, or the calls that decode what came from it."""

    queue: str
    messages: list[Node]


def methods_in_role(repo: Repo, role: str, language: Language) -> list[str]:
    by_method = models_by_method(repo, _TOPIC, language)
    return [method for method, models in by_method.items() if any(each.role == role for each in models)]


@memoised
def queue_ends(repo: Repo, module: ir.Module, role: str) -> list[QueueEnd]:
    """Those whose queue has a constant name, and is not reached through an exchange."""
    methods, found = methods_in_role(repo, role, module.language), []
    is_suspect = module.holds(*(f".{method}(".encode() for method in methods))
    for call in module.find(ir.Call, deep=True) if is_suspect else ():
        model = model_of(repo, call, _TOPIC) if call.name in methods else None
        queue = constant_of(repo, _argument(call, model, "queue")) if model else None
        if model and isinstance(queue, str):
            found.append(QueueEnd(queue, _put(repo, call, model) if role == "put" else [*_taken(repo, call, model)]))
    return found


def _argument(call: ir.Call, model: CallModel, key: str) -> Node | None:
    position, keywords = model.get(key), model.get("parameters")
    return None if position is None else call.argument(position, keywords[position] if keywords else "")


def _put(repo: Repo, call: ir.Call, model: CallModel) -> list[Node]:
    body, exchange = _argument(call, model, "body"), _argument(call, model, "exchange")
    return coded_in(repo, body) if body and (exchange is None or constant_of(repo, exchange) == "") else []


def _taken(repo: Repo, call: ir.Call, model: CallModel) -> Iterator[Node]:
    given = _argument(call, model, "handler")
    handler = resolve(repo, given) if given else None
    raw = handler.params[-1].target if isinstance(handler, ir.Function) and handler.params else call
    for decode in (each for each in raw.scope.find(ir.Call) if json_role(repo, each) == "decode"):
        feeders = [each for each in feeders_of(repo, decode.args[0]) if each.module is raw.module]
        is_secondhand = any(json_role(repo, inner) == "decode" for each in feeders for inner in each.find(ir.Call))
        if any(each.contains(raw) for each in feeders) and not is_secondhand:
            yield decode
