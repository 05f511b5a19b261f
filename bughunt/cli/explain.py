"""`bughunt explain`."""

from argparse import ArgumentParser, Namespace
from inspect import cleandoc

from bughunt.cli.configuration import rules_for
from bughunt.cli.options import add_rules_argument
from bughunt.engine.catalogue import rule_named


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="a name from `bughunt rules`")
    add_rules_argument(parser)


def run(arguments: Namespace) -> int:
    rule = rule_named(arguments.rule, rules_for(arguments))
    print(f"{rule.name} ({rule.seam}, {rule.rating})\n\n{cleandoc(rule.documentation)}")
    return 0
