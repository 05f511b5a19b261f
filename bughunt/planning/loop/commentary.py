"""Takes reviewers' commentary out of a plan's file. A plan may be about reviews or versions, and that text stays."""

from __future__ import annotations

import re

from bughunt.core.pattern import Pattern
from bughunt.planning.document import Block, Document, Heading
from bughunt.planning.plan import PHASE_FILE, PHASE_HEADING, REVIEW_HEADING, end_of_review

_HISTORY = Pattern(
    r"\W*((?:review(?:er)?s?'?s?|red[- ]?team) (?:notes|comments|feedback|history|(?:change ?)?log)"
    r"|(?:revision|version|pass) history"
    r"|changes (?:since|from) (?:v|version |pass )\d+)\W*$"
)
_MAY_BE_A_FEATURE = Pattern(r"review (?:comments|notes|feedback|history)|(?:revision|version) history")
_LOG = Pattern(r"\W*(?:change ?log|history|revisions)\W*$")
_REVISION = Pattern(r"\W*(?:v|version |rev(?:ision)? |pass )\d+\b(?!\.\d)")
_DEFINITION = Pattern(r" {0,3}(\[[^\]]+\]):")
_CLOSING_TAG = Pattern(r"\s*</([\w-]+)>\s*")
_LABEL = r"[^:.\n]{0,30}(?::| [\u2014\u2013-] |\*\*)"
_QUOTED_REMARK = Pattern(rf"\s*>\W*(?:reviewer|review (?:note|comment)|red[- ]?team|pass \d+)\b{_LABEL}")
_REMARK = Pattern(rf"[*_]*(?:review(?:er)?|red[- ]?team)(?:'s)? (?:note|comment|feedback)\b{_LABEL}")
_SPAN_OR_HIDDEN_REMARK = Pattern(
    r"`[^`\n]*`|(?P<alone>^)?[ \t]{0,8}(?P<remark><!--[^\w>]{0,20}(?:\w+: )?"
    r"(?:reviewer|review (?:note|comment)|red[- ]?team|validation session|pass \d+)\b"
    r"(?:(?!-->|<!--).){0,4000}-->)(?(alone)\n?)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


def without_commentary(name: str, text: str) -> str:
    document = Document(name, text)
    lines = document.lines
    spans = [(each.line, end_of_review(document, each)) for each in document.headings if _is_commentary(document, each)]
    spans += [(start, end) for start, end in document.quotations if _QUOTED_REMARK.match(lines[start - 1])]
    spans += [(start, end) for start, end in document.paragraphs if _REMARK.match(lines[start - 1])]
    dropped = {line for start, end in spans for line in range(start, end)}
    dropped -= _still_needed(lines, dropped)
    kept = "\n".join(line for number, line in enumerate(lines, 1) if number not in dropped)
    kept = _without_hidden_remarks(name, kept)
    return text if kept == text else kept.rstrip("\n") + "\n"


def _still_needed(lines: list[str], dropped: set[int]) -> set[int]:
    """Links' targets, footnotes and closing tags stand at the end of a file, whichever section is its last."""
    rest = "\n".join(line for number, line in enumerate(lines, 1) if number not in dropped).lower()
    needed: set[int] = set()
    for number in sorted(dropped):
        line = lines[number - 1]
        label, tag = _DEFINITION.match(line), _CLOSING_TAG.fullmatch(line.lower())
        is_open = tag and len(re.findall(rf"<{tag[1]}[ >]", rest)) > rest.count(f"</{tag[1]}>")
        is_continued = number - 1 in needed and line[:1].isspace()
        if (label and label[1].lower() in rest) or is_open or is_continued:
            needed.add(number)
    return needed


def _is_commentary(document: Document, heading: Heading) -> bool:
    if heading.title == document.title:
        return False
    if history := _HISTORY.match(heading.title):
        return not _is_a_feature(document, heading, history[1])
    return bool(REVIEW_HEADING.match(heading.title)) or _lists_revisions(document, heading)


def _is_a_feature(document: Document, heading: Heading, term: str) -> bool:
    """A feature is named in another heading too, or is a part of a phase that shows code."""
    if not _MAY_BE_A_FEATURE.fullmatch(term):
        return False
    above = [each for each in document.headings if each.line < heading.line < each.end]
    is_in_phase = PHASE_FILE.fullmatch(document.name) or any(PHASE_HEADING.match(each.title) for each in above)
    shows_code = any("`" in line for line in document.lines[heading.line : heading.end - 1])
    others = (each.title.lower() for each in document.headings if not _HISTORY.match(each.title) or each in above)
    return bool(is_in_phase and shows_code) or any(term.lower().removesuffix("s") in each for each in others)


def _lists_revisions(document: Document, heading: Heading) -> bool:
    """A section of such a title may instead give the entry for the project's own changelog."""
    entries = [line for line in document.lines[heading.line : heading.end - 1] if line.strip()]
    return bool(_LOG.match(heading.title) and entries) and all(map(_REVISION.match, entries))


def _without_hidden_remarks(name: str, text: str) -> str:
    """An HTML comment may share its line with the plan's own words. One within code is code."""
    blocks = [each for each in Document(name, text).pieces if isinstance(each, Block)] if "<!--" in text else []

    def kept(match: re.Match[str]) -> str:
        if not match["remark"]:
            return match[0]
        line = text.count("\n", 0, match.start()) + 1
        return match[0] if any(each.holds(name, line) for each in blocks) else ""

    return _SPAN_OR_HIDDEN_REMARK.regex.sub(kept, text)
