from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.contracts import Arguments, keeps_parameters, misfit_of, slots_of
from bughunt.api.processes import Enqueue, enqueues, task_of, task_params


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=enqueues)
def task_arguments_mismatch(job: Enqueue, repo: Repo) -> Iterator[Finding]:
    """A job is queued with arguments that its task does not take.

    Why it breaks: `delay` and `enqueue` accept anything as far as a type checker knows, so the TypeError comes only
    when the job is sent or run.

    Fires on: too many arguments, an unknown or repeated keyword, or a required parameter left out, also in a Celery
    signature. Changing either side is caught.

    Quiet on: what a spread or the previous task of a chain may supply, and a task whose decorators or base class may
    change its parameters.
    """
    task = task_of(repo, job)
    if task is None:
        return
    params = task_params(repo, task)
    plain = [each for each in job.args if not isinstance(each, ir.Spread)]
    misfit = misfit_of(Arguments(plain, list(job.keywords), job.is_complete), slots_of(params))
    if misfit is None or not keeps_parameters(repo, task):
        return
    yield Finding(
        job.call,
        bug=f"the task `{task.name}` {misfit.fault}",
        trigger=f"{place_of(job.call)} queues the job: it fails with a TypeError, and the work is never done",
        remedy=f"match the call to `{task.name}({', '.join(param.name for param in params)})`",
        subject=task.name,
        related=[(params[0] if params else task, "the task's parameters")],
    )
