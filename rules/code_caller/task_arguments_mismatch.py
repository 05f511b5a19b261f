from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, counted, place_of, rule
from bughunt.api.processes import Enqueue, enqueues, task_arguments, task_decorator, task_of, task_params


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=enqueues)
def task_arguments_mismatch(job: Enqueue, repo: Repo) -> Iterator[Finding]:
    """A job is queued with arguments that its task does not take.

    Why it breaks: `delay` and `enqueue` accept anything as far as a type checker knows, so the TypeError comes only
    when the job is sent or run.

    Fires on: too many arguments, an unknown keyword, or a required parameter left out. Changing either side is caught.

    Quiet on: spread arguments, and a task with other decorators, which may change its parameters.
    """
    task = task_of(repo, job) if job.is_complete else None
    if task is None or any(each is not task_decorator(repo, task) for each in task.decorators):
        return
    params, bound = task_params(repo, task), task_arguments(repo, job, task)
    kinds = [param.kind for param in params]
    unknown = [key for key in job.keywords if "keywords" not in kinds and key not in (each.name for each in params)]
    missing = [p for p in params if p.kind in ("positional", "keyword") and p.default is None and p not in bound]
    if unknown:
        fault = f"has no parameter `{unknown[0]}`"
    elif missing:
        fault = f"needs `{missing[0].name}`, which is not passed"
    elif "rest" not in kinds and len(job.args) > kinds.count("positional"):
        fault = f"takes {counted(kinds.count('positional'), 'argument')}, but is given {len(job.args)}"
    else:
        return
    yield Finding(
        job.call,
        bug=f"the task `{task.name}` {fault}",
        trigger=f"{place_of(job.call)} queues the job: it fails with a TypeError, and the work is never done",
        remedy=f"match the call to `{task.name}({', '.join(param.name for param in params)})`",
        subject=task.name,
        related=[(params[0] if params else task, "the task's parameters")],
    )
