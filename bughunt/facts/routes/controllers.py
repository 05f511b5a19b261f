"""The route files that register a controller's handlers."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language, language_of

_CONTROLLER = Pattern(r"controller|handler")
_READS_CALLER = Pattern(r"\b(req|request|ctx\.state)\.(user|currentUser|session|auth)|res\.locals")
_MOST_FILES = 2


def route_files_of(repo: Repo, path: str) -> list[str]:
    """For a controller that reads its caller less often than it did: its routes are judged where they are declared."""
    if repo.before is None or language_of(path) is not Language.JAVASCRIPT or not _CONTROLLER.search(path):
        return []
    now, earlier = (len(_READS_CALLER.regex.findall(side.text(path))) for side in (repo, repo.before))
    if now >= earlier:
        return []
    folder, _, stem = path.rpartition(".")[0].removesuffix("/index").rpartition("/")
    imported = f"{folder.rpartition('/')[2]}/{stem}"
    routing = [each for each in repo.paths(Language.JAVASCRIPT) if "rout" in each.lower()]
    repo.snapshot.preload(routing)
    return [each for each in routing if imported in repo.text(each)][:_MOST_FILES]
