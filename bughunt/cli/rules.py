"""`bughunt rules`."""

import json
from argparse import ArgumentParser, Namespace

from bughunt.cli.configuration import rules_for
from bughunt.cli.options import add_rules_argument
from bughunt.core.vocabulary import Seam
from bughunt.reports.reference import reference


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json", "markdown"), default="text", help="by default text")
    add_rules_argument(parser)


def run(arguments: Namespace) -> int:
    rules = sorted(rules_for(arguments), key=lambda rule: (list(Seam).index(rule.seam), rule.name))
    if arguments.format == "json":
        listed = [{"rule": r.name, "seam": r.seam, "severity": r.severity.label, "summary": r.summary} for r in rules]
        print(json.dumps(listed, indent=2))
    elif arguments.format == "markdown":
        print(reference(rules), end="")
    else:
        width = max(len(rule.name) for rule in rules)
        for rule in rules:
            print(f"{rule.name:{width}}  {rule.seam:12}  {rule.severity.label:8}  {rule.summary}")
    return 0
