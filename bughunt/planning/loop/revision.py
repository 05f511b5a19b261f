"""The revised plan: `fix`'s edits and tests in its code blocks, in the template's order, with no commentary."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.engine.results import Reported
from bughunt.planning.loop.commentary import without_commentary
from bughunt.planning.loop.template import in_order_of
from bughunt.planning.review import Review
from bughunt.planning.stages import Code

TEMPLATE_FILE = "PLAN-TEMPLATE.md"


class Replacement(NamedTuple):
    """Of a file's lines from `start` up to `end`, which count from 0."""

    start: int
    end: int
    lines: list[str]


def revised(review: Review, rules: Sequence[Rule], wanted: set[str]) -> dict[str, str]:
    """The text of each file. `wanted` holds the ids of the concerns to mend."""
    survey = review.survey
    edits: dict[str, list[Replacement]] = {name: [] for name in survey.plan.documents}
    for code in survey.product:
        findings = [finding for key, home, finding in review.reported if home is code and key in wanted]
        block = code.snippet.block
        if findings and block.is_fenced and block.language != "diff":
            edits[block.file] += _mended(code, findings, rules, survey.plan.documents[block.file].lines)
    templates = sorted(survey.repo.named(TEMPLATE_FILE), key=lambda path: path.count("/"))
    texts = {}
    for name, document in survey.plan.documents.items():
        lines = list(document.lines)
        for start, end, new in sorted(edits[name], key=lambda each: each[:2], reverse=True):
            lines[start:end] = new
        text = without_commentary(name, "\n".join(lines))
        texts[name] = in_order_of(survey.repo.text(templates[0]), name, text) if templates else text
    return texts


def _mended(code: Code, findings: list[Reported], rules: Sequence[Rule], lines: list[str]) -> list[Replacement]:
    from bughunt.fixes.mending import mended

    mending = mended(code.repo, rules, findings)
    if set(mending.contents) != {code.module.path}:
        return []  # Nothing was fixed, or the fix needs a file that is not this block.
    snippet, block = code.snippet, code.snippet.block
    margin = re.sub(r"[^>\s]", " ", re.split(r"```|~~~", lines[block.line - 2])[0])
    old, new = snippet.source.split("\n"), mending.contents[code.module.path].decode().split("\n")
    shown = block.text.split("\n")[:-1]
    edits = []
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        shift = snippet.shift - 4 * (start < snippet.offset and code.module.is_python)
        top, bottom = (min(max(each - snippet.offset, 0), len(shown)) for each in (start, end))
        if " ".join(old[start:end]).split() != " ".join(shown[top:bottom]).split():
            return []  # The edit reaches into the wrapper, or into lines that show the wrong way.
        written = [(margin + _unshifted(line, shift)).rstrip() for line in new[first:last]]
        edits.append(Replacement(block.line - 1 + top, block.line - 1 + bottom, written))
    tests = [(margin + line).rstrip() for line in _tests(code, mending.fixed)]
    after = block.line + len(shown)
    return [*edits, Replacement(after, after, tests)]


def _unshifted(line: str, shift: int) -> str:
    return line.removeprefix(" " * shift) if shift >= 0 else " " * -shift + line


def _tests(code: Code, fixed: Sequence[Reported]) -> Iterator[str]:
    """A test imports the code by its module's name, so the plan must say which file the block is for."""
    from bughunt.fixes.regression.writer import regression_test

    if not code.snippet.target or code.snippet.offset:
        return
    stand_in, real = (
        posixpath.splitext(posixpath.basename(each))[0] for each in (code.module.path, code.snippet.target)
    )
    for test in dict.fromkeys(filter(None, (regression_test(code.repo, finding) for finding in fixed))):
        path, text = (each.replace(stand_in, real) for each in test)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        yield from ("", f"Create `{path}`. `pytest {path}` must pass:", "", f"{fence}python")
        yield from (*text.rstrip("\n").split("\n"), fence)
