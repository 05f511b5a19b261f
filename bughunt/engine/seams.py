"""Which seams a file touches, and why."""

from __future__ import annotations

from collections import defaultdict

from bughunt.core.vocabulary import Seam
from bughunt.engine.catalogue import seam_profiles
from bughunt.models.library import by_package
from bughunt.resolve.calls import imported_packages
from bughunt.resolve.repo import Repo
from bughunt.snapshots.path_limits import PathLimits
from bughunt.syntax.ir import Module


def seams_of(repo: Repo, module: Module) -> dict[Seam, list[str]]:
    reasons = defaultdict(list)
    for profile in seam_profiles():
        for things, finder in profile.contains.items():
            if count := sum(1 for _ in finder(repo, module)):
                reasons[profile.seam].append(f"contains {things} ({count})")
        if profile.path_hint and (hint := profile.path_hint.search(module.path)):
            reasons[profile.seam].append(f"its path has `{hint[0].strip('/')}`")
    for package in sorted(imported_packages(repo, module)):
        for seam in {seam for library in by_package().get((module.language, package), ()) for seam in library.seams}:
            reasons[seam].append(f"imports {package}")
    for seam, paths in repo.settings.seam_paths.items():
        if paths and module.path in PathLimits(paths):
            reasons[seam].append("the settings list its path")
    return {seam: reasons[seam] for seam in Seam if seam in reasons}
