"""What the rest of a phase says about a block. Authors mend or hedge one in words more often than in the block."""

from __future__ import annotations

import re

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Evidence
from bughunt.planning.plan import Phase, Plan
from bughunt.planning.snippets import Snippet

_REPORTS_A_RUN = Pattern(r"run:|(?:\w+ ){0,3}commit\b")
_TO_BE_CHECKED = Pattern(
    r"\b(?:adapt|adjust|confirm|verify|check|match|use)\b[^.]{0,50}\b(?:imports?|(?:actual|real|exact) (?:[\w/]+ )?"
    r"(?:names?|paths?|exports?|helpers?|api))\b|\b(?:names?|paths?|imports?|exports?)\b[^.]{0,40}\b(?:differs?|different)\b"
    r"|\b(?:add|fix|update) (?:\w+ ){0,2}(?:missing|necessary|needed|required) imports\b|\bimports (?:\w+ )?omitted\b"
    r"|\bverify (?:\w+ ){0,3}names\b|\bnames\b.{0,120}\bmust be (?:verified|checked)\b"
    r"|\bdepending on (?:the )?(?:current|actual|existing)\b"
)
_EXPECTED = Pattern(r"(?:expected|expect)\b[^:]{0,20}:")
_FAILS = Pattern(
    r"(?<!\bno )(?<!\b0 )(?<!\bzero )(?<!\bwithout )\b(?:fail(?:s|ures?|ing)?|errors?|red)\b|[a-z]error\b"
    r"|\bcannot (?:find|resolve)\b"
)
_FALLBACK = Pattern(
    r"\W*(?:(?:or|otherwise|alternatively|fall ?back)\b"
    r"|if\b.*(?:n't\b|\b(?:differ\w*|not|no|missing|absent|instead|unavailable)\b))"
)
_MAY_BE_SKIPPED = Pattern(r"\bskip (?:\w+ )?if\b|\bif (?:applicable|available|present)\b")
_PREREQUISITE = Pattern(
    r"\b(?:requires?|prerequisites?|dependencies(?=:)|depends on|builds on|assumes|blocked by)\b[^.]{0,60}?"
    r"(?:\bphase[- ](\d\w*)|\bplan\b|\bplans/|\b(?:sub-?(?:project|spec)|pr|block|sprint|milestone) #?\d)"
)
_IGNORES_ERRORS = Pattern(
    r"^\W*ignore\b.{0,60}\berrors?\b|\b(?:errors?|fail\w*)\b.{0,80}\b(?:is|are|'s) (?:expected|fine|ok)\b"
    r"|\b(?:don't|do not|doesn't|does not|won't) exist yet\b.*\bstubs?\b"
)
_SUCCEEDS = Pattern(r"\b(?:pass\w*|green|clean\w*|succe\w+|no|zero|without|0)\b")


def _notes_after(snippet: Snippet) -> list[str]:
    return [each.text for each in snippet.phase.sentences if each.line > snippet.block.line]


def is_named_after(snippet: Snippet, name: str) -> bool:
    return any(name in note and not _REPORTS_A_RUN.match(note) for note in _notes_after(snippet))


def is_to_be_checked(snippet: Snippet) -> bool:
    """The reader is told to hold the block's names or imports against the code."""
    return any(map(_TO_BE_CHECKED.search, (snippet.block.lead, *_notes_after(snippet))))


def has_fallback(plan: Plan, evidence: Evidence) -> bool:
    """In a comment on the next line, or in the next sentence."""
    document = plan.documents[evidence.file]
    comments = [each for each in document.lines[evidence.line :][:1] if each.lstrip().startswith(("#", "//"))]
    later = [each.text for each in document.pieces if each.line > evidence.line]
    return any(_FALLBACK.match(each) or _MAY_BE_SKIPPED.search(each) for each in (*comments, *later[:1]))


def names_a_prerequisite(plan: Plan) -> bool:
    """Another plan, or a phase that is not one of its own."""
    own = {each.number for each in plan.phases if "phase" in each.title.lower() or len(plan.documents) > 1}
    found = (match for each in plan.general.sentences for match in _PREREQUISITE.regex.finditer(each.text))
    return any((match[1] or "another").lower() not in own for match in found)


def is_expected_to_fail(snippet: Snippet) -> bool:
    """By the last outcome that its phase states. An earlier one may be that of a test which is written first."""
    notes = _notes_after(snippet)
    outcomes = [note for note in notes if _EXPECTED.match(note)]
    is_waved_off = any(map(_IGNORES_ERRORS.search, notes))
    return is_waved_off or any(_FAILS.search(each) and not _SUCCEEDS.search(each) for each in outcomes[-1:])


def points_ahead(snippet: Snippet, later: Phase) -> bool:
    """From the block on, its phase refers to the later one, as in "goes green with task 4"."""
    unit = re.match(r"\W*(?:\d[\d.]*\s+)?([A-Za-z]+)", later.title)
    cited = rf"(?i)\b{unit[1] if unit else 'phase'}s? ?(?:\d+ ?(?:[-\u2013,/&]|and) ?)*{re.escape(later.number)}(?!\d)"
    cited += r"|\buntil (?:\w+ )?(?:later|next|subsequent|following) (?:task|phase|step)"
    cited += r"|\b(?:temporarily|intentional)\b"
    return any(re.search(cited, text) for text in (snippet.block.lead, snippet.block.text, *_notes_after(snippet)))
