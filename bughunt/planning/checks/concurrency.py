"""Races that the prose describes. Those in code are the ordinary rules' to report."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.dependencies import NEGATED
from bughunt.planning.concern import MAY_BE_HANDLED, Axis, Check, Concern
from bughunt.planning.document import Sentence
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey

DOUBLE_WRITE = Check("double-write", Axis.CONCURRENCY, Severity.MEDIUM, r"(dual|double)[- ]writ|both|diverg")
READ_MODIFY_WRITE = Check("read-modify-write", Axis.CONCURRENCY, Severity.MEDIUM, r"read.modify|lost.update|\brace")
LAST_WRITE_WINS = Check("last-write-wins", Axis.CONCURRENCY, Severity.MEDIUM, r"last.write|overwrit|\brace")
_STORE = (
    r"(?:postgres\w*|mysql|redis|elasticsearch|mongo\w*|dynamo\w*|s3|kafka|database|db|cache|search index|table|store)"
)
_TWO_STORES = Pattern(
    r"\bwrites?\b[^.;]{0,30}\bold\b[^.;]{0,20} and (?:to )?(?:the )?new\b|"
    rf"(?<!during the )\b(?:dual|double)[- ]writ|\b(?:(?:write|save|store|insert)s?|written|saved)\b[^.;]{{0,40}}"
    r"\b(?:to|in|into) both\b"
    rf"|\b(?:(?:write|save|insert)s?|(?:is|are|be) (?:written|saved))\b[^.;]{{0,40}}"
    rf"\b(?:to|in|into) (?:the )?(?:\S+ )?{_STORE},? and (?:then "
    rf"|also )?(?:\w+ ){{0,2}}(?:to|in|into) (?:the )?{_STORE}"
    rf"|\b(?:write|save|insert)s?\b[^.;]{{0,40}} {_STORE},? (?:and )?then (?:also )?"
    rf"(?:updates? the|(?:write|save|publish)(?:e?s)? (?:\S+ ){{1,3}}(?:to|in|into)(?: the)?) {_STORE}"
    r"|\bboth\b[^.;]{1,40} and [^.;]{1,40} (?:write|update)s? (?:to )?(?:the same|`)"
)
_KEPT_IN_STEP = Pattern(r"transaction|atomic|outbox|reconcil|source of truth|idempoten|\bsaga|compensat|two-phase")
_READS_THEN_WRITES = Pattern(
    r"\bread[- ]modify[- ]write|\b(?:read|fetch|load|get|select)s?\b.{1,100}?"
    r"\b(?:adds?|subtracts?|increments?|decrements?|deducts?|appends?|increases?|decreases?|modif(?:y|ies)|merges?"
    r"|changes?|computes? the new)\b"
    r".{1,100}?\b(?:(?:write|save|store|put)s? (?:\S+ ){0,4}back|(?:save|write|store)s? (?:it|the new"
    r"|the (?:updated|result|row|record))|then updates? (?:it|the (?:row|record)))\b"
)
_OVERWRITES = Pattern(
    r"\b(?:last|latest)[- ](?:write|writer|save|update|edit)[- ]wins\b"
    r"|\bwh(?:ich|o)ever\b.*\blast\b.*\b(?:wins|overwrites)\b"
    r"|\b(?:both|each|two|concurrent)\b.{0,60}\boverwrites? (?:the (?:whole|entire|same)|each other)\b"
    r"|\b(?:later|second) (?:write|save|update|edit) overwrites the (?:earlier|first|other)\b"
)
_PAST = Pattern(r"^\W*(?:root )?cause\b|\b(?:was|were) (?:an? |doing |using )|\bpreviously\b")
_BY_NAME = Pattern(r"\bread[- ]modify[- ]write")
_TWO_PLACES = Pattern(r"\bboth\b|\b(?:to|in|into) .* and ")
_RIVALS = Pattern(r"\b(?:two|both|several|multiple|concurrent\w*|simultaneous\w*|same|each other|whichever|whoever)\b")
_SERIALISED = Pattern(
    r"\block(s|ed|ing)?\b|for update|atomic|compare[- ]and|optimistic|\bversion (column|check|number|field)|\betag"
    r"|if-match|serializable|mutex|single[- ](writer|owner|user|thread|process)|acceptable"
    r"|\b(which|that|this) is fine\b"
)
_FAULTS = (
    (
        DOUBLE_WRITE,
        _TWO_STORES,
        _KEPT_IN_STEP,
        "writes to two places with nothing to keep them in step",
        "When the second write fails, or two requests interleave, the copies disagree and stay that way.",
        "Write both in one transaction, or name one as the source of truth and feed the other from an outbox.",
    ),
    (
        READ_MODIFY_WRITE,
        _READS_THEN_WRITES,
        _SERIALISED,
        "reads, changes and writes back a value with no lock",
        "Two requests that read at the same time both start from the old value, and one update is lost.",
        "Make the change in one statement, or lock the row when reading it.",
    ),
    (
        LAST_WRITE_WINS,
        _OVERWRITES,
        _SERIALISED,
        "lets the last write win",
        "When two writers start from the same state, the later one silently erases the other's change.",
        "Check a version on each write and reject a stale one, or write only the fields that changed.",
    ),
)


def described_races(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        actions = [each for each in survey.actions(phase) if not each.is_heading]
        for check, fault, cure, title, rationale, fix in _FAULTS:
            # The read, the change and the write are often three steps of a list.
            said = _first_statement(fault, actions, steps=3 if check is READ_MODIFY_WRITE else 1)
            if said is None or cure.search(survey.around(phase)):
                continue
            sentence, is_in_one_sentence = said
            concern = check.at(survey.quote(sentence), phase.number, f"{phase.label} {title}", rationale, fix)
            is_whole = phase.ships_alone or is_in_one_sentence
            concern = concern.doubted("its steps may have nothing to do with each other", unless=is_whole)
            yield concern.doubted(MAY_BE_HANDLED, unless=_is_spelt_out(check, phase, sentence))


def _first_statement(fault: Pattern, actions: list[Sentence], steps: int) -> tuple[Sentence, bool] | None:
    """The sentence in which the fault starts to be proposed, and whether it ends there too."""
    for position, sentence in enumerate(actions):
        text = " ".join(each.text for each in actions[position : position + steps])
        found = fault.search(text)
        if found and found.start() < len(sentence.text) and not (NEGATED.search(text) or _PAST.search(sentence.text)):
            return sentence, found.end() <= len(sentence.text)
    return None


def _is_spelt_out(check: Check, phase: Phase, sentence: Sentence) -> bool:
    """Alone, a term such as "dual-write" names a technique that the author knows and has chosen."""
    if check is READ_MODIFY_WRITE:
        return sentence.is_plain and (not _BY_NAME.search(sentence.text) or phase.ships_alone)
    parties = _TWO_PLACES if check is DOUBLE_WRITE else _RIVALS
    return sentence.is_plain and phase.ships_alone and bool(parties.search(sentence.text))
