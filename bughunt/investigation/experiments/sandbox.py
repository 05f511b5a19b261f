"""A throwaway copy of the repository, outside it, that can be put into the state of any commit."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.investigation.experiments.dependencies import is_dependency_folder, is_within, lend, without_git_variables
from bughunt.investigation.records import UNCOMMITTED
from bughunt.snapshots.revisions import find_commit
from bughunt.snapshots.tree_state import TreeState
from bughunt.snapshots.workspace import Workspace

_LARGEST_IGNORED_FILE = 50 * 1024 * 1024
_ENDING_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}


class State(NamedTuple):
    """A commit, or the work tree, with some files taken from the work tree and some edited."""

    commit: str = UNCOMMITTED
    pinned: frozenset[str] = frozenset()
    """As they are today."""
    filled: frozenset[str] = frozenset()
    """As they are today, where the commit has none."""
    edits: Mapping[str, bytes | None] = MappingProxyType({})


class Sandbox:
    """It borrows the repository's objects, and never stores one: that would touch the lender's files."""

    def __init__(self, workspace: Workspace, scratch: str) -> None:
        git = workspace.repository()
        self.root = git.work_tree()
        self.scratch = scratch
        self.copy = os.path.join(scratch, "tree", os.path.basename(self.root))
        self.folder = os.path.normpath(os.path.join(self.copy, os.path.relpath(workspace.folder, self.root)))
        self.head = find_commit(git, "HEAD")
        others = [path.rstrip("/") for path in git.start("ls-files", "--others", "--directory", "-z").records()]
        self.lent = [path for path in others if is_dependency_folder(os.path.join(self.root, path))]
        changed = [path.rstrip("/") for path in TreeState(git).dirty_paths]
        self.dirty = [path for path in changed if not any(is_within(path, folder) for folder in self.lent)]
        self.ignored = [path for path in sorted(set(others) - {*changed, *self.lent}) if self._is_worth_copying(path)]
        """Such as `.env`, a generated `_version.py` or a compiled extension."""
        self.untracked = sorted(set(self.dirty) - set(git.start("ls-files", "-z").records()))
        staged = git.start("ls-files", "--stage", "-z").records()
        self._submodules = [record.partition("\t")[2] for record in staged if record.startswith("160000")]
        os.makedirs(self.copy)
        self._git("init", "--quiet", "--template=", f"--object-format={git.ask('rev-parse', '--show-object-format')}")
        common = os.path.join(self.root, git.start("rev-parse", "--git-common-dir").output().rstrip("\n"))
        self._write(".git/objects/info/alternates", os.fsencode(os.path.abspath(f"{common}/objects") + "\n"))
        tags = git.start("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags").output()
        self._write(".git/packed-refs", os.fsencode(tags))
        if git.is_shallow:
            shutil.copy(os.path.join(common, "shallow"), os.path.join(self.copy, ".git"))

    def arrange(self, state: State) -> None:
        """Nothing that an earlier run wrote is left."""
        commit = self.head if state.commit == UNCOMMITTED else state.commit
        for path in self._submodules:
            self._remove(path)
        if commit:
            self._git("checkout", "--quiet", "--force", "--detach", commit)
        self._git("clean", "-ffdxq")
        lacking = [path for path in (*state.filled, *self.ignored) if not os.path.lexists(self._inside(path))]
        uncommitted = self.dirty if state.commit == UNCOMMITTED else ()
        for path in sorted({*uncommitted, *lacking, *state.pinned, *self._submodules}):
            self._bring(path)
        for path, content in sorted(state.edits.items(), key=lambda edit: edit[1] is not None):
            self._write(path, content)
        for path in self.lent:
            if not os.path.lexists(self._inside(path)):
                lend(os.path.join(self.root, path), self._inside(path), self.root, self.copy)
        os.makedirs(self.folder, exist_ok=True)

    def _is_worth_copying(self, path: str) -> bool:
        location = os.path.join(self.root, path)
        if os.path.isdir(location):
            return path.endswith(".egg-info")
        is_small = os.path.isfile(location) and os.path.getsize(location) <= _LARGEST_IGNORED_FILE
        return is_small and not path.endswith(".pyc")

    def _inside(self, path: str) -> str:
        """Where to write `path`. Whatever stands in the place of one of its folders goes, a link above all."""
        folder = self.copy
        for name in path.split("/")[:-1]:
            folder = os.path.join(folder, name)
            if os.path.islink(folder) or os.path.isfile(folder):
                os.unlink(folder)
        return os.path.join(self.copy, path)

    def _remove(self, path: str) -> None:
        target = self._inside(path)
        if os.path.isdir(target) and not os.path.islink(target):
            shutil.rmtree(target)
        elif os.path.lexists(target):
            os.unlink(target)

    def _bring(self, path: str) -> None:
        source, target = os.path.join(self.root, path), self._inside(path)
        self._remove(path)
        if os.path.islink(source) or os.path.isfile(source):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copy2(source, target, follow_symlinks=False)
        elif os.path.isdir(source):
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))

    def _write(self, path: str, content: bytes | None) -> None:
        target = self._inside(path)
        if content is None or os.path.islink(target) or os.path.isdir(target):
            self._remove(path)
        if content is not None:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as file:
                file.write(content)

    def _git(self, *arguments: str) -> None:
        """With none of the user's settings, so no hook or filter runs."""
        environment = without_git_variables() | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        place = [f"--git-dir={self.copy}/.git", f"--work-tree={self.copy}", "-c", f"core.hooksPath={os.devnull}"]
        done = subprocess.run(["git", *place, *arguments], cwd=self.copy, env=environment, capture_output=True)
        if done.returncode:
            raise CouldNotCheck(f"git {arguments[0]} failed in the copy: {' '.join(os.fsdecode(done.stderr).split())}")


@contextmanager
def throwaway_copy(workspace: Workspace) -> Iterator[Sandbox]:
    """Removed on Ctrl-C too, on a second Ctrl-C, and when the process is told to end."""
    if is_within(os.path.realpath(tempfile.gettempdir()), workspace.root):
        raise CouldNotCheck("the folder for temporary files is inside the work tree. Set TMPDIR to one outside it.")
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in _ENDING_SIGNALS}
    scratch = tempfile.TemporaryDirectory(prefix="bughunt-", ignore_cleanup_errors=True)
    try:
        yield Sandbox(workspace, os.path.realpath(scratch.name))
    finally:
        for number in handlers:
            signal.signal(number, signal.SIG_IGN)
        scratch.cleanup()
        for number, handler in handlers.items():
            signal.signal(number, handler)
