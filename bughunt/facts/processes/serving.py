"""Whether a request or a worker waits for a piece of code."""

from __future__ import annotations

from bughunt.concepts.processes.tasks import consumers, limits_job_time, task_decorator
from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.scripts import is_tooling
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.facts.callers import callers_of
from bughunt.facts.routes.effective import is_in_admin_area, own_guards, strongest
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_MOST_CALLERS = 10
_SERVING_WORDS = frozenset(
    {
        "handle",
        "handler",
        "worker",
        "job",
        "task",
        "monitor",
        "consumer",
        "grade",
        "grader",
        "executor",
        "caller",
    }
)


def served_by(repo: Repo, node: Node, depth: int = CALL_DEPTH) -> str | None:
    """The route, task or worker that leads to the node, for a message."""
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    for function in functions:
        if route := route_of(repo, function):
            return route.label
        if _is_job(repo, function):
            return f"the job `{function.name}`" if function.name else "the queue's worker"
    named = [function for function in functions if function.name]
    if not named or is_tooling(node.module):
        return None
    owner = named[-1].owner.name if named[-1].owner else ""
    takes_work = any(param.name in ("req", "request", "job", "code", "script") for param in named[-1].params)
    names = f"{owner} {named[-1].name} {node.module.path.rpartition('/')[2]}"
    if takes_work or not _SERVING_WORDS.isdisjoint(words(names)):
        return f"`{named[-1].name}`"
    callers = (callers_of(repo, named[-1]) or [])[:_MOST_CALLERS] if depth else []
    return next(filter(None, (served_by(repo, call, depth - 1) for call in callers)), None)


def is_awaited_by_user(repo: Repo, node: Node, depth: int = 2) -> bool:
    """Whether an ordinary user's request, or a job with no time limit, reaches the node within `depth` calls."""
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    for function in functions:
        if route := route_of(repo, function):
            return not is_in_admin_area(route) and strongest(own_guards(repo, route)) < Level.ADMIN
        if _is_job(repo, function):
            return not limits_job_time(repo, function)
    callers = callers_of(repo, functions[-1]) if functions and depth else None
    return any(is_awaited_by_user(repo, call, depth - 1) for call in (callers or [])[:_MOST_CALLERS])


def _is_job(repo: Repo, function: ir.Function) -> bool:
    is_consumer = any(each.handler is function for each in consumers(repo, function.module))
    return is_consumer or task_decorator(repo, function) is not None
