"""a commit that adds 1,000 real files of 100,000 lines, and one that edits them"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.running import SOURCES, checkout_of, git, hunt
from bughunt.snapshots.kinds import left_out_by_path

FILES, LINES = 1000, 100_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clone", type=Path)


def run(arguments: Namespace) -> None:
    with checkout_of(arguments.clone) as folder:
        files = _chosen_files(folder)
        print(f"{len(files)} files, {sum(files.values())} lines")
        git(folder, "rm", "-q", "--", *(f":(literal){path}" for path in files))
        git(folder, "commit", "-qm", "Remove")
        git(folder, "revert", "--no-edit", "HEAD")
        _measure("added", folder)
        for path in files:
            (folder / path).write_bytes(b"\n" + (folder / path).read_bytes())
        git(folder, "commit", "-qam", "Edit")
        _measure("edited", folder)


def _chosen_files(folder: Path) -> dict[str, int]:
    """The shortest run of files, by length, that has enough lines."""
    paths = git(folder, "ls-files", "-z", *SOURCES).split("\0")[:-1]
    sizes = sorted(((folder / path).read_bytes().count(b"\n"), path) for path in paths if not left_out_by_path(path))
    runs = (sizes[start : start + FILES] for start in range(len(sizes)))
    return {path: size for size, path in next(run for run in runs if sum(size for size, _ in run) >= LINES)}


def _measure(name: str, folder: Path) -> None:
    done = hunt(folder, "diff", "HEAD~1..HEAD", watches_memory=True)
    print(f"{name}: {done.seconds:.1f} s, {done.megabytes} MB, {len(done.findings)} findings, exit {done.code}")
