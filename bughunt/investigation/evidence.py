"""Lists what was seen, apart from what was taken on trust."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.investigation.case import Case
from bughunt.investigation.logs.reader import Log
from bughunt.investigation.records import Claim
from bughunt.investigation.secrets import Secrets

_MOST_SHOWN = 5
_MOST_LEAKS = 20


def facts_of(case: Case, log: Log | None) -> Iterator[Claim]:
    failure = case.failure
    if failure.test:
        yield Claim(f"The test {failure.test_name} failed", case.cite(failure.log_line))
    for each in failure.chain[:_MOST_SHOWN]:
        source = case.cite(each.log_line)
        if each.headline:
            yield Claim(each.headline if each is failure else f"Behind it: {each.headline}", source)
        yield from (Claim(detail, source) for detail in each.details[:_MOST_SHOWN])
    for place in case.places[:_MOST_SHOWN]:
        within = f" in `{place.function}`" if place.function else ""
        stale = ", whose logged line is no longer in the file" if place.is_stale else ""
        yield Claim(f"It passed through {place}{within}{stale}", case.cite(place.log_line))
    yield from filter(None, [case.tally()])
    if guilty := case.guilty:
        yield Claim(f"It passes at {guilty.parent[:10]}, and fails from {guilty.name}", guilty.name)
    if log:
        others = [each for each in log.failures if each is not failure]
        for each in others[:_MOST_SHOWN]:
            name = f"{each.test_name}: " if each.test else ""
            yield Claim(f"Another failure, not investigated: {name}{each.headline}", f"{log.name}:{each.log_line}")
        if len(others) > _MOST_SHOWN or log.is_partial:
            count = f"more than {len(log.failures)}" if log.is_partial else len(log.failures)
            yield Claim(f"The log holds {count} distinct failures; cut it down to choose another", log.name)


def assumptions_of(case: Case, log: Log | None) -> Iterator[Claim]:
    places = case.places[:_MOST_SHOWN]
    yield from (Claim(place.assumption, case.cite(place.log_line)) for place in places if place.assumption)
    if case.log and not case.is_reproduced and any(place.line and not place.is_quoted for place in places):
        yield Claim("The log was written by the code as it is in the work tree", case.log)
    if case.log is None:
        why = "The log shows no failure" if log else "No log was given"
        yield Claim(f"{why}, so the command's first failure is taken to be the one in question", "runs")


def leaks_of(secrets: Secrets) -> Iterator[Claim]:
    leaks = list(secrets.leaks)
    yield from (Claim(f"A secret was written out: {kind}", place) for kind, place in leaks[:_MOST_LEAKS])
    if len(leaks) > _MOST_LEAKS:
        yield Claim(f"{len(leaks) - _MOST_LEAKS} more secrets were written out", leaks[_MOST_LEAKS][1])
