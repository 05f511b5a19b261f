"""Jobs put on a queue, and the functions that run them. The topic of the models is `queues`.

Roles: `call_task` (`task.delay(…)`; `packed` when the arguments come as a list and a dict, `is_partial` when more may
be added), `pass_task` (the task is the first argument, and `own_options` are the queue's), `add_job`, `process` (the
queue's method that takes a handler) and `worker` (takes the queue's name and a handler). `carries` is as for the topic
`json`. A library lists its `task_decorators`, the `time_limits` settings that end a slow job, and `pickles` when its
jobs are not JSON, or `pickles_before` the version that made them so. `other_task_runners` have decorators of the same
names, and queue nothing.
"""

from __future__ import annotations

from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.models.library import CallModel
from bughunt.resolve.calls import explicit_params, model_of, names_listed
from bughunt.resolve.constants import constant_of, items_of, options_of
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_TOPIC = "queues"
_EVERYDAY_METHODS = ("add", "send", "process")
_QUEUE_NAME = Pattern(r"queue|task|job|actor")


class Enqueue(NamedTuple):
    """`target` is the task or the queue as written. Unless `is_complete`, more arguments may be passed."""

    call: ir.Call
    model: CallModel
    target: Node
    args: list[Node]
    keywords: dict[str, Node]
    is_complete: bool = True


class Consumer(NamedTuple):
    """A JavaScript handler of the jobs of one queue, which is known by its name or else by its declaration."""

    call: ir.Call
    queue: Node | str
    handler: ir.Function


@memoised
def enqueues(repo: Repo, module: ir.Module) -> list[Enqueue]:
    return [job for call in module.find(ir.Call, deep=True) if (job := enqueue_of(repo, call))]


def _queue_model(repo: Repo, call: ir.Call) -> CallModel | None:
    """An everyday method name is looked into only on something named like a queue, or beside a queue's library."""
    if (
        call.name in _EVERYDAY_METHODS
        and not _QUEUE_NAME.search(dotted(call.receiver))
        and not call.module.holds(b"bull")
    ):
        return None
    return model_of(repo, call, _TOPIC)


def enqueue_of(repo: Repo, call: ir.Call) -> Enqueue | None:
    model = _queue_model(repo, call)
    if model is None or call.receiver is None or model.role in ("process", "worker"):
        return None
    if model.role == "add_job":
        is_named = len(call.args) > 1 and not isinstance(definition_of(repo, call.args[0]), ir.Record)
        return Enqueue(call, model, call.receiver, call.args[is_named:][:1], {})
    if model.get("packed"):
        listed, named = call.argument(0, "args"), options_of(repo, call.argument(1, "kwargs"))
        args = items_of(repo, listed) if listed else []
        is_complete = args is not None and named.is_complete and all(field.key for field in call.keywords)
        return Enqueue(call, model, call.receiver, args or [], named.values, is_complete)
    target, *args = call.args or [call] if model.role == "pass_task" else [call.receiver, *call.args]
    keywords = {f.key: f.value for f in call.keywords if f.key and f.key not in model.get("own_options", ())}
    is_spread = any(isinstance(each, ir.Spread) for each in args) or not all(field.key for field in call.keywords)
    if model.role == "pass_task" and {"args", "kwargs"} & keywords.keys():
        return Enqueue(call, model, target, args, {}, is_complete=False)
    return Enqueue(call, model, target, args, keywords, not is_spread and not model.get("is_partial"))


def task_decorator(repo: Repo, function: ir.Function) -> Node | None:
    names = names_listed(repo, _TOPIC, "task_decorators")
    by_name = {dotted(each).removesuffix("()").rpartition(".")[2]: each for each in function.decorators}
    found = next((by_name[name] for name in names if name in by_name), None) if by_name else None
    origin = origin_of(repo, found.callee if isinstance(found, ir.Call) else found) if found else ""
    return None if origin.partition(".")[0] in names_listed(repo, _TOPIC, "other_task_runners") else found


def limits_job_time(repo: Repo, task: ir.Function) -> bool:
    """Whether the task's decorator, or a setting anywhere in the project, ends jobs that run too long."""
    if any("time" in each.text for each in task.decorators):
        return True
    settings = names_listed(repo, _TOPIC, "time_limits")
    return task.is_python and any(repo.mentioning(name, task.module.language) for name in settings)


def task_of(repo: Repo, job: Enqueue) -> ir.Function | None:
    task = definition_of(repo, job.target) if job.call.is_python else None
    if not isinstance(task, ir.Function):
        return None
    return task if job.model.role == "pass_task" or task_decorator(repo, task) else None


def is_bound_task(repo: Repo, task: ir.Function) -> bool:
    """Whether it gets itself as its first argument."""
    decorator = task_decorator(repo, task)
    return isinstance(decorator, ir.Call) and constant_of(repo, decorator.argument(None, "bind")) is True


def task_params(repo: Repo, task: ir.Function) -> list[ir.Param]:
    """The parameters that the enqueuer fills."""
    return explicit_params(task)[is_bound_task(repo, task) :]


def task_arguments(repo: Repo, job: Enqueue, task: ir.Function) -> dict[ir.Param, Node]:
    params = task_params(repo, task)
    positional = [param for param in params if param.kind == "positional"]
    plain = [] if any(isinstance(each, ir.Spread) for each in job.args) else job.args
    named = {param: job.keywords[param.name] for param in params if param.name in job.keywords}
    return dict(zip(positional, plain, strict=False)) | named


def is_json_job(repo: Repo, job: Enqueue) -> bool:
    """Whether the job's arguments travel as JSON."""
    if not job.call.is_python:
        return True
    task = task_of(repo, job)
    if task is None and isinstance(job.target, ir.Name) and variable_of(job.target) is None:
        return job.model.role == "call_task" and job.call.name != "send"  # A fragment, whose task is not shown.
    decorator = task_decorator(repo, task) if task else None
    if decorator is None or _pickles(repo, job) or "serializer" in decorator.text + job.call.text:
        return False
    return dotted(decorator).removesuffix("()").rpartition(".")[2] in job.model.library.data["task_decorators"]


def _pickles(repo: Repo, job: Enqueue) -> bool:
    library = job.model.library.data
    version = version_of(repo, library["packages"][0], job.call.module.path)
    return bool(library.get("pickles") or (version and list(version) < library.get("pickles_before", [])))


def queue_identity(repo: Repo, queue: Node) -> Node | str:
    made = definition_of(repo, queue)
    name = constant_of(repo, made.argument(0)) if isinstance(made, ir.Call) else None
    return name if isinstance(name, str) else made


@memoised
def consumers(repo: Repo, module: ir.Module) -> list[Consumer]:
    found = []
    for call in () if module.is_python else module.find(ir.Call, deep=True):
        model = _queue_model(repo, call)
        if model is None or model.role not in ("process", "worker") or not call.args:
            continue
        handler = resolve(repo, call.args[-1] if model.role == "process" else call.args[:2][-1])
        name = queue_identity(repo, call.receiver) if call.receiver else constant_of(repo, call.args[0])
        if isinstance(handler, ir.Function) and isinstance(name, str | Node):
            found.append(Consumer(call, name, handler))
    return found
