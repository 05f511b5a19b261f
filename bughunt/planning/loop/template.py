"""Puts the sections of a plan's file in a template's order."""

from __future__ import annotations

from collections.abc import Sequence

from bughunt.core.pattern import Pattern
from bughunt.planning.document import Document, Heading
from bughunt.planning.plan import PHASE_HEADING

_PLACEHOLDER = Pattern(r"[\[<{].*")
_WORD = Pattern(r"[^\W\d_]+")
_ANY_PHASE = Pattern(r"(?:phase|milestone|stage|task|step|part|pr)(?: [nx]\b.*)?")
_PHASE = "phase"


def in_order_of(template: str, name: str, text: str) -> str:
    """Sections move among their siblings. The phases keep their order."""
    model = Document("", template).headings
    document = Document(name, text.rstrip("\n") + "\n")

    def arranged(start: int, end: int, inner: list[Heading]) -> list[str]:
        children = _outermost(inner)
        lines = document.lines[start - 1 : (children[0].line if children else end) - 1]
        ranks = _ranks(children, model) if children else []
        is_reordered = ranks != sorted(ranks)
        for _, child in sorted(zip(ranks, children, strict=True), key=lambda each: each[0]):
            # With no blank line, an underlined heading would take in the paragraph that now stands before it.
            lines += [""] if is_reordered and lines and lines[-1].strip() else []
            lines += arranged(child.line, child.end, _below(child, inner))
        return lines

    result = "\n".join(arranged(1, len(document.lines) + 1, document.headings)).rstrip("\n") + "\n"
    # A last section may leave a fence or a comment open, which would swallow whatever is put after it.
    is_intact = result != document.text and len(Document(name, result).headings) == len(document.headings)
    return result if is_intact else text


def _ranks(siblings: Sequence[Heading], model: Sequence[Heading]) -> list[int]:
    """One that the template lacks follows the one before it, and so does one that each phase has after it."""
    keys = [_key(each.title) for each in siblings]
    # A template may have "Risks" within a phase and again after the phases.
    families = [_outermost(model), *(_outermost(_below(each, model)) for each in model)]
    nearest = max(families, key=lambda family: len({_key(each.title) for each in family}.intersection(keys)))
    places = {key: each.line for each in (*reversed(model), *reversed(nearest)) if (key := _key(each.title))}
    ranks, rank = [], 0
    for key in keys:
        if key == _PHASE:
            rank = places.setdefault(key, rank)
        elif keys.count(key) == 1:
            rank = places.get(key, rank)
        ranks.append(rank)
    return ranks


def _outermost(headings: Sequence[Heading]) -> list[Heading]:
    found: list[Heading] = []
    for each in headings:
        found += [each] if not found or each.line >= found[-1].end else []
    return found


def _below(parent: Heading, headings: Sequence[Heading]) -> list[Heading]:
    return [each for each in headings if parent.line < each.line < parent.end]


def _key(title: str) -> str:
    """`2. Rollback` is `Rollback`, and `Stage 3: Ship` is `Phase N: <name>`."""
    own = " ".join(_WORD.regex.findall(_PLACEHOLDER.regex.sub("", title).lower()))
    return _PHASE if PHASE_HEADING.match(title) or _ANY_PHASE.fullmatch(own) else own
