"""every finding on ordinary commits, as JSON lines to be judged, and the noise that they add up to"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks.running import hunt, ordinary_commits


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clones", type=Path, nargs="+", metavar="clone")
    parser.add_argument("-n", type=int, default=100, help="commits from each clone")
    parser.add_argument("--skip", type=int, default=0, help="start this many commits back")
    parser.add_argument("--among", type=int, default=0, help="draw them at random, seeded, from this many")


def run(arguments: Namespace) -> None:
    tally: Counter[str] = Counter()
    for clone in arguments.clones:
        commits = ordinary_commits(clone, max(arguments.n, arguments.among), arguments.skip)
        Random(0).shuffle(commits)
        for commit in commits[: arguments.n]:
            done = hunt(clone, "diff", f"{commit}^..{commit}")
            tally.update(commits=1, errors=int(done.code not in (0, 1)))
            for finding in done.findings:
                tally["low" if finding["severity"] == "low" else "firm"] += 1
                print(json.dumps({"clone": clone.parent.name, "commit": commit, **finding}), flush=True)
    firm, low = (100 * tally[level] / max(1, tally["commits"]) for level in ("firm", "low"))
    summary = f"{tally['commits']} commits, {tally['errors']} errors"
    print(f"{summary}; per 100 commits, {firm:.1f} at medium or above and {low:.1f} low", file=sys.stderr)
