"""What an unhandled failure does to the process.

A model of the topic "errors" lists in `logs_rejections` the packages whose processes carry on after one, and in
`reports_rejections` the error trackers that are usually set up to take it.
"""

from __future__ import annotations

from bughunt.concepts.scripts import is_script
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import names_listed
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_COLLECTIONS = ("apps", "services")
_NAME_THE_RUNTIME = ("package.json", ".nvmrc", ".node-version", "Dockerfile")
_OLD_NODE = Pattern(r"""(\Av?|"node": *"[\^~= v]*|FROM node:)([4-9]|1[0-4])\b""")
_SHARED = ("packages", "lib", "libs", "libraries", "shared", "common")


def survives_rejections(repo: Repo, module: ir.Module) -> bool:
    """Whether the project or its framework listens for unhandled rejections, where Node would end the process."""
    hosts = names_listed(repo, "errors", "logs_rejections")
    if any(depends_on(repo, each, module.path) for each in hosts):
        return True
    return _carries_on_after(repo, "unhandledRejection", module) or survives_exceptions(repo, module)


def tracks_rejections(repo: Repo, module: ir.Module) -> bool:
    """Whether an error tracker is likely to report an unhandled rejection, and so keep the process alive."""
    return any(depends_on(repo, each, module.path) for each in names_listed(repo, "errors", "reports_rejections"))


@memoised
def only_warns_of_rejections(repo: Repo) -> bool:
    """Whether the project names a Node before 15, whose process outlives an unhandled rejection."""
    return any(_OLD_NODE.search(repo.text(path)) for path in _NAME_THE_RUNTIME)


def survives_exceptions(repo: Repo, module: ir.Module) -> bool:
    return _carries_on_after(repo, "uncaughtException", module)


def _carries_on_after(repo: Repo, event: str, module: ir.Module) -> bool:
    """Only a listener in the same program counts. Shared code may run in any."""
    own = _program_of(module.path)
    return any(not own or program in ("", own) for program in _listening_programs(repo, event))


def _program_of(path: str) -> str:
    """Its top folder, or its folder in a collection of programs; empty for the top itself and for shared code."""
    folders = path.split("/")[:-1]
    if not folders or folders[0] in _SHARED:
        return ""
    return "/".join(folders[: 2 if folders[0] in _COLLECTIONS else 1])


@memoised
def _listening_programs(repo: Repo, event: str) -> set[str]:
    modules = filter(None, map(repo.module, repo.mentioning(event, Language.JAVASCRIPT)))
    return {
        _program_of(module.path)
        for module in modules
        for call in (() if is_script(module) else module.find(ir.Call, deep=True))
        if len(call.args) == 2 and event in call.args[0].text and "exit" not in call.args[1].text
    }
