"""Whether the same fault stands elsewhere, or was fixed before. Either makes it more than one slip."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.investigation.examiner import Examiner
from bughunt.investigation.history import last_writers, logged
from bughunt.investigation.records import Claim, Fault, GuiltyChange
from bughunt.snapshots.revisions import recorded_parents
from bughunt.snapshots.snapshot import Snapshot
from bughunt.snapshots.workspace import Workspace

_FIX = re.compile(
    r"\b(fix(es|ed)?|bugfix|hotfix|regression)\b(?!.*\b(typos?|lint|docs?|style|format\w*|types?)\b)", re.I
)
_COMMITS_READ = 100
_FIXES_EXAMINED = 8
_MOST_SHOWN = 5


def elsewhere(examiner: Examiner, today: Snapshot, fault: Fault) -> Iterator[Claim]:
    others = [
        each for each in examiner.scan(today, None, [fault.rule]) if (each.path, each.line) != (fault.path, fault.line)
    ]
    for each in others[:_MOST_SHOWN]:
        yield Claim(f"The same fault is here too: {each.message}", f"{each.path}:{each.line}")


def fixed_before(examiner: Examiner, workspace: Workspace, fault: Fault) -> Iterator[Claim]:
    """A commit fixed it if the rule fires on that commit taken backwards."""
    if (git := workspace.git) is None:
        return
    commits = logged(git, f"-{_COMMITS_READ}", "--no-merges", "HEAD", "--", f":(literal){fault.path}")
    for commit, subject in sorted(commits, key=lambda each: not _FIX.search(each[1]))[:_FIXES_EXAMINED]:
        parents = recorded_parents(git, commit)
        if parents and git.ask("cat-file", "-t", parents[0]):
            backwards = workspace.between(commit, parents[0])
            if examiner.diff(backwards, [fault.path], [fault.rule]):
                yield Claim(f"The same fault was fixed in {fault.path} before: {subject}", f"commit {commit[:10]}")


def fixes_undone(workspace: Workspace, guilty: GuiltyChange) -> Iterator[Claim]:
    git = workspace.repository()
    hunks = [hunk for hunk in guilty.hunks[:_MOST_SHOWN] if hunk.removed]
    writers = (last_writers(git, guilty.parent, hunk.path, hunk.old_line, hunk.removed) for hunk in hunks)
    for writer in dict.fromkeys(commit for commits in writers for commit in commits[:_MOST_SHOWN]):
        for commit, subject in logged(git, "-1", writer):
            if _FIX.search(subject):
                yield Claim(f"The guilty hunk rewrites lines of an earlier fix: {subject}", f"commit {commit[:10]}")
