"""Runs the user's command, and nothing else, in the copy and under a time limit."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.investigation.experiments.dependencies import environment_for, is_within
from bughunt.investigation.experiments.sandbox import Sandbox, State
from bughunt.investigation.failures import Failure
from bughunt.investigation.logs.lines import plain_lines
from bughunt.investigation.logs.reader import read_log
from bughunt.investigation.secrets import Secrets

HUNG = "No exit within the time limit"
EXITED = "Exit status"
OUTPUT = "command output"
_COULD_NOT_START = (125, 126, 127)  # `git bisect run` has made 125 mean "cannot be tested".
_TAIL_BYTES = 64 * 1024
_MOST_OUTPUT_BYTES = 256 * 1024 * 1024  # A loop that prints would fill the disk before its time was up.
_POLL_SECONDS = 0.1

Variables = Mapping[str, str | None]
"""Changes to the environment. None unsets."""


class Run(NamedTuple):
    status: int | None
    """None if it was stopped at the time limit."""
    failures: list[Failure]
    """Never empty when it failed: an exit status alone counts as one."""
    tail: list[str]

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def started(self) -> bool:
        return self.status not in _COULD_NOT_START

    @property
    def summary(self) -> str:
        return self.failures[0].headline if self.failures else "passed"


class Runner:
    def __init__(
        self, sandbox: Sandbox, command: str, seconds: float, secrets: Secrets, progress: Callable[[], object]
    ) -> None:
        _refuse_work_tree_paths(command, sandbox)
        self.sandbox = sandbox
        self.command = command
        self.count = 0
        self._seconds = seconds
        self._secrets = secrets
        self._progress = progress
        self._environment = environment_for(command, sandbox.root, sandbox.copy, sandbox.lent) | {"PWD": sandbox.folder}

    def run(self, state: State, variables: Variables) -> Run:
        self.sandbox.arrange(state)
        self.count += 1
        self._progress()
        environment = {name: value for name, value in {**self._environment, **variables}.items() if value is not None}
        with open(os.path.join(self.sandbox.scratch, "output"), "w+b") as output:
            process = subprocess.Popen(
                self.command,
                shell=True,
                cwd=self.sandbox.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                status = self._awaited(process, output)
            finally:  # Whatever it left running goes too.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            failures = read_log(OUTPUT, output, self._secrets, is_output=True).failures
            start = output.seek(max(0, output.tell() - _TAIL_BYTES))
            text = output.read(_TAIL_BYTES).decode(errors="replace")
        tail = [line.text for line in plain_lines(text.partition("\n")[2] if start else text)]
        if status is None:
            failures = [
                *failures,
                Failure(HUNG, f"it was allowed {self._seconds:g} s and {_MOST_OUTPUT_BYTES >> 20} MB of output", 0),
            ]
        elif status and not failures:
            failures = [Failure(f"{EXITED} {status}", tail[-1] if tail else "", 0)]
        return Run(status, failures if status != 0 else [], tail)

    def _awaited(self, process: subprocess.Popen[bytes], output: IO[bytes]) -> int | None:
        deadline = time.monotonic() + self._seconds
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            if os.fstat(output.fileno()).st_size > _MOST_OUTPUT_BYTES:
                break
        return None


def _refuse_work_tree_paths(command: str, sandbox: Sandbox) -> None:
    lent = [os.path.join(sandbox.root, path) for path in sandbox.lent]
    for path in re.findall(rf"""(?<![\w./-]){re.escape(sandbox.root)}(?![\w.-])[^\s"';&|]*""", command):
        if not any(is_within(path, folder) for folder in lent):
            raise CouldNotCheck(f"--repro names {path}, so it would run in the work tree. Use a relative path.")
