"""The necessity audit: each moving part that a plan adds, why it is needed, and what is already there like it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from bughunt.api.outside import outside_calls
from bughunt.api.routes import routes
from bughunt.api.schema import table_named
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.checks.dependencies import VENDORS, host_of
from bughunt.planning.concern import Evidence
from bughunt.planning.document import Sentence
from bughunt.planning.mentions import Intent
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_code, is_test

_ADDS = r"\b(?:new|add|create|introduce|build|set up|stand up|deploy|schedule)s?\b:? (?:an? |the )?(?:new )?"
_NAMED = r"(?P<name>(?:(?!(?:to|in|for|of|the|an?|from|on|and)\b)[\w`-]+ ){1,3}?)"
_IN_PROSE = {
    "service": Pattern(rf"{_ADDS}{_NAMED}(?:micro)?(?:service|daemon|sidecar|worker)\b"),
    "scheduled job": Pattern(
        rf"{_ADDS}(?P<name>(?:[\w`-]+ ){{0,2}}?(?:cron|scheduled|nightly|hourly|daily|weekly"
        rf"|periodic)(?: [\w`-]+){{0,3}}? ?(?:job|task)\b(?: `[\w.-]+`)?)"
        rf"|(?:{_ADDS}(?:job|task) (?:that runs|to run)|\bschedules?) (?P<task>`[\w.-]+`)[^.;]{{0,20}} every \w"
    ),
    "endpoint": Pattern(r"\b(?P<name>(?-i:GET|POST|PUT|PATCH|DELETE) `?/[\w/{}:<>\[\]-]*)"),
    "integration": Pattern(
        rf"\b(?:integrat\w+|call|use|add|send|post|via|through|write|written|store|cache|publish)s?\b[^.;]{{0,40}}?\b(?P<name>{VENDORS}|redis|kafka"
        r"|rabbitmq|elasticsearch)\b"
    ),
}
_READS_VARIABLE = Pattern(
    r"""(?:environ(?:\.get\(|\[)["']|getenv\(["']|\benv\.|\benv\[["'])([A-Z][A-Z0-9_]{2,})""", re.NOFLAG
)
_SETS_VARIABLE = Pattern(r"`([A-Z][A-Z0-9]*_[A-Z0-9_]+)=[^`]*`", re.NOFLAG)
_SAYS_VARIABLE = Pattern(r"\benv(?:ironment)?\b")
_MEASURE = Pattern(
    r"\d[\d,.]*\s?(?:%|(?:ms|s|seconds|minutes|hours|[kmgt]b|[km]|rps|qps|(?:\w+ )?(?:requests|users|rows|tickets"
    r"|incidents|errors|customers|orders|times))\b)"
)
_OBSERVED = Pattern(
    r"\b(?:measured?|observed|currently|today|last (?:week|month|quarter)|p\d\d|logs show|we see"
    r"|takes|profil\w+|reported)\b"
)
_GUESSED = Pattern(r"\b(?:(?:not|never|n't)(?: \w+)? (?:measured|observed|profiled)|maybe|guess\w*|we expect)\b")
_DECLARES_VARIABLE = Pattern(r"(?m)^(?:export )?([A-Z][A-Z0-9_]{2,})=", re.NOFLAG)
_SCHEDULERS = ("cron", "crontab", "beat_schedule", "apscheduler", "CronJob")
_COMMON = frozenset(
    ["api", "v", "get", "post", "put", "patch", "delete", "id", "url", "key", "service", "job", "task", "new", "the"]
)


class Addition(NamedTuple):
    """`need` is where the plan cites a measurement for it. `precedent` is what the repository has like it."""

    kind: str
    name: str
    evidence: Evidence
    need: Evidence | None
    precedent: str | None


def audited(survey: Survey) -> list[Addition]:
    measured = [
        (phase, each)
        for phase, each in survey.plan.sentences()
        if _MEASURE.search(each.text) and _OBSERVED.search(each.text) and not _GUESSED.search(each.text)
    ]
    found: dict[tuple[str, str], Addition] = {}
    additions = list(_additions(survey))
    # A measurement on the line of one addition is no need for its neighbours.
    taken = {(evidence.file, evidence.line) for *_, evidence in additions}
    for kind, name, phase, evidence in additions:
        key = (kind, re.sub(r"[{:<\[]\w+[}>\]]?", "*", name.lower()))
        if key not in found:
            need = _need(name, phase, measured, taken - {(evidence.file, evidence.line)})
            found[key] = Addition(kind, name, evidence, need and survey.quote(need), _precedent(survey, kind, name))
    return list(found.values())


def _additions(survey: Survey) -> Iterator[tuple[str, str, Phase, Evidence]]:
    for code in survey.product:
        for step in code.steps:
            if step.kind == "add_column":
                yield "column", step.target, code.phase, survey.quote_code(code, step.node)
        for route in routes(code.repo, code.module):
            yield "endpoint", route.label.strip("`"), code.phase, survey.quote_code(code, route.node)
        for call in filter(host_of, outside_calls(code.repo, code.module)):
            yield "integration", _party_at(host_of(call)), code.phase, survey.quote_code(code, call.node)
        for read in _READS_VARIABLE.regex.finditer(code.module.text):
            if not survey.holders(read[1]):
                line = code.module.text.count("\n", 0, read.start()) + 1
                yield "environment variable", read[1], code.phase, survey.quote_code(code, line)
    migrated = {step.name for code in survey.product for step in code.steps}
    for each in survey.names:
        is_column = re.search(r"\bcolumn\b", f"{each.before[-8:]} {each.after[:8]}", re.IGNORECASE)
        if is_column and each.intent is Intent.CREATES and each.name.rpartition(".")[2] not in migrated:
            table = re.match(r"(?: column)? (?:to|on) (?:the )?`(\w+)`", each.after)
            yield "column", f"{table[1]}.{each.name}" if table else each.name, each.phase, survey.quote_mention(each)
        if each.name.isupper() and _SAYS_VARIABLE.search(each.sentence.text) and not survey.holders(each.name):
            yield "environment variable", each.name, each.phase, survey.quote_mention(each)
    for phase in survey.plan.parts:
        for sentence in survey.actions(phase):
            for name in (name for name in _SETS_VARIABLE.regex.findall(sentence.text) if not survey.holders(name)):
                yield "environment variable", name, phase, survey.quote(sentence)
            for kind, pattern in _IN_PROSE.items():
                is_said_new = kind != "endpoint" or re.search(
                    rf"{_ADDS}|\bexpose", f"{sentence.lead} {sentence.text}", re.I
                )
                for match in pattern.regex.finditer(sentence.text):
                    name = match[match.lastgroup or "name"].replace("`", "").strip()
                    if is_said_new or not _precedent(survey, kind, name):
                        yield kind, name, phase, survey.quote(sentence)


def _party_at(host: str) -> str:
    """`Stripe` for api.stripe.com, so that prose and code name one integration."""
    return next((part.title() for part in host.split(".") if re.fullmatch(VENDORS, part)), host)


def _need(
    name: str, phase: Phase, measured: list[tuple[Phase, Sentence]], others: set[tuple[str, int]]
) -> Sentence | None:
    """A measurement that speaks of the same thing, or one in the same phase that is on none of the `others` lines."""
    own = _telling(name)
    alike = (each for _, each in measured if own & _telling(each.text))
    near = (each for home, each in measured if home is phase and phase.number and (each.file, each.line) not in others)
    return next(chain(alike, near), None)


def _telling(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text) if word not in _COMMON and len(word) > 2}


def _precedent(survey: Survey, kind: str, name: str) -> str | None:
    if kind == "column":
        owner, _, column = name.rpartition(".")
        table = table_named(survey.repo, owner, survey.schema_path) if owner else None
        near = _nearest(column, table.columns) if table else None
        return near and f"{owner}.{near}"
    if kind == "environment variable":
        return _nearest(name, _variables(survey))
    if kind == "endpoint":
        last = next((part for part in reversed(name.split("/")[1:]) if re.fullmatch(r"[\w-]+", part)), "")
        paths = [path for path in survey.holders(f"/{last}") if is_code(path) and not is_test(path)] if last else []
        modules = filter(None, map(survey.repo.module, paths[:20]))
        alike = (route for module in modules for route in routes(survey.repo, module) if f"/{last}" in route.label)
        return next((f"{route.label} in {route.node.module.path}" for route in alike), None)
    if kind == "service":
        own = _telling(name)
        paths = [path for path in sorted(survey.repo.snapshot.files) if is_code(path) and not is_test(path)]
        named = (path for path in paths if own and own <= _telling(path))
        classes = (f"{word.title()}Service" for word in sorted(own))
        return next(chain(named, (f"{each} in {path}" for each in classes for path in survey.holders(each))), None)
    signs = _SCHEDULERS if kind == "scheduled job" else (name.lower(), name.title())
    found = next((path for sign in signs for path in survey.holders(sign)), None)
    return found or next((each for each in _variables(survey) if name.lower() in words(each)), None)


def _variables(survey: Survey) -> list[str]:
    """The environment variables that the code reads, or that a sample file sets."""
    repo = survey.repo
    readers = {path for word in ("environ", "getenv", "process.env") for path in survey.holders(word)}
    samples = (path for name in (".env.example", ".env.sample", ".env.template") for path in repo.named(name))
    read = {each for path in readers for each in _READS_VARIABLE.regex.findall(repo.text(path))}
    return sorted(read.union(*(_DECLARES_VARIABLE.regex.findall(repo.text(path)) for path in samples)))


def _nearest(name: str, known: Collection[str]) -> str | None:
    """One that is spelt nearly alike, or whose telling words this name starts with."""
    own = tuple("database" if word == "db" else word for word in words(name))
    within = (each for each in known if _telling(each) and own[: len(words(each))] == words(each))
    return next(chain(get_close_matches(name, known, n=1, cutoff=0.7), within), None)
