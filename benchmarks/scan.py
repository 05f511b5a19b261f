"""a whole checkout's scan, cold and warm, beside Semgrep"""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmarks.running import BUGHUNT, checkout_of, timed
from benchmarks.semgrep import add_semgrep_arguments, semgrep_command


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clone", type=Path)
    add_semgrep_arguments(parser)


def run(arguments: Namespace) -> None:
    commands = {"cold": [BUGHUNT, "scan"], "warm": [BUGHUNT, "scan"], "semgrep": semgrep_command(arguments)}
    with checkout_of(arguments.clone) as folder, tempfile.TemporaryDirectory() as cache:
        for name, command in commands.items():
            if command:
                done = timed(command, folder, watches_memory=True, BUGHUNT_CACHE_DIR=cache)
                print(f"{name}: {done.seconds:.1f} s, {done.megabytes} MB, exit {done.code}")
