"""the same commits through the hook, the Action's command, a patch and each format"""

import json
import tempfile
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.running import BUGHUNT, Run, checkout_of, git, ordinary_commits, timed
from bughunt.cli.options import FORMATS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clone", type=Path)
    parser.add_argument("-n", type=int, default=9, help="commits")


def run(arguments: Namespace) -> None:
    runs: dict[str, list[Run]] = defaultdict(list)
    with checkout_of(arguments.clone) as folder, tempfile.TemporaryDirectory() as scratch:
        for commit in ordinary_commits(arguments.clone, arguments.n):
            for name, done in _each_way(folder, Path(scratch), commit).items():
                runs[name].append(done)
    for name, repeats in runs.items():
        errors = sum(each.code not in (0, 1) for each in repeats)
        print(f"{name}: median {median(each.seconds for each in repeats):.2f} s, {errors} errors")


def _each_way(folder: Path, scratch: Path, commit: str) -> dict[str, Run]:
    def bughunt(*arguments: str, **environment: str) -> Run:
        return timed([BUGHUNT, *arguments, "--no-cache"], folder, watches_memory=False, **environment)

    git(folder, "checkout", "-q", "--force", commit)
    git(folder, "status", "-s")
    patch, event = scratch / "change.patch", scratch / "event.json"
    git(folder, "diff", f"--output={patch}", "HEAD~1", "HEAD")
    event.write_text(
        json.dumps(
            {
                "before": git(folder, "rev-parse", "HEAD~1").strip(),
                "after": commit,
                "ref": "refs/heads/main",
                "repository": {"default_branch": "main"},
            }
        )
    )
    runs = {f"--format {name}": bughunt("diff", "HEAD~1", "--format", name) for name in FORMATS}
    runs["--patch"] = bughunt("diff", "--patch", str(patch))
    runs["action"] = bughunt("action", GITHUB_EVENT_NAME="push", GITHUB_EVENT_PATH=str(event), GITHUB_SHA=commit)
    git(folder, "reset", "-q", "--soft", "HEAD~1")
    return runs | {"pre-commit": bughunt("pre-commit")}
