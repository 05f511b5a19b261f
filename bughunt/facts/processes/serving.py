"""Whether a request or a worker waits for a piece of code."""

from __future__ import annotations

from bughunt.concepts.processes.tasks import consumers, task_decorator
from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.scripts import is_script
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import callers_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_BUILD_PATH = Pattern(
    r"(^|/)(ci|install|command-line|docker|benchmarks?|devtools|migrations?)/|(^|/)((nox|fab|gulp)file|build\w*|cli|.*\.config)\.\w+$"
)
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


def is_tooling(module: ir.Module) -> bool:
    """A script that a developer runs by hand or in a build."""
    return is_script(module) or bool(_BUILD_PATH.search(module.path)) or module.source.startswith(b"#!")


def served_by(repo: Repo, node: Node, depth: int = CALL_DEPTH) -> str | None:
    """The route, task or worker that leads to the node, for a message."""
    functions = [each for each in node.ancestors() if isinstance(each, ir.Function)]
    for function in functions:
        if route := route_of(repo, function):
            return route.label
        if task_decorator(repo, function) or any(each.handler is function for each in consumers(repo, node.module)):
            return f"the job `{function.name}`" if function.name else "the queue's worker"
    named = [function for function in functions if function.name]
    if not named or is_tooling(node.module):
        return None
    owner = named[-1].owner.name if named[-1].owner else ""
    takes_work = any(param.name in ("req", "request", "job", "code", "script") for param in named[-1].params)
    names = f"{owner} {named[-1].name} {node.module.path.rpartition('/')[2]}"
    if takes_work or not _SERVING_WORDS.isdisjoint(words(names)):
        return f"`{named[-1].name}`"
    callers = (callers_of(repo, named[-1]) or [])[:10] if depth else []
    return next(filter(None, (served_by(repo, call, depth - 1) for call in callers)), None)
