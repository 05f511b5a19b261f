"""What an unhandled failure does to the process."""

from __future__ import annotations

from bughunt.concepts.scripts import is_script
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir


@memoised
def survives_rejections(repo: Repo) -> bool:
    """Whether the project listens for unhandled rejections and carries on, where Node would end the process."""
    for module in filter(None, map(repo.module, repo.mentioning("unhandledRejection", Language.JAVASCRIPT))):
        for call in () if is_script(module) else module.find(ir.Call, deep=True):
            if len(call.args) == 2 and "unhandledRejection" in call.args[0].text and "exit" not in call.args[1].text:
                return True
    return False
