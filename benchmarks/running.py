"""Runs git and the commands under test, and measures them. Memory is read from /proc, so this needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

BUGHUNT = str(Path(sys.executable).with_name("bughunt"))
SOURCES = ("*.py", "*.ts", "*.tsx", "*.js", "*.sql")


class Run(NamedTuple):
    seconds: float
    megabytes: int
    code: int
    output: str

    @property
    def findings(self) -> list[dict[str, Any]]:
        return list(json.loads(self.output)["findings"]) if self.code in (0, 1) else []


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True, errors="replace")


def ordinary_commits(clone: Path, count: int, skip: int = 0) -> list[str]:
    """The newest commits that have one parent and touch source."""
    window = (f"--max-count={count}", f"--skip={skip}", "--min-parents=1", "--max-parents=1")
    return git(clone, "rev-list", *window, "HEAD", "--", *SOURCES).split()


@contextmanager
def checkout_of(clone: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        git(Path.cwd(), "clone", "-q", "--shared", str(clone), folder)
        yield Path(folder)


def timed(command: Sequence[str], folder: Path, *, watches_memory: bool = False, **environment: str) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL, env=os.environ | environment
        )
        while watches_memory and process.poll() is None:
            peak = max(peak, _kilobytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.25)
        code, seconds = process.wait(), time.perf_counter() - started
        output.seek(0)
        return Run(seconds, peak // 1024, code, output.read())


def hunt(folder: Path, command: str, *arguments: str, watches_memory: bool = False) -> Run:
    """With no cache, as JSON."""
    return timed(
        [BUGHUNT, command, "--no-cache", "--format", "json", *arguments], folder, watches_memory=watches_memory
    )


def _kilobytes(pid: int | str) -> int:
    """Held by a process and its descendants, with shared pages counted once."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        lists = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(_kilobytes(child) for text in lists for child in text.split())
    return 0
