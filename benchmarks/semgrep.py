"""Semgrep's side of a comparison."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_semgrep_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--semgrep-rules", type=Path, metavar="YAML", help="also time `semgrep` with these rules")


def semgrep_command(arguments: Namespace) -> list[str]:
    """Empty if no comparison was asked for."""
    if arguments.semgrep_rules is None:
        return []
    offline = ["--metrics", "off", "--disable-version-check"]
    return ["semgrep", "scan", *offline, "--config", str(arguments.semgrep_rules.resolve())]
