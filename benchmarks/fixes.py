"""how many fixed bugs get a patch, whether it applies, and how it differs from the maintainers' own"""

import json
import re
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from pkgutil import iter_modules

from benchmarks.running import BUGHUNT, git
from bughunt.fixes import fixers


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clones", type=Path)
    parser.add_argument("cases", type=Path, help="JSON lines with repo, fix, path and also")
    parser.add_argument("--show", action="store_true", help="print each patch, and the maintainers' after it")


def run(arguments: Namespace) -> None:
    rules = [f"--rule={module.name.replace('_', '-')}" for module in iter_modules(fixers.__path__)]
    verdicts: Counter[str] = Counter()
    for case in map(json.loads, arguments.cases.read_text().splitlines()):
        clone, fix = arguments.clones / case["repo"].replace("/", "+") / "repo", case["fix"]
        paths = sorted({place["path"] for place in (case, *case["also"])})
        done = subprocess.run(
            [BUGHUNT, "-C", clone, "fix", f"{fix}..{fix}^", *rules, "--", *paths], capture_output=True
        )
        if done.stdout:
            verdict = "applies" if _applies(clone, f"{fix}^", done.stdout) else "does not apply"
        else:
            verdict = (
                "error" if done.returncode == 2 else "left alone" if b"left alone" in done.stderr else "no finding"
            )
        verdicts[verdict] += 1
        print(case["repo"], fix[:10], verdict, flush=True)
        if arguments.show and done.stdout:
            print(done.stdout.decode(errors="replace"), git(clone, "diff", f"{fix}^", fix, "--", *paths), sep="\n")
    print(", ".join(f"{verdict}: {count}" for verdict, count in verdicts.most_common()))


def _applies(clone: Path, revision: str, patch: bytes) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for path in re.findall(r"(?m)^--- a/(.*)$", patch.decode(errors="replace")):
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(subprocess.check_output(["git", "-C", clone, "show", f"{revision}:{path}"]))
        return subprocess.run(["git", "apply"], input=patch, cwd=folder).returncode == 0
