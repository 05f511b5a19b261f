"""A plan: its files, cut into phases."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from bughunt.core.pattern import Pattern
from bughunt.planning.document import Block, Document, Heading, Piece, Sentence

MAIN_FILE = "plan.md"
MARKDOWN_SUFFIXES = (".md", ".markdown")
PHASE_FILE = Pattern(r"phase[-_ ]?((\d{1,4})(?:[a-z](?![a-z])|\.\d{1,4})?)[^/]*\.(?:md|markdown)")
REVIEW_HEADING = Pattern(r"\W*(?:\d+\W+)?red[- ]?team(?:ing)?\s+(?:review|findings)")
_FOREIGN_NAME = 24
"""Letters that a name or a quotation may take up in an English text."""
_UNITS = ("phase", "milestone", "stage", "task", "step", "part", "pr")
_STEP_OF_ONE_CHANGE = Pattern(r"\W*(?:\d[\d.]*\s+)?(?:task|step|part)\b")
_OF_PRODUCTION = Pattern(
    r"(?m)\b(?:in|on|to|against) (?:the )?prod(?:uction)?\b(?! (?:build|mode|code))|^(?:roll ?back|back ?out)\b"
)
_KEYSTROKE = Pattern(r"(?m)^\s*[-*] \[[ x]\] \*\*\w+ \d|\bgit commit\b")
_KEYSTROKES_OF_A_WORKLIST = 3
_LONGEST_RELEASE = 8000
_LONGEST_ROLLOUT = 16_000
"""In characters."""
_NUMBER = r"\d{1,4}[a-z]?(?:\.\d+)?|(?<=phase )(?-i:[IVX]{2,4}|[A-Z]\d?)(?!-\w)"
PHASE_HEADING = Pattern(rf"\W*(?:\d[\d.]*\s+)?({'|'.join(_UNITS)})[ -]*#?({_NUMBER})\b")
_SET_ASIDE = Pattern(
    r"\bnot (doing|in scope|included)|\bout[- ]of[- ]scope|\bnon-?goals?|\balternatives?\b|^\W*(future|deferred)\b"
    r"|\brejected (option|approach|idea|design)|\bopen questions|\bfollow-?ups?\b|\b(revision|review) (history|log)"
)


class Phase:
    """`order` counts from 1. The text outside every phase is a Phase too, with the order 0."""

    def __init__(self, order: int, number: str, title: str, file: str, line: int) -> None:
        self.order = order
        self.number = number
        self.title = title
        self.file = file
        self.line = line
        self.sections: list[Heading] = []
        """Those that bear its number; empty if it is a whole file."""
        self.sentences: list[Sentence] = []
        self.blocks: list[Block] = []
        self.ships_alone = False
        """Whether it is a release, with its own tests and backout, and not one task or chapter of a larger change."""

    @property
    def label(self) -> str:
        return f"phase {self.number}" if self.number else "the plan"

    @cached_property
    def prose(self) -> str:
        return "\n".join(sentence.text for sentence in self.sentences)

    @cached_property
    def is_english(self) -> bool:
        """Whether a word that its prose lacks can be taken as unsaid."""
        letters = [each for each in self.prose if each.isalpha()]
        allowed = max(len(letters) // 100, min(len(letters) // 4, _FOREIGN_NAME))
        return sum(not each.isascii() for each in letters) <= allowed

    @cached_property
    def text(self) -> str:
        return "\n".join([self.prose, *(block.text for block in self.blocks)])


class Plan:
    """`texts` holds each file by its name. Sections on what will not be done belong to no phase."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.documents = {name: Document(name, texts[name]) for name in sorted(texts, key=_rank)}
        self.main = next(iter(self.documents), MAIN_FILE)
        self.general = Phase(0, "", "", self.main, 1)
        self.phases: list[Phase] = []
        self.review: list[Sentence] = []
        """What stands under a Red Team Review heading."""
        is_split = len(texts) > 1
        for document in self.documents.values():
            numbered = PHASE_FILE.fullmatch(document.name) if is_split else None
            title = document.headings[0] if document.headings else Heading(document.name, 1, 1, 1)
            own = self._phase(_number(numbered[1]), document, title) if numbered else self.general
            headings = [] if is_split else _phase_headings(document)
            if not is_split and not headings:
                own = self._phase("", document, title)
            # A heading that repeats a number, as under "Rollback", adds to that phase.
            by_number: dict[str, Phase] = {}
            for number, heading in headings:
                by_number[number] = by_number.get(number) or self._phase(number, document, heading)
                by_number[number].sections.append(heading)
            reviews = [
                range(each.line, end_of_review(document, each))
                for each in document.headings
                if REVIEW_HEADING.match(each.title) and each.title != document.title
            ]
            for piece in document.pieces:
                if any(piece.line in each for each in reviews):
                    self.review += [piece] if isinstance(piece, Sentence) else []
                    continue
                around = (by_number[number] for number, each in headings if each.line <= piece.line < each.end)
                self._place(piece, next(around, own), document)

    @property
    def parts(self) -> list[Phase]:
        return [self.general, *self.phases]

    @property
    def english_phases(self) -> list[Phase]:
        return [phase for phase in self.phases if phase.is_english and self.general.is_english]

    def numbered(self, number: str) -> list[Phase]:
        """An empty number stands for the text outside the phases, and for a file that has none."""
        return [each for each in self.parts if each.number == number]

    def sentences(self) -> Iterator[tuple[Phase, Sentence]]:
        return ((phase, sentence) for phase in self.parts for sentence in phase.sentences)

    @cached_property
    def text(self) -> str:
        return "\n".join(phase.text for phase in self.parts)

    @cached_property
    def is_worklist(self) -> bool:
        """Numbered boxes to tick and commits to make: it tells how to build one branch, not how to ship it."""
        steps = sum(len(_KEYSTROKE.regex.findall(each.text)) for each in self.documents.values())
        return steps >= _KEYSTROKES_OF_A_WORKLIST

    @cached_property
    def speaks_of_production(self) -> bool:
        return any(_OF_PRODUCTION.search(each.prose) for each in self.parts)

    def releases(self) -> list[Phase]:
        """Very long phases are chapters. Tasks count only in a plan of moderate length that speaks of production."""
        short = [each for each in self.phases if len(each.text) <= _LONGEST_RELEASE]
        if sum(len(each.text) for each in short) * 2 < sum(len(each.text) for each in self.phases):
            return []
        if self.is_worklist:
            return [each for each in short if each.number and _OF_PRODUCTION.search(each.prose)]
        if len(self.text) <= _LONGEST_ROLLOUT and self.speaks_of_production:
            return short
        return [each for each in short if each.number and not _STEP_OF_ONE_CHANGE.match(each.title)]

    def _phase(self, number: str, document: Document, heading: Heading) -> Phase:
        self.phases.append(Phase(len(self.phases) + 1, number, heading.title, document.name, heading.line))
        return self.phases[-1]

    def _place(self, piece: Piece, phase: Phase, document: Document) -> None:
        titles = [title for title in piece.headings if title != document.title and not PHASE_HEADING.match(title)]
        if any(_SET_ASIDE.search(title) for title in titles if title != document.headings[0].title):
            return
        if isinstance(piece, Block):
            phase.blocks.append(piece)
        elif not (len(piece.lead) < 40 and _SET_ASIDE.search(piece.lead)):
            phase.sentences.append(piece)


def end_of_review(document: Document, review: Heading) -> int:
    """A review may list its findings under the phases' headings. A phase that is nowhere else was added after it."""
    phases = [] if PHASE_FILE.fullmatch(document.name) else _phase_headings(document)
    elsewhere = {number for number, each in phases if not review.line < each.line < review.end}
    return next((each.line for number, each in phases if elsewhere and number not in elsewhere), review.end)


def _rank(name: str) -> tuple[int, str, str]:
    numbered = PHASE_FILE.fullmatch(name)
    return (int(numbered[2]), _number(numbered[1]), name.lower()) if numbered else (-1, "", name.lower())


def _phase_headings(document: Document) -> list[tuple[str, Heading]]:
    """Those of the largest unit that the file uses, at the level where it has most of them."""
    found = [(match, each) for each in document.headings if (match := PHASE_HEADING.match(each.title))]
    for unit in _UNITS:
        own = [(_number(match[2]), each) for match, each in found if match[1].lower() == unit]
        own = [(n, each) for n, each in own if each is not document.headings[0] or each.level > 1 or len(own) > 1]
        if own:
            levels = sorted({each.level for _, each in own})
            best = max(levels, key=lambda level: len({n.split(".")[0] for n, each in own if each.level == level}))
            return [(number, each) for number, each in own if each.level == best]
    return []


def _number(written: str) -> str:
    return re.sub(r"^0+(?=\d)", "", written.lower()) if written[0].isdigit() else written
