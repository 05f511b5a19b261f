from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    place_of,
    rule,
)
from bughunt.api.processes import (
    Spawn,
    is_tooling,
    spawns,
    status_ignored_at,
)


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=spawns, is_unproven=True)
def child_failure_ignored(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """A child's exit status is never looked at, so its failure comes back as success.

    Why it breaks: a child that crashes or is killed leaves empty or partial output, which the host passes on as the
    result.

    Fires on: output that is used with no `check=True` and no read of the status; a `close` or `exit` event that
    is taken for success whatever the code; an `exec` callback that at most logs its error; a dropped status, where the
    command is served, its file is used, or success is returned. The `error` of `spawnSync` is no status: it only says
    that the child could not be run.

    Quiet on: an explicit `check=False`, a result that goes to other code, a host that reads standard error instead, or
    rejects bad output, a probe such as `--version`, a search such as `grep`, a dropped chore such as `rm`,
    and build scripts.
    """
    if spawn.model.role == "remote" or is_tooling(spawn.call.module) or not spawn.options.lacks("check"):
        return
    if place := status_ignored_at(repo, spawn):
        yield Finding(
            place,
            bug=f"the exit status of {spawn.label} is never checked",
            trigger=f"{spawn.label} crashes or is killed: {place_of(spawn.call)} carries on as if it had succeeded",
            remedy="pass `check=True`, or test `returncode` before using the output"
            if spawn.call.is_python
            else "fail unless the exit code is 0",
            subject=spawn.label,
        )
