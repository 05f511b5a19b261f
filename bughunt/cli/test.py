"""`bughunt test`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from bughunt.cli.configuration import rules_for
from bughunt.cli.files import located
from bughunt.cli.options import add_rules_argument
from bughunt.core.errors import CouldNotCheck
from bughunt.engine.extensions import rules_from
from bughunt.engine.fixtures import faults_in, fires
from bughunt.reports.terminal import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "fixtures",
        nargs="*",
        metavar="FOLDER",
        help="holds a folder of cases for each rule; by default `fixtures` in each --rules DIR, or else here",
    )
    add_rules_argument(parser)


def run(arguments: Namespace) -> int:
    rules = rules_for(arguments)
    folders = arguments.fixtures or [f"{folder}/fixtures" for folder in arguments.rules or ["."]]
    names = {rule.name for rule in rules}
    cases = [case for folder in folders for case in _cases(Path(located(arguments, folder)), names)]
    if not cases:
        raise CouldNotCheck(f"{folders[0]} holds no fixtures. Put each case at {folders[0]}/RULE-NAME/CASE.")
    failures = {str(case): faults for case in cases if (faults := faults_in(case, rules))}
    passed = len(cases) - len(failures)
    own = [] if arguments.fixtures else [r for each in arguments.rules for r in rules_from(located(arguments, each))]
    for rule in own:
        if not any(fires(case, rule) for case in cases):
            failures[rule.name] = ["no fixture expects this rule to fire"]
    for name, faults in failures.items():
        print(f"FAILED {printable(name)}", *(f"  {printable(fault)}" for fault in faults), sep="\n")
    print(f"{passed} passed, {len(failures)} failed")
    return int(bool(failures))


def _cases(folder: Path, rule_names: set[str]) -> Iterator[Path]:
    """A folder named for no rule groups others, unless it holds files: then its name is a mistake, to be reported."""
    entries = sorted(entry for entry in folder.glob("*") if not entry.name.startswith((".", "__pycache__", "README")))
    if folder.name in rule_names or any(entry.is_file() for entry in entries):
        yield from entries
    else:
        for entry in entries:
            yield from _cases(entry, rule_names)
