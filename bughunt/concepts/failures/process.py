"""What an unhandled failure does to the process.

A model of the topic "errors" lists in `logs_rejections` the packages whose processes carry on after one.
"""

from __future__ import annotations

from bughunt.concepts.scripts import is_script
from bughunt.resolve.calls import libraries
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir


def survives_rejections(repo: Repo, module: ir.Module) -> bool:
    """Whether the project or its framework listens for unhandled rejections, where Node would end the process."""
    hosts = (each for model in libraries(repo, "errors") for each in model.data.get("logs_rejections", ()))
    return any(depends_on(repo, each, module.path) for each in hosts) or logs_own_rejections(repo)


def logs_own_rejections(repo: Repo) -> bool:
    """A project that sets up such a listener itself has chosen to leave work running."""
    return _carries_on_after(repo, "unhandledRejection") or survives_exceptions(repo)


def survives_exceptions(repo: Repo) -> bool:
    return _carries_on_after(repo, "uncaughtException")


@memoised
def _carries_on_after(repo: Repo, event: str) -> bool:
    for module in filter(None, map(repo.module, repo.mentioning(event, Language.JAVASCRIPT))):
        for call in () if is_script(module) else module.find(ir.Call, deep=True):
            if len(call.args) == 2 and event in call.args[0].text and "exit" not in call.args[1].text:
                return True
    return False
