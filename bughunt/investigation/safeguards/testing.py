"""Whether a test touched the faulty code, and whether one was skipped or deleted."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname, splitext
from typing import NamedTuple

from bughunt.investigation.history import logged
from bughunt.investigation.records import UNCOMMITTED, Safeguard
from bughunt.investigation.safeguards.scene import Scene, Site
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import is_code, is_test, is_vendored
from bughunt.snapshots.revisions import find_commit

_TEST = re.compile(
    r"""^(?P<marks>(?:[ \t]*@.*\n(?:[ \t]+[^@\s].*\n|[ \t]*\)\n){0,8}?){0,6})[ \t]*(?:async )?def (?P<name>test\w*)"""
    r"""|^[ \t]*(?P<call>x?(?:it|test)(?:\.\w+)*)\(\s*(?P<quote>['"`])(?P<title>.+?)(?P=quote)""",
    re.MULTILINE,
)
_SKIPS = re.compile(
    r"@[\w.]*(skip|xfail|expectedFailure)|^\s*x(it|test)\b|\.(skip|todo|failing|skipTest)\b|\bskip: true"
)
_SKIPS_ALL = re.compile(r"^(pytestmark\b.*(skip|xfail)|(describe\.skip|xdescribe)\b|@.*skip.*\nclass )", re.MULTILINE)
_COMMITS_SEARCHED = 200
_MOST_COMPARED = 5
_MOST_SHOWN = 3


class _Test(NamedTuple):
    path: str
    line: int
    name: str
    is_skipped: bool

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


def testing_safeguards(scene: Scene) -> Iterator[Safeguard]:
    sites = [site for site in scene.sites if is_code(site.path) and not is_test(site.path)]
    if not sites:
        yield Safeguard("Tests", "unknown", "No faulty working code was located, so no test can be looked for.")
        return
    names = list(dict.fromkeys(map(_name_of, sites)))
    tests = _tests_naming(scene.repo, names, list(scene.repo.snapshot.files))
    yield _coverage(scene, ", ".join(f"`{name}`" for name in names), tests)
    if skipped := [test for test in tests if test.is_skipped][:_MOST_SHOWN]:
        titles = ", ".join(test.name for test in skipped)
        prevention = f"Turn {titles} back on, and make CI fail on a skip that gives no reason and end date."
        finding = f"{titles} names this code and was skipped {scene.when}."
        yield Safeguard("Skipped tests", "failed", finding, ", ".join(map(str, skipped)), prevention)
    else:
        yield Safeguard("Skipped tests", "not at fault", f"No test that names this code was skipped {scene.when}.")
    yield _deletion(scene, names, {test.name for test in tests})


def _name_of(site: Site) -> str:
    """What a test would call it. Nobody names a constructor, or code at the top of a file."""
    if site.function and not site.function.startswith("__") and site.function != "constructor":
        return site.function
    stem = splitext(basename(site.path))[0]
    return basename(dirname(site.path)) or stem if stem in ("index", "__init__") else stem


def _tests_naming(repo: Repo, names: list[str], paths: list[str]) -> list[_Test]:
    mention = re.compile(rf"(?<![A-Za-z0-9])({'|'.join(map(re.escape, names))})(?![A-Za-z0-9])")
    files = [
        path for path in sorted(paths) if path in repo and is_test(path) and is_code(path) and not is_vendored(path)
    ]
    repo.snapshot.preload(files)
    tests = []
    for path in files:
        text = repo.text(path)
        starts = list(_TEST.finditer(text)) if mention.search(text) else []
        skips_all = bool(starts and _SKIPS_ALL.search(text))
        for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=False):
            if mention.search(body := text[start.start() : end]):
                line = text.count("\n", 0, start.start()) + 1
                tests.append(_Test(path, line, start["name"] or start["title"], skips_all or bool(_SKIPS.search(body))))
    return tests


def _coverage(scene: Scene, code: str, tests: list[_Test]) -> Safeguard:
    problem = scene.report.problem
    title = (problem.test_title or "").partition("[")[0]
    own = [
        each for each in _tests_naming(scene.repo, [title], [problem.test_file or ""]) if title and each.name == title
    ]
    if own and not own[0].is_skipped:
        if scene.guilty is None or scene.guilty.commit == UNCOMMITTED:
            return Safeguard("Tests", "not at fault", f"{problem.test} caught it.", str(own[0]))
        if scene.repo.snapshot.files[own[0].path] == scene.workspace.tree().files.get(own[0].path):
            finding = f"{problem.test} was there {scene.when} and fails on it, yet the commit is in the history."
            return Safeguard(
                "Tests", "failed", finding, str(own[0]), f"Make {own[0].path} a required check for merging."
            )
    keep = f"Keep {problem.test} in the suite" if problem.test else f"Add a test of {code} with the failing input"
    if running := [test for test in tests if not test.is_skipped]:
        finding = f"{len(running)} test(s) named {code} {scene.when}, and none is known to have had the failing input."
        source = ", ".join(map(str, running[:_MOST_SHOWN]))
        return Safeguard("Tests", "failed", finding, source, f"{keep}, with the cases next to it.")
    finding = f"No running test named {code} {scene.when}. One may still have reached it through other code."
    return Safeguard(
        "Tests", "failed", finding, scene.sites[0].path, f"{keep}, and require a test with each change to {code}."
    )


def _deletion(scene: Scene, names: list[str], remaining: set[str]) -> Safeguard:
    git = scene.workspace.git
    last = find_commit(git, scene.guilty.parent if scene.guilty else "HEAD") if git else None
    if git is None or last is None:
        return Safeguard("Deleted tests", "unknown", "There is no history to search.")
    oldest = find_commit(git, f"{last}~{_COMMITS_SEARCHED}")
    span = (last, *([f"^{oldest}"] if oldest else []), "--", "*test*", "*spec*")
    commits = [
        commit for name in names[:_MOST_SHOWN] for commit, _ in logged(git, f"-{_MOST_COMPARED}", f"-S{name}", *span)
    ]
    changes = [(scene.guilty.name, scene.change)] if scene.guilty and scene.change else []
    changes += [
        (f"commit {commit[:10]}", scene.workspace.between(parent, commit))
        for commit in dict.fromkeys(commits)
        if (parent := find_commit(git, f"{commit}^"))
    ]
    for label, change in changes:
        assert change.base is not None
        paths = [*change.touched, *change.removed]
        before, after = (_tests_naming(Repo(side), names, paths) for side in (change.base, change.head))
        gone = [test for test in before if test.name not in remaining | {each.name for each in after}]
        if gone and len(after) < len(before):  # Otherwise they were renamed.
            titles = ", ".join(test.name for test in gone[:_MOST_SHOWN])
            finding = f"{titles} named this code, and was deleted from {gone[0].path}."
            return Safeguard("Deleted tests", "failed", finding, label, f"Restore {titles}, or test what it did.")
    finding = f"No test that names this code was deleted in the last {_COMMITS_SEARCHED} commits before the fault."
    return Safeguard("Deleted tests", "not at fault", finding)
