"""Whether the receiver of a job goes straight to the database for what it is told about."""

from __future__ import annotations

from bughunt.concepts.effects.outside import TOPIC
from bughunt.concepts.processes.tasks import enqueue_of, task_decorator, task_of
from bughunt.core.naming import words
from bughunt.facts.summaries import Effect
from bughunt.resolve.calls import model_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of, resolve
from bughunt.syntax import ir

_KEYS = frozenset({"id", "ids", "pk", "pks", "uid", "uuid"})


def is_read_back(repo: Repo, send: Effect[str]) -> bool:
    """A job that carries a row's key, and that a worker may take at once."""
    carried = (each.text for call in (send.calls[0], send.call) for each in (*call.args, *call.keywords))
    if send.what != "job" or all(_KEYS.isdisjoint(words(text)) for text in carried):
        return False
    return not _is_postponed(repo, send.call) and not _is_on_unknown_queue(repo, send.call)


def _is_postponed(repo: Repo, call: ir.Call) -> bool:
    model = model_of(repo, call, TOPIC)
    options = [
        *call.keywords,
        *(field for each in call.args[1:] if isinstance(each, ir.Record) for field in each.fields),
    ]
    said = {call.name, *(field.key for field in options)}
    return model is not None and not said.isdisjoint(model.library.data.get("postponed_by", ()))


def _is_on_unknown_queue(repo: Repo, call: ir.Call) -> bool:
    """A task that no known library declares may be queued as a row, which commits with the rest."""
    job = enqueue_of(repo, call) if call.is_python else None
    task = definition_of(repo, job.target) if job else None
    if job is None or not isinstance(task, ir.Function):
        return False
    decorator = task_decorator(repo, task)
    declarer = decorator.callee if isinstance(decorator, ir.Call) else decorator
    is_home_made = declarer is not None and isinstance(resolve(repo, declarer), ir.Function | ir.Class)
    return is_home_made or not task_of(repo, job)
