"""Alerts with no threshold, and metrics that nothing emits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import MAY_BE_HANDLED, Axis, Check, Concern, Evidence
from bughunt.planning.mentions import Intent, Mention, words_of
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey

NO_THRESHOLD = Check("alert-without-threshold", Axis.OBSERVABILITY, Severity.MEDIUM, r"threshold|alert")
NEVER_EMITTED = Check("metric-never-emitted", Axis.OBSERVABILITY, Severity.MEDIUM)
_ALERT = Pattern(
    r"\b(?:alerts?|alarms?|(?:page|notify) (?:the )?on-?call)\b(?: \w+){0,3}? (?:on|when|if|for)\b.*(?:§|\b(?:high"
    r"|low|slow|too|spikes?|rates?"
    r"|latency|lag|depth|backlog|errors|failures|failed \w+s|often"
    r"|grows?|rises?|drops?|increases?|elevated|many|usage)\b)"
    r"|\b(?:add|create|set up|configure) (?:an? )?(?:[\w-]+ ){0,2}(?:alerts?|alerting|alarms?)(?:\W*$| (?:for|on) )"
)
_MEASURES = Pattern(r"§|\b(?:high|low|slow|too|spikes?|rates?|latency|lag|depth|backlog|often|elevated|many|usage)\b")
"""An alert on anything else may fire for each event."""
_THRESHOLD = Pattern(r"(?<![\w.])\d++(?!xx)|\b(any|every|each|zero|one|two|three|five|ten|non-?zero)\b")
_VAGUE_FOR_A_WHILE = Pattern(r"\b(?:high|low|slow|elevated) (?:for|over) (?:\w+ ){0,2}\d+ ?(?:s|sec|m|min|h|hour)\w*")
"""A window is no threshold."""
_SCREEN = Pattern(r"\b(toast|banner|dialog|modal|component|ui|browser|show|display|user)s?\b")
_WATCHED = Pattern(r"\b(alerts?|alarms?|dashboards?|monitor\w*|watch\w*|graph|chart|track|grafana|slo)\b")
_METRIC_NAME = Pattern(r"[_.](total|seconds|ms|bytes|latency|errors|failures)$")
_METRIC_WORD = Pattern(r"\b(metrics?|counter|gauge|histogram)\b")
_ALERT_RULE = Pattern(r"(?m)^\s*expr:.*")
_SERIES = Pattern(r"\b(?!(?:https?|node|process|container|kube|go|nginx|pg|redis)_)[a-z]\w+_(?:total|bucket)\b")
"""Those that exporters and middleware emit are left out."""
_DECLARED = Pattern(r"\b(\w+) = (?:new )?[\w.]*(?:Counter|Gauge|Histogram)\(\s*(?:\{\s*name: )?.(\w+)")
_EMITS = Pattern(
    r"\b(emit\w*|increment\w*|record\w*|publish\w*|instrument\w*|expos\w+|export\w*|observe\w*|report\w*)\b"
)


def vague_alerts(survey: Survey) -> Iterator[Concern]:
    for phase, sentence in survey.plan.sentences():
        text = words_of(sentence.text)
        if sentence.is_heading or not _ALERT.search(text) or _SCREEN.search(text):
            continue
        details = [each.text for each in phase.sentences if each.lead == sentence.paragraph]
        details += [block.text for block in phase.blocks if block.lead.endswith(sentence.text)]
        details += [line for line in phase.text.split("\n") if "threshold" in line.lower()]
        following = sentence.paragraph.partition(sentence.text)[2].partition(". ")[0]
        details += [following] if re.search(r"\d", following) else []
        if not any(map(_THRESHOLD.search, (_VAGUE_FOR_A_WHILE.regex.sub("", sentence.text), *details))):
            yield NO_THRESHOLD.at(
                survey.quote(sentence),
                phase.number,
                f"An alert in {phase.label} has no threshold",
                "With no value and no window, the alert either never fires in an outage or fires all the time.",
                "State the value that fires it, over what window, and who is told.",
            ).doubted(MAY_BE_HANDLED, unless=sentence.is_plain and phase.ships_alone and _MEASURES.search(text))


def silent_metrics(survey: Survey) -> Iterator[Concern]:
    seen: set[str] = set()
    for name, phase, evidence, is_watched in _watched_metrics(survey):
        if name not in seen and not _is_emitted(survey, name):
            yield NEVER_EMITTED.at(
                evidence,
                phase.number,
                f"Nothing emits the metric `{name}`",
                f"The plan watches `{name}`, but neither it nor the repository emits it, so an outage shows no data.",
                f"Add the step that emits `{name}`, before anything is built on it.",
                name,
            ).doubted("a library or another service may emit it", unless=phase.ships_alone and is_watched)
        seen.add(name)


def _watched_metrics(survey: Survey) -> Iterator[tuple[str, Phase, Evidence, bool]]:
    """The last of each four is whether something is plainly built on it."""
    firsts = {each.name: each for each in reversed(survey.names)}
    for each in filter(_is_watched_metric, reversed(firsts.values())):
        is_watched = _WATCHED.search(f"{each.sentence.text} {each.phase.title}")
        yield each.name, each.phase, survey.quote_mention(each), bool(is_watched)
    for phase in survey.plan.parts:
        for block in (each for each in phase.blocks if "alert:" in each.text):
            for name in _SERIES.regex.findall(" ".join(_ALERT_RULE.regex.findall(block.text))):
                yield name, phase, survey.quote(block, name), True


def _is_emitted(survey: Survey, name: str) -> bool:
    is_said = any(
        _EMITS.search(words_of(f"{each.sentence.lead} {each.sentence.text}"))
        or (each.intent is Intent.CREATES and not _WATCHED.search(each.sentence.text))
        for each in survey.names
        if each.name == name
    )
    stem = re.sub(r"_(total|bucket|count|sum)$", "", name)
    in_code = any(stem in each.source for each in survey.snippets) and not _is_only_declared(survey, stem)
    return bool(is_said or in_code or survey.holders(name) or survey.holders(stem))


def _is_only_declared(survey: Survey, stem: str) -> bool:
    """As `FAILURES = Counter("failures_total")` is, in a plan that says no more of it and emits nothing in words."""
    text = survey.plan.text
    made = next((each for each in _DECLARED.regex.finditer(text) if each[2].startswith(stem)), None)
    is_told = any(_EMITS.search(words_of(each.text)) for _, each in survey.plan.sentences())
    return made is not None and not is_told and len(re.findall(rf"\b{made[1]}\b", text)) == 1


def _is_watched_metric(mention: Mention) -> bool:
    text = words_of(mention.sentence.text)
    if (
        mention.is_call
        or len(words(mention.name)) < 2
        or not mention.name.islower()
        or mention.name.startswith("test_")
    ):
        return False
    is_called_one = _METRIC_WORD.search(f"{mention.before[-12:]} {mention.after[:12]}")
    return bool(is_called_one or _is_alerted(mention) or (_WATCHED.search(text) and _METRIC_NAME.search(mention.name)))


def _is_alerted(mention: Mention) -> bool:
    return bool(re.search(r"\balert\w* (on|when|if) (the )?$", mention.before, re.IGNORECASE))
