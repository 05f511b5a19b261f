"""The necessity audit: for each moving part that a plan adds, why it is needed, and what is already there like it."""

from __future__ import annotations

import re
from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from bughunt.api.routes import routes
from bughunt.api.schema import table_named
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.additions import DECLARES_VARIABLE, READS_VARIABLE, additions_in
from bughunt.planning.concern import Evidence
from bughunt.planning.document import Sentence
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_code, is_test

_MEASURE = Pattern(
    r"\d[\d,.]*\s?(?:%|(?:ms|s|seconds|minutes|hours|[kmgt]b|[km]|rps|qps|(?:\w+ )?(?:requests|users|rows|tickets"
    r"|incidents|errors|customers|orders|times))\b)"
)
_OBSERVED = Pattern(
    r"\b(?:measured?|observed|currently|today|last (?:week|month|quarter)|p\d\d|logs show|we see"
    r"|takes|profil\w+|reported)\b"
)
_GUESSED = Pattern(r"\b(?:(?:not|never|n't)(?: \w+)? (?:measured|observed|profiled)|maybe|guess\w*|we expect)\b")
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
    additions = [
        each for each in additions_in(survey) if each.is_said_new or not _precedent(survey, each.kind, each.name)
    ]
    # A measurement on the line of one addition is no need for its neighbours.
    taken = {(each.evidence.file, each.evidence.line) for each in additions}
    for kind, name, phase, evidence, _ in additions:
        key = (kind, re.sub(r"[{:<\[]\w+[}>\]]?", "*", name.lower()))
        if key not in found:
            need = _need(name, phase, measured, taken - {(evidence.file, evidence.line)})
            found[key] = Addition(kind, name, evidence, need and survey.quote(need), _precedent(survey, kind, name))
    return list(found.values())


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
        alike = [route for module in modules for route in routes(survey.repo, module) if f"/{last}" in route.label]
        alike.sort(key=lambda route: name.partition(" ")[0] not in route.method)
        return next((f"{route.label} in {route.node.module.path}" for route in alike), None)
    if kind == "service":
        own = _telling(name)
        paths = [path for path in survey.repo.snapshot.sorted_paths if is_code(path) and not is_test(path)]
        named = (path for path in paths if own and own <= _telling(path))
        classes = (f"{word.title()}Service" for word in sorted(own))
        return next(chain(named, (f"{each} in {path}" for each in classes for path in survey.holders(each))), None)
    signs = _SCHEDULERS if kind == "scheduled job" else (name.lower(), name.title())
    holders = [path for sign in signs for path in survey.holders(sign) if not path.endswith(".html")]
    found = min(holders, key=lambda path: (name.lower() not in path.lower(), is_test(path)), default=None)
    return found or next((each for each in _variables(survey) if name.lower() in words(each)), None)


def _variables(survey: Survey) -> list[str]:
    """The environment variables that the code reads, or that a sample file sets."""
    repo = survey.repo
    readers = {path for word in ("environ", "getenv", "process.env") for path in survey.holders(word)}
    samples = (path for name in (".env.example", ".env.sample", ".env.template") for path in repo.named(name))
    read = {each for path in readers for each in READS_VARIABLE.regex.findall(repo.text(path))}
    return sorted(read.union(*(DECLARES_VARIABLE.regex.findall(repo.text(path)) for path in samples)))


def _nearest(name: str, known: Collection[str]) -> str | None:
    """One that is spelt nearly alike, or whose telling words this name starts with."""
    own = tuple("database" if word == "db" else word for word in words(name))
    within = (each for each in known if _telling(each) and own[: len(words(each))] == words(each))
    return next(chain(get_close_matches(name, known, n=1, cutoff=0.7), within), None)
