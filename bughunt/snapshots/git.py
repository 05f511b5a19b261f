"""Runs git so that it writes nothing, fetches nothing and starts none of the user's programs."""

from __future__ import annotations

import os
import subprocess
from functools import cached_property

from bughunt.core.errors import CouldNotCheck

_SETTINGS = {
    "core.fsmonitor": "false",
    "core.untrackedCache": "false",
    "core.useReplaceRefs": "true",
    "core.warnAmbiguousRefs": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# A hook sets these relative to the folder where it starts, and git runs elsewhere.
_PATH_VARIABLES = ("GIT_INDEX_FILE", "GIT_DIR", "GIT_WORK_TREE")


class NotARepository(CouldNotCheck):
    pass


class Job:
    """A git command that runs while Python does something else."""

    def __init__(self, process: subprocess.Popen[bytes], command: str) -> None:
        self._process = process
        self._command = command

    @cached_property
    def _streams(self) -> tuple[bytes, bytes]:
        return self._process.communicate()

    @property
    def complaint(self) -> str:
        return " ".join(os.fsdecode(self._streams[1]).split()).removeprefix("fatal: ")

    def succeeded(self) -> bool:
        return self._streams is not None and self._process.returncode == 0

    def output(self) -> str:
        if not self.succeeded():
            raise CouldNotCheck(f"git {self._command} failed: {self.complaint}")
        return os.fsdecode(self._streams[0])

    def records(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.output().split("\0")[:-1]


class Git:
    """The repository around `folder`. `root` is its work tree, or None when it is bare."""

    def __init__(self, folder: str, *, may_fetch: bool = False) -> None:
        self._folder = folder
        self._environment = {**os.environ, **_ENVIRONMENT, **({} if may_fetch else _OFFLINE)}
        for name in _PATH_VARIABLES:
            if os.environ.get(name):
                self._environment[name] = os.path.abspath(os.environ[name])
        questions = ("--is-inside-work-tree", "--is-shallow-repository", "--absolute-git-dir", "--show-cdup")
        probe = self.start("rev-parse", *questions)
        if not probe.succeeded():
            if "not a git repository" in probe.complaint:
                raise NotARepository(
                    f"{folder} is not in a git repository. Name one with -C, or use `bughunt scan` on plain files."
                )
            raise CouldNotCheck(f"git cannot open {folder}: {probe.complaint}")
        in_work_tree, shallow, self.git_dir, *way_up = probe.output().splitlines()
        self.is_shallow = shallow == "true"
        self.root = os.path.realpath(os.path.join(folder, *way_up)) if in_work_tree == "true" else None
        self._folder = self.root or folder

    def open(self, *arguments: str, settings: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        environment = dict(self._environment)
        count = int(environment.get("GIT_CONFIG_COUNT") or 0)
        for key, value in {**_SETTINGS, **(settings or {})}.items():
            environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        environment["GIT_CONFIG_COUNT"] = str(count)
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                ["git", "-C", self._folder, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
            )
        except FileNotFoundError:
            raise CouldNotCheck("git is not installed, or not on PATH.") from None

    def start(self, *arguments: str, settings: dict[str, str] | None = None) -> Job:
        return Job(self.open(*arguments, settings=settings), arguments[0])

    def ask(self, *arguments: str) -> str | None:
        """The trimmed output of a command for which failing means "there is none"."""
        job = self.start(*arguments)
        return job.output().strip() if job.succeeded() else None

    def work_tree(self) -> str:
        if self.root is None:
            raise CouldNotCheck("this repository has no work tree. Name revisions: `diff A..B` or `scan --rev REV`.")
        return self.root

    @cached_property
    def without_filters(self) -> dict[str, str]:
        """Settings that stop git from piping work-tree files through the user's clean filters."""
        keys = self.ask("config", "--name-only", "--get-regexp", r"^filter\.") or ""
        drivers = {key.rpartition(".")[0] for key in keys.splitlines()}
        switches = {"clean": "", "process": "", "required": "false"}
        return {f"{driver}.{switch}": value for driver in drivers for switch, value in switches.items()}
