"""`diff HEAD~1` in a checkout with no cache, beside Semgrep"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median, quantiles

from benchmarks.running import BUGHUNT, checkout_of, git, ordinary_commits, timed
from benchmarks.semgrep import add_semgrep_arguments, semgrep_command


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clones", type=Path, nargs="+", metavar="clone")
    parser.add_argument("-n", type=int, default=30, help="commits from each clone")
    add_semgrep_arguments(parser)


def run(arguments: Namespace) -> None:
    commands = {"bughunt": [BUGHUNT, "diff", "HEAD~1", "--no-cache"]}
    if semgrep := semgrep_command(arguments):
        commands["semgrep"] = [*semgrep, "--baseline-commit", "HEAD~1"]
    for clone in arguments.clones:
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        with checkout_of(clone) as folder:
            for commit in ordinary_commits(clone, arguments.n):
                git(folder, "checkout", "-q", "--force", commit)
                git(folder, "status", "-s")  # As in any checkout that has been used, the index is fresh.
                for name, command in commands.items():
                    seconds[name].append(timed(command, folder).seconds)
        for name, times in seconds.items():
            slowest = quantiles(times, n=20, method="inclusive")[-1]
            print(f"{clone.parent.name} {name}: median {median(times):.2f} s, 95th percentile {slowest:.2f} s")
