"""Takes reviewers' commentary out of a plan's file, and puts its sections in a template's order."""

from __future__ import annotations

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.planning.document import Document, Heading
from bughunt.planning.plan import REVIEW_HEADING

_HISTORY = Pattern(
    r"\W*(?:(?:review(?:er)?s?'?s?|red[- ]?team) (?:notes|comments|feedback|history|log)"
    r"|(?:revision|version|pass) history"
    r"|changes (?:since|from) (?:v|version |pass )\d+)\W*$"
)
_LOG = Pattern(r"\W*(?:change ?log|history|revisions)\W*$")
_REVISION = Pattern(r"\W*(?:v|version |rev(?:ision)? |pass )\d+\b(?!\.\d)")
_COMMENT = Pattern(r"\s*(?:>|<!--)\W*(?:reviewer|review (?:note|comment)|red[- ]?team|pass \d+\b)")
_PLACEHOLDER = Pattern(r"[\[<{].*")


def without_commentary(name: str, text: str) -> str:
    document = Document(name, text)
    spans = [
        (each.line, each.end)
        for each in document.headings
        if REVIEW_HEADING.match(each.title) or _HISTORY.match(each.title) or _lists_revisions(document, each)
    ]
    spans += [(start, end) for start, end in document.asides if _COMMENT.match(document.lines[start - 1])]
    dropped = {line for start, end in spans for line in range(start, end)}
    kept = "\n".join(line for number, line in enumerate(document.lines, 1) if number not in dropped)
    return kept.rstrip("\n") + "\n" if dropped else text


def _lists_revisions(document: Document, heading: Heading) -> bool:
    """A section of such a title may instead give the entry for the project's own changelog."""
    entries = [line for line in document.lines[heading.line : heading.end - 1] if line.strip()]
    return bool(_LOG.match(heading.title) and entries) and all(map(_REVISION.match, entries))


def in_order_of(template: str, name: str, text: str) -> str:
    """Sections move among their siblings. One that the template lacks follows the one before it, as do all phases."""
    order = list(dict.fromkeys(_key(each.title) for each in Document("", template).headings))
    document = Document(name, text.rstrip("\n") + "\n")

    def arranged(start: int, end: int, inner: list[Heading]) -> list[str]:
        children: list[Heading] = []
        for each in inner:
            children += [each] if not children or each.line >= children[-1].end else []
        ranked, rank = [], -1
        for child in children:
            rank = order.index(_key(child.title)) if _key(child.title) in order else rank
            below = [each for each in inner if child.line < each.line < child.end]
            ranked.append((rank, child.line, arranged(child.line, child.end, below)))
        own = document.lines[start - 1 : (children[0].line if children else end) - 1]
        return own + [line for _, _, lines in sorted(ranked) for line in lines]

    result = "\n".join(arranged(1, len(document.lines) + 1, document.headings)).rstrip("\n") + "\n"
    return text if result == document.text else result


def _key(title: str) -> tuple[str, ...]:
    """`2. Rollback` is `Rollback`, and `Phase 3: Ship` is `Phase N: <name>`."""
    own = tuple(word for word in words(_PLACEHOLDER.regex.sub("", title)) if not word.isdigit())
    return own[:1] if own[:1] in (("phase",), ("task",), ("step",), ("milestone",)) else own
