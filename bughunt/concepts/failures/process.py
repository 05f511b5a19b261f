"""What kind of process a file runs in, and so what a failure costs."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_SCRIPT_PATH = Pattern(
    r"(^|/)(_?scripts?[\w-]*|bin|tools|extras?|contrib|dev|docs|example\w*|cli|management|seeds?|\.\w+)/|(^|/)((setup|cli)\.py$|test[-_]|g(runt|ulp)file\.)"
)


def is_script(module: ir.Module) -> bool:
    """Whether somebody runs the file by hand, and sees it hang or crash."""
    is_task_file = module.path.endswith("tasks.py") and b"from invoke import" in module.source
    return is_task_file or bool(_SCRIPT_PATH.search(module.path))


@memoised
def survives_rejections(repo: Repo) -> bool:
    """Whether the project listens for unhandled rejections and carries on, where Node would end the process."""
    for module in filter(None, map(repo.module, repo.mentioning("unhandledRejection", Language.JAVASCRIPT))):
        for call in () if is_script(module) else module.find(ir.Call, deep=True):
            if len(call.args) == 2 and "unhandledRejection" in call.args[0].text and "exit" not in call.args[1].text:
                return True
    return False
