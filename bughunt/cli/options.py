"""The options that several commands share. Reading them loads nothing of the engine."""

from argparse import ArgumentParser

from bughunt.core.settings import THRESHOLDS
from bughunt.core.vocabulary import Seam

FORMATS = ("text", "json", "github", "sarif", "gitlab", "rdjson", "markdown")


def add_rules_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--rules", action="append", default=[], metavar="DIR", help="also load the rules in DIR")


def add_settings_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="read settings from FILE, not from the repository")
    parser.add_argument("--settings-from", metavar="REV", help="use the settings and baseline of this revision")
    add_rules_argument(parser)


def add_hunt_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text", help="by default text")
    parser.add_argument(
        "--fail-on", choices=THRESHOLDS, help="the least severity that gives exit code 1; by default high"
    )
    parser.add_argument("--all", action="store_true", help="print every finding whole")
    parser.add_argument("--suggest", action="store_true", help="add a remedy to each finding")
    parser.add_argument("--siblings", action="store_true", help="list the siblings of fixes that no rule knows, too")
    parser.add_argument("--rule", action="append", default=[], help="run only this rule; may be repeated")
    parser.add_argument(
        "--seam",
        action="append",
        default=[],
        choices=[seam.value for seam in Seam],
        metavar="SEAM",
        help="run only this seam's rules; may be repeated",
    )
    parser.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    parser.add_argument("--require-clean", action="store_true", help="exit 1 if the work tree has uncommitted changes")
    parser.add_argument("--previous", metavar="REPORT", help="an earlier JSON report to count new and fixed against")
    parser.add_argument("--baseline", metavar="FILE", help="known findings to leave out, not the repository's own")
    parser.add_argument("--no-baseline", action="store_true", help="report the findings in the baseline too")
    add_settings_arguments(parser)
