"""How new findings are shown: one for each fault, where the user is looking, and worst first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from bughunt.api.declarations import Rule
from bughunt.core.vocabulary import Seam, Severity
from bughunt.engine.catalogue import rule_named, seam_profiles
from bughunt.engine.results import Related, Reported
from bughunt.resolve.repo import Repo
from bughunt.snapshots.path_limits import PathLimits

_MOST_SHOWN_APART = 3


def as_shown(
    findings: list[Reported], rules: Sequence[Rule], head: Repo, touched: Collection[str], limits: PathLimits
) -> list[Reported]:
    shown = _unexplained(findings, rules)
    if head.before:
        shown = [_placed(finding, touched) for finding in _folded(shown, touched)]
    else:
        asked_for = (each for each in shown if each.examined in touched or _placed(each, touched).path in touched)
        shown = [each if limits.names(each.path) else _rated_for_today(each, rules, head) for each in asked_for]
    return sorted(shown, key=lambda finding: (-finding.severity, finding.location, finding.rule))


def _unexplained(findings: list[Reported], rules: Sequence[Rule]) -> list[Reported]:
    explains = {rule.name: rule.explains for rule in rules}
    explained = {
        (name, place.path, place.line)
        for finding in findings
        for name in explains[finding.rule]
        for place in (finding.location, *(each.location for each in finding.related))
    }
    return [finding for finding in findings if (finding.rule, finding.path, finding.line) not in explained]


def _folded(findings: list[Reported], touched: Collection[str]) -> list[Reported]:
    """Many untouched places, or many users of one definition, that break in one way have one finding."""
    alike = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: (-finding.severity, finding.location)):
        is_an_effect = finding.path not in touched or (finding.seam is Seam.CODE_CALLER and finding.related)
        causes = tuple(each.location for each in finding.related[:1])
        alike[(finding.rule, finding.message, causes) if is_an_effect else finding].append(finding)
    folded = []
    for first, *others in alike.values():
        places = (Related(each.location, "breaks here too") for each in others)
        is_many = len(others) >= _MOST_SHOWN_APART
        folded += [first._replace(related=(*first.related, *places))] if is_many else [first, *others]
    return folded


def _placed(finding: Reported, touched: Collection[str]) -> Reported:
    """A finding sits in a touched file where it can, and names what breaks under `related`."""
    cause = next((each for each in finding.related if each.location.path in touched), None)
    if finding.path in touched or cause is None:
        return finding
    rest = (each for each in finding.related if each is not cause)
    return finding._replace(location=cause.location, related=(Related(finding.location, "breaks here"), *rest))


def _rated_for_today(finding: Reported, rules: Sequence[Rule], head: Repo) -> Reported:
    """Low in a file that has had its effect, unless the settings fix the rule's severity."""
    is_past = next((profile.is_past for profile in seam_profiles() if profile.seam is finding.seam), None)
    is_fixed = finding.rule in head.settings.at(finding.examined).severities
    if is_past is None or is_fixed or rule_named(finding.rule, rules).lasts or not is_past(head, finding.path):
        return finding
    return finding._replace(severity=Severity.LOW)
