"""`bughunt explain`."""

from argparse import ArgumentParser, Namespace
from inspect import cleandoc

from bughunt.engine.catalogue import built_in_rules, rule_named


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rule", metavar="RULE", help="a name from `bughunt rules`")


def run(arguments: Namespace) -> int:
    rule = rule_named(arguments.rule, built_in_rules())
    print(f"{rule.name} ({rule.seam}, {rule.severity.label})\n\n{cleandoc(rule.documentation)}")
    return 0
