"""The repository as it was when the fault came in."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.investigation.history import change_of
from bughunt.investigation.places import function_at
from bughunt.investigation.records import UNCOMMITTED, DefectReport, GuiltyChange
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import is_test
from bughunt.snapshots.revisions import find_commit
from bughunt.snapshots.workspace import Workspace


class Site(NamedTuple):
    """Lines of the faulty code."""

    path: str
    line: int
    end_line: int
    function: str


class Scene(NamedTuple):
    """With no guilty commit at hand, `repo` is today's tree and `change` is None."""

    workspace: Workspace
    report: DefectReport
    repo: Repo
    sites: list[Site]
    guilty: GuiltyChange | None
    change: Change | None

    @property
    def when(self) -> str:
        return f"at {self.guilty.name}" if self.guilty and self.guilty.commit != UNCOMMITTED else "in the work tree"


def scene_of(workspace: Workspace, today: Repo, report: DefectReport) -> Scene:
    guilty, git = None if report.guilty and report.guilty.is_in_tests else report.guilty, workspace.git
    if guilty and git and all(each == UNCOMMITTED or find_commit(git, each) for each in (guilty.commit, guilty.parent)):
        change = change_of(workspace, guilty.commit, guilty.parent)
        sites = [Site(hunk.path, hunk.line, hunk.end_line, hunk.function) for hunk in guilty.hunks]
        return Scene(workspace, report, Repo(change.head), sites, guilty, change)
    fault = report.likely_cause.fault if report.likely_cause else None
    path, line = (fault.path, fault.line) if fault else (report.problem.path, report.problem.line)
    if path is None or path not in today or is_test(path) or guilty:
        return Scene(workspace, report, today, [], None, None)
    function = function_at(today, path, line)
    return Scene(workspace, report, today, [Site(path, line, line, function.name if function else "")], None, None)
