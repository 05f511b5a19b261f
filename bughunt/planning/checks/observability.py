"""Alerts with no threshold, and metrics that nothing emits."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import MAY_BE_HANDLED, Axis, Check, Concern
from bughunt.planning.mentions import Intent, Mention, words_of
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
_SCREEN = Pattern(r"\b(toast|banner|dialog|modal|component|ui|browser|show|display|user)s?\b")
_WATCHED = Pattern(r"\b(alerts?|alarms?|dashboards?|monitor\w*|watch\w*|graph|chart|track|grafana|slo)\b")
_METRIC_NAME = Pattern(r"[_.](total|seconds|ms|bytes|latency|errors|failures)$")
_METRIC_WORD = Pattern(r"\b(metrics?|counter|gauge|histogram)\b")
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
        if not any(map(_THRESHOLD.search, (sentence.text, *details))):
            yield NO_THRESHOLD.at(
                survey.quote(sentence),
                phase.number,
                f"An alert in {phase.label} has no threshold",
                "With no value and no window, the alert either never fires in an outage or fires all the time.",
                "State the value that fires it, over what window, and who is told.",
            ).doubted(MAY_BE_HANDLED, unless=sentence.is_plain and phase.ships_alone and _MEASURES.search(text))


def silent_metrics(survey: Survey) -> Iterator[Concern]:
    for mention in filter(_is_watched_metric, survey.names):
        name = mention.name
        said = [each for each in survey.names if each.name == name]
        is_emitted = any(
            _EMITS.search(words_of(f"{each.sentence.lead} {each.sentence.text}"))
            or (each.intent is Intent.CREATES and not _WATCHED.search(each.sentence.text))
            for each in said
        )
        stem = re.sub(r"_(total|bucket|count|sum)$", "", name)
        in_code = any(stem in each.source for each in survey.snippets)
        if mention is said[0] and not (is_emitted or in_code or survey.holders(name) or survey.holders(stem)):
            is_relied_on = mention.phase.ships_alone and _WATCHED.search(
                f"{mention.sentence.text} {mention.phase.title}"
            )
            yield NEVER_EMITTED.at(
                survey.quote_mention(mention),
                mention.phase.number,
                f"Nothing emits the metric `{name}`",
                f"The plan watches `{name}`, but neither it nor the repository emits it, so an outage shows no data.",
                f"Add the step that emits `{name}`, before anything is built on it.",
                name,
            ).doubted("a library or another service may emit it", unless=is_relied_on)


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
