"""Weighs what could have caused the failure. Confidence follows from the kinds of evidence, never from a guess."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.engine.results import Reported
from bughunt.investigation.case import Case
from bughunt.investigation.records import Claim, Confidence, Fault, GuiltyChange, Hypothesis
from bughunt.investigation.suspects import Suspect, Tie

_MOST_FROM_RULES = 4


def hypotheses_of(case: Case, suspects: list[Suspect]) -> list[Hypothesis]:
    """Likeliest first."""
    ordered = sorted(suspects, key=lambda each: (-len(each.ties), -each.finding.severity, each.finding.location))
    found = _ranked([_from_rule(case, suspect) for suspect in ordered])[:_MOST_FROM_RULES]
    found += [_from_change(case, case.guilty)] if case.guilty else []
    found += _from_dependence(case)
    if all(each.confidence in (Confidence.MEDIUM, Confidence.LOW) for each in found):
        found += _from_error(case)
    return _ranked(found)


def _ranked(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda each: list(Confidence).index(each.confidence))


def fault_of(finding: Reported) -> Fault:
    return Fault(
        finding.rule,
        finding.seam.value,
        finding.severity.label,
        finding.path,
        finding.line,
        finding.message,
        finding.trigger,
        finding.remedy,
    )


def _from_rule(case: Case, suspect: Suspect) -> Hypothesis:
    finding, ties = suspect
    place = f"{finding.path}:{finding.line}"
    against = list(_against(case, suspect))
    supporting = [Claim(f"The rule {finding.rule} fires. Trigger: {finding.trigger}", place), *ties.values()]
    supporting += filter(None, [case.tally()] if case.is_reproduced else [])
    statement = f"{place}: {finding.message} [{finding.rule}]"
    if case.guilty and Tie.HUNK in ties:
        statement += f", since {case.guilty.name}"
    falsify = (
        f"Make this change alone and repeat the failing input; if it still fails, this is not it: {finding.remedy}"
    )
    return Hypothesis(statement, _confidence(case, suspect, against), supporting, against, falsify, fault_of(finding))


def _confidence(case: Case, suspect: Suspect, against: list[Claim]) -> Confidence:
    """Reading the code is one source. The stack, the kind of error and the bisection are each another."""
    ties = suspect.ties.keys()
    fits = Tie.ERROR in ties
    if Tie.HUNK in ties:
        return Confidence.CONFIRMED if fits else Confidence.MEDIUM
    if not fits or (case.guilty and not case.guilty.is_in_tests):
        return Confidence.LOW
    is_telling = any(not each.is_vague and suspect.finding.rule in each.rules for each in case.signatures)
    is_located = Tie.LINE in ties or (Tie.FUNCTION in ties and (is_telling or Tie.NAME in ties))
    return Confidence.HIGH if is_located and not against else Confidence.MEDIUM


def _against(case: Case, suspect: Suspect) -> Iterator[Claim]:
    finding, ties = suspect
    source = case.cite(case.failure.log_line)
    if Tie.ERROR not in ties:
        yield Claim("The error is not one that this fault is known to give", source)
    if not ties.keys() & {Tie.LINE, Tie.FUNCTION, Tie.HUNK, Tie.TEST}:
        yield Claim("No frame of the failure is in that code", source)
    if case.guilty and not case.guilty.is_in_tests and Tie.HUNK not in ties:
        yield Claim("The change that brings the failure in does not bring this finding in", case.guilty.name)
    if stale := next((place for place in case.places if place.is_stale and place.path == finding.path), None):
        yield Claim(f"{stale.path} has changed since the log was written", case.cite(stale.log_line))
    if not case.is_reproduced and (tally := case.tally()):
        yield tally


def _from_change(case: Case, guilty: GuiltyChange) -> Hypothesis:
    hunks = ", ".join(map(str, guilty.hunks))
    supporting = [
        *filter(None, [case.tally()]),
        Claim(f"The command passes at {guilty.parent[:10]} and fails with this change", guilty.name),
    ]
    contradicting = []
    if 0 < len(guilty.hunks) < guilty.total_hunks:
        supporting.append(Claim(f"It fails with only {len(guilty.hunks)} of its {guilty.total_hunks} hunks", hunks))
    if guilty.undoing_passes:
        supporting.append(Claim("With that undone in today's tree, the command passes", "runs"))
    elif guilty.undoing_passes is False:
        contradicting.append(Claim("With only that undone, today's tree does not pass", "runs"))
    statement = f"The failure came in with {guilty.name}" + (f", at {hunks}" if hunks else "")
    falsify = f"Show the same failure at {guilty.parent[:10]}, or a pass with the change, using the same test."
    if guilty.is_in_tests:
        contradicting.append(Claim("Only tests changed, so they may have exposed an older fault", hunks))
        return Hypothesis(statement, Confidence.MEDIUM, supporting, contradicting, falsify)
    return Hypothesis(statement, Confidence.CONFIRMED, supporting, contradicting, falsify)


def _from_dependence(case: Case) -> Iterator[Hypothesis]:
    """The runs show a condition of the failure. They do not show the code that is at fault."""
    if case.reproduction and (dependence := case.reproduction.dependence):
        supporting = [Claim(dependence, "runs"), *filter(None, [case.tally()])]
        yield Hypothesis(dependence, Confidence.MEDIUM, supporting, [], "Show the same result on both sides of that.")


def _from_error(case: Case) -> Iterator[Hypothesis]:
    source = case.cite(case.failure.log_line)
    for signature in case.signatures[:2]:
        statement = signature.meaning + (f", at {case.origin}" if case.origin else "")
        supporting = [Claim(case.failure.headline, source)]
        yield Hypothesis(statement, Confidence.LOW, supporting, [], signature.check)
