"""Times `diff` on a commit that adds 1,000 real files of 100,000 lines, and on one that edits them. Linux only.

Usage: python scripts/measure_large_change.py REPOSITORY
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from bughunt.snapshots.kinds import left_out_by_path

FILES, LINES = 1000, 100_000


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=measure", "-c", "user.email=measure@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True)


def chosen_files(clone: Path) -> dict[str, int]:
    """The shortest run of files, by length, that has enough lines."""
    paths = git(clone, "ls-files", "-z", "*.py", "*.ts", "*.tsx", "*.js", "*.sql").split("\0")[:-1]
    sizes = sorted(((clone / path).read_bytes().count(b"\n"), path) for path in paths if not left_out_by_path(path))
    runs = (sizes[start : start + FILES] for start in range(len(sizes)))
    return {path: size for size, path in next(run for run in runs if sum(size for size, _ in run) >= LINES)}


def memory_of(pid: int | str) -> int:
    """Kilobytes held by a process and its descendants, with shared pages counted once."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        lists = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(memory_of(child) for text in lists for child in text.split())
    return 0


def measure(name: str, clone: Path, span: str) -> None:
    command = [sys.executable, "-m", "bughunt", "-C", str(clone), "diff", span, "--no-cache", "--format", "json"]
    with tempfile.TemporaryFile() as output:
        started, before, peak = time.monotonic(), os.times(), 0
        process = subprocess.Popen(command, stdout=output)
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid))
            time.sleep(0.2)
        wall, cpu = time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4])
        output.seek(0)
        findings = len(json.load(output)["findings"])
    print(
        f"{name}: {wall:.1f} s, {cpu:.1f} s of CPU, {peak // 1024} MB, {findings} findings, exit {process.returncode}"
    )


def main(repository: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)
        git(Path.cwd(), "clone", "-q", "--shared", repository, folder)
        files = chosen_files(clone)
        print(f"{len(files)} files, {sum(files.values())} lines")
        git(clone, "rm", "-q", "--", *(f":(literal){path}" for path in files))
        git(clone, "commit", "-qm", "Remove")
        git(clone, "revert", "--no-edit", "HEAD")
        measure("added", clone, "HEAD~1..HEAD")
        for path in files:
            (clone / path).write_bytes(b"\n" + (clone / path).read_bytes())
        git(clone, "commit", "-qam", "Edit")
        measure("edited", clone, "HEAD~1..HEAD")


if __name__ == "__main__":
    main(sys.argv[1])
