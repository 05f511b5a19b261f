"""how many fixed bugs are reported before their fix"""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.running import hunt

_SLACK = 2
_RELATED = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clones", type=Path)
    parser.add_argument("cases", type=Path, help="JSON lines with repo, fix, path, lines, also and seam")
    parser.add_argument("--low", action="store_true", help="count low findings too")


def run(arguments: Namespace) -> None:
    cases = [json.loads(line) for line in arguments.cases.read_text().splitlines()]
    found: Counter[str] = Counter()
    for case in cases:
        rules = _rules_that_find(arguments.clones / case["repo"].replace("/", "+") / "repo", case, arguments.low)
        found[case["seam"]] += bool(rules)
        print(case["repo"], case["fix"][:10], ", ".join(sorted(rules)) or "missed", flush=True)
    for seam, count in Counter(case["seam"] for case in cases).most_common():
        print(f"{seam}: {found[seam]} of {count}")
    print(f"all: {found.total()} of {len(cases)}")


def _rules_that_find(clone: Path, case: dict[str, Any], counts_low: bool) -> set[str]:
    """Those that report it in a scan of the buggy tree, and also as new when the fix is undone."""
    places = [case, *case["also"]]
    lines = {(p["path"], n) for p in places for n in range(p["lines"][0] - _SLACK, p["lines"][1] + _SLACK + 1)}

    def on_target(*arguments: str) -> set[str]:
        counted = (each for each in hunt(clone, *arguments).findings if counts_low or each["severity"] != "low")
        return {
            f["rule"] for f in counted if any((at["path"], at["line"]) in lines for at in (f, *f["related"][:_RELATED]))
        }

    in_scan = on_target("scan", "--rev", f"{case['fix']}^", *{place["path"] for place in places})
    return in_scan and in_scan & on_target("diff", f"{case['fix']}..{case['fix']}^")
