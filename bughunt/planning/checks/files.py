"""Files and line references that the plan relies on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from bughunt.core.naming import counted
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern
from bughunt.planning.mentions import (
    NAMED_BY_FOLDER,
    SOURCE_FILE,
    Intent,
    Mention,
    is_hedged,
    misspelling_of,
    words_of,
)
from bughunt.planning.snippets import ELISION, Snippet, stated_target
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_test, is_vendored

MISSING_FILE = Check("missing-file", Axis.CLAIMS, Severity.HIGH)
MISSING_LINE = Check("missing-line", Axis.CLAIMS, Severity.MEDIUM)
NOT_KEPT = Pattern(
    r"(^|/)(\.|dist/|build/|out/|tmp/|coverage/|path/to/|gen/|\w*generated)|x{3}|yyyy|nnn|\.\.\.|\.local\."
)
_DATA = Pattern(r"\.(md|txt|json|ya?ml|html|ini|cfg|toml)$")
_DATED_NOTE = Pattern(r"\d{4}-\d\d-\d\d[^/]*\.md$")
WRITES_TESTS = Pattern(r"\b(?:write|add|create) (?:[\w-]+ ){0,5}tests?\b")
_DELETES = Pattern(r"(?:delete|remove) (?:the file )?`?")
_MAKING = Pattern(r"^\W*add\b|\b(creat\w+|new|renam\w+|mov(?:e|ed|ing)|generat\w+|split|extract\w*)\b")
_CREATES = Pattern(r"\W*create:?\W*")
_LISTED_TO_MODIFY = Pattern(r"\W*(?:modify|edit):\W*")


def missing_files(survey: Survey) -> Iterator[Concern]:
    miscased: set[str] = set()
    for mention in survey.files:
        name = mention.name
        if survey.matching(name) or NOT_KEPT.search(name) or is_vendored(name) or name in survey.plan.documents:
            continue
        if mention.test or is_ignored(survey, name) or _is_in_submodule(survey, name) or _is_compiled(survey, name):
            continue
        if real := survey.in_other_case(name):
            top = name.lower().partition("/")[0]
            is_made = any(each.name == name and each.intent is Intent.CREATES for each in survey.files)
            if top not in miscased and mention.is_relied_on and not is_made:
                miscased.add(top)  # One habit is one finding.
                yield _miscased(survey, mention, real)
            continue
        alike = [each for each in survey.files if _may_be_one_file(survey, name, each.name)]
        makers = [each.phase for each in alike if each.intent is Intent.CREATES]
        if makers:
            first = min((phase for phase in makers if phase.order), key=lambda phase: phase.order, default=None)
            is_first = mention is next(each for each in alike if each.phase.order) if first else False
            if (
                first
                and is_first
                and mention.is_relied_on
                and not (mention.intent is Intent.USES and _DATA.search(name))
                and mention.phase.order < first.order
            ):
                is_created = any(each.name == name and _CREATES.fullmatch(each.before) for each in alike)
                is_proven = is_created and mention.phase.ships_alone and bool(SOURCE_FILE.search(name))
                yield needed_too_early(survey.quote_mention(mention), mention.phase, name, first, is_proven=is_proven)
            continue
        if mention is alike[0] and not _is_drawn(survey, name) and not _is_given(survey, name, alike):
            yield from _absent(survey, mention, alike)


def _is_compiled(survey: Survey, name: str) -> bool:
    """TypeScript's imports name a file by what it is compiled to."""
    return name.endswith(".js") and any(survey.matching(name.removesuffix("js") + each) for each in ("ts", "tsx"))


def _may_be_one_file(survey: Survey, absent: str, other: str) -> bool:
    base = posixpath.basename(absent)
    if posixpath.basename(other) != base:
        return False
    is_same_path = f"/{absent}".endswith(f"/{other}") or other.endswith(f"/{absent}")
    return is_same_path or not NAMED_BY_FOLDER.fullmatch(base.partition(".")[0])


def _miscased(survey: Survey, mention: Mention, real: str) -> Concern:
    return MISSING_FILE.at(
        survey.quote_mention(mention),
        mention.phase.number,
        f"`{mention.name}` is in the wrong letter case",
        f"The file is `{real}`. Git and Linux tell the two apart, so a step that uses this path misses the file.",
        f"Write `{real}`, and likewise for the other paths in that folder.",
        mention.name,
    )._replace(severity=Severity.MEDIUM, is_slip=True)


def _absent(survey: Survey, mention: Mention, alike: list[Mention]) -> Iterator[Concern]:
    """`alike` holds every mention of a file of that name."""
    name, is_needed = mention.name, _must_exist(survey, mention, alike)
    slip = _misspelt_neighbour(survey, name) if mention.is_sure else ""
    if not (is_needed or slip or (mention.is_sure and _DELETES.fullmatch(mention.before))):
        return
    near = slip or nearest_file(survey, name)
    concern = MISSING_FILE.at(
        survey.quote_mention(mention),
        mention.phase.number,
        f"`{name}` does not exist",
        f"{mention.phase.label} relies on `{name}`, which is not in the repository and which no phase creates.",
        f"Did you mean `{near}`?" if near else "Correct the path, or say which phase creates the file.",
        name,
    )._replace(severity=Severity.MEDIUM if mention.intent is Intent.USES else Severity.HIGH)
    is_misplaced = slip or posixpath.basename(near) == posixpath.basename(name)
    concern = concern._replace(is_slip=bool(is_misplaced))
    # An aside often hedges a path, and a new test is often listed among the files to change.
    is_needed &= not mention.after.lstrip("` ").startswith("(") and bool(is_misplaced or not is_test(name))
    is_moved = posixpath.basename(near) == posixpath.basename(name) and bool(SOURCE_FILE.search(name))
    is_needed &= all((each.is_relied_on or is_moved) and not _MAKING.search(_words_near(each)) for each in alike)
    # A list of files to modify leaves no doubt, whatever else names the file in passing.
    is_listed = any(_LISTED_TO_MODIFY.fullmatch(each.before) and _is_unqualified(each) for each in alike)
    is_needed |= is_listed and _must_exist(survey, mention, alike) and all(map(_is_unqualified, alike))
    concern = concern.doubted("the plan may mean to create it", unless=is_needed)
    stem = re.escape(posixpath.basename(name).partition(".")[0])
    is_sought = re.search(rf"\bfind .{{0,200}}-i?name \W{{0,3}}{stem}", survey.plan.text)
    concern = concern.doubted("the plan looks for it", unless=not is_sought)
    concern = concern.doubted("a page of documentation is as easily started", unless=not name.endswith(".md"))
    concern = concern.doubted(
        "the plan only refers to it", unless=slip or mention.intent is Intent.CHANGES or mention.line
    )
    yield concern.doubted(MAY_BE_UNCOMMITTED, unless=is_misplaced)


def _is_unqualified(mention: Mention) -> bool:
    return mention.is_sure and not is_hedged(mention.after) and not _MAKING.search(_words_near(mention))


def _words_near(mention: Mention) -> str:
    return words_of(f"{mention.sentence.text} {mention.sentence.headings[-1:]}")


def is_ignored(survey: Survey, name: str) -> bool:
    """Whether git is told to leave it out, as with a local settings file."""
    lines = (
        line.strip().strip("/")
        for path in survey.repo.named(".gitignore")
        for line in survey.repo.text(path).split("\n")
    )
    return any(fnmatchcase(f"/{name}/", f"*/{line}/*") for line in lines if line.strip("*/") and line[0] not in "#!")


def _is_in_submodule(survey: Survey, name: str) -> bool:
    folders = re.findall(r"(?m)^\s*path\s*=\s*(\S+)", survey.repo.text(".gitmodules"))
    return any(name.startswith(f"{folder}/") for folder in folders)


def _must_exist(survey: Survey, mention: Mention, alike: list[Mention]) -> bool:
    if (
        not mention.is_relied_on
        or "git mv " in survey.plan.text
        or any(each.intent is Intent.REMOVES for each in alike)
    ):
        return False
    if _DATED_NOTE.search(mention.name):
        return False  # Working notes are often left uncommitted.
    if mention.intent is Intent.CHANGES and not _DATA.search(mention.name):
        return True
    if mention.intent is Intent.USES and "test" in mention.name and WRITES_TESTS.search(mention.phase.prose):
        return False
    if _DATA.search(mention.name) and mention.intent is Intent.USES:
        return False  # Often made at run time, or kept outside the repository.
    folder = posixpath.dirname(mention.name)
    if (
        mention.intent is Intent.USES
        and not mention.line
        and len(mention.before.split()) <= 3
        and ":" in mention.before
    ):
        return False  # An inventory, which may be of another project.
    top = folder.partition("/")[0]
    # A path that starts elsewhere may be a library's or another project's.
    return bool(folder) and any(
        path.startswith(f"{top}/") or f"/{folder}/" in path for path in survey.repo.snapshot.files
    )


def _is_drawn(survey: Survey, name: str) -> bool:
    """Whether a block makes the file: as its target, in a tree of folders or in a command."""
    base = re.escape(posixpath.basename(name))
    made = re.compile(rf"(?:[\u2500>]|\b(?:touch|mv|cp)\b.*|^)[ \t]*(?:\S*/)?{base}(?!\w)", re.MULTILINE)
    return any(made.search(block.text) for phase in survey.plan.parts for block in phase.blocks)


def _is_given(survey: Survey, name: str, alike: list[Mention]) -> bool:
    """Whether a block bears the file's name, and nothing says that the block is a change to it."""
    blocks = (each.block for each in survey.snippets if each.target == name and not _is_excerpt(each))
    is_changed = any(each.intent is Intent.CHANGES or each.line for each in alike)
    return not is_changed and any(stated_target(each) == name for each in blocks)


def _is_excerpt(snippet: Snippet) -> bool:
    return snippet.block.language == "diff" or bool(ELISION.search(snippet.block.text))


def _misspelt_neighbour(survey: Survey, name: str) -> str:
    folder, base = posixpath.split(name)
    beside = (path for path in survey.repo.snapshot.sorted_paths if posixpath.dirname(path) == folder)
    stem, suffix = posixpath.splitext(base)
    stems = {posixpath.basename(path).removesuffix(suffix): path for path in beside if path.endswith(suffix)}
    return stems.get(misspelling_of(stem, stems), "")


def nearest_file(survey: Survey, name: str) -> str:
    """By the file's own name first, and then by its folders. A test is not mistaken for the code that it tests."""
    stem, suffix = posixpath.splitext(posixpath.basename(name))
    paths = [path for path in survey.repo.snapshot.sorted_paths if path.endswith(suffix)]
    stems = {path: posixpath.basename(path).removesuffix(suffix) for path in paths if is_test(path) == is_test(name)}
    if NAMED_BY_FOLDER.fullmatch(stem):
        tail = "/" + "/".join(name.split("/")[-2:])
        stems = {path: each for path, each in stems.items() if each != stem or f"/{path}".endswith(tail)}
    known = sorted(set(stems.values()))
    near = [stem] if stem in known else get_close_matches(stem, known, n=3, cutoff=0.8)
    return next(iter(get_close_matches(name, [path for path in stems if stems[path] in near], n=1, cutoff=0.5)), "")


def missing_lines(survey: Survey) -> Iterator[Concern]:
    for mention in (each for each in survey.files if each.line and not each.is_removed):
        paths = [path for path in survey.matching(mention.name) if path.endswith(mention.name)]
        lengths = {path: len(survey.repo.text(path).splitlines()) for path in paths}
        changed_before = any(
            each.name == mention.name and 0 < each.phase.order < mention.phase.order for each in survey.files
        )
        if lengths and mention.line > max(lengths.values()) + 1 and not changed_before:
            path = max(lengths, key=lambda each: lengths[each])
            yield (
                MISSING_LINE.at(
                    survey.quote_mention(mention),
                    mention.phase.number,
                    f"`{posixpath.basename(path)}` has no line {mention.line}",
                    f"The plan points at line {mention.line} of `{path}`, which has {counted(lengths[path], 'line')}.",
                    "Read the file again, and name the function rather than the line.",
                    path,
                )
                .doubted("another file may have that name", unless="/" in mention.name)
                .doubted(MAY_BE_UNCOMMITTED)
            )
