"""Files, line references and test ids that the plan relies on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from difflib import get_close_matches, ndiff
from fnmatch import fnmatchcase

from bughunt.core.naming import counted, did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.concern import Axis, Check, Concern
from bughunt.planning.document import Piece
from bughunt.planning.mentions import PATH, Intent, Mention
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_vendored

MISSING_FILE = Check("missing-file", Axis.CLAIMS, Severity.HIGH)
MISSING_LINE = Check("missing-line", Axis.CLAIMS, Severity.MEDIUM)
MISSING_TEST = Check("missing-test-id", Axis.CLAIMS, Severity.HIGH)
_NOT_KEPT = Pattern(
    r"(^|/)(\.|dist/|build/|out/|tmp/|coverage/|path/to/|gen/|\w*generated)|x{3}|yyyy|nnn|\.\.\.|\.local\."
)
_DATA = Pattern(r"\.(md|txt|json|ya?ml|html|ini|cfg|toml)$")
_DATED_NOTE = Pattern(r"\d{4}-\d\d-\d\d[^/]*\.md$")
_WRITES_TESTS = Pattern(r"\b(?:write|add|create) (?:[\w-]+ ){0,3}tests?\b")
_TEST_NAME = Pattern(r"\b(?:def|class) (test\w*)")


def missing_files(survey: Survey) -> Iterator[Concern]:
    for mention in survey.files:
        name = mention.name
        if survey.matching(name) or _NOT_KEPT.search(name) or is_vendored(name) or name in survey.plan.documents:
            continue
        if mention.test or _is_ignored(survey, name) or _is_in_submodule(survey, name):
            continue
        alike = [each for each in survey.files if posixpath.basename(each.name) == posixpath.basename(name)]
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
                yield needed_too_early(survey.quote_mention(mention), mention.phase, name, first)
            continue
        near = _nearest_file(survey, name, 0.9)
        is_slip = bool(near) and posixpath.dirname(near) == posixpath.dirname(name) and mention.is_sure
        if mention is alike[0] and (is_slip or _must_exist(survey, mention, alike)) and not _is_drawn(survey, name):
            near = near or _nearest_file(survey, name, 0.6)
            yield MISSING_FILE.at(
                survey.quote_mention(mention),
                mention.phase.number,
                f"`{name}` does not exist",
                f"{mention.phase.label} relies on `{name}`, which is not in the repository and which no phase creates.",
                f"Did you mean `{near}`?" if near else "Correct the path, or say which phase creates the file.",
                name,
            )._replace(severity=Severity.MEDIUM if mention.intent is Intent.USES else Severity.HIGH)


def _is_ignored(survey: Survey, name: str) -> bool:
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
    if mention.intent is Intent.USES and "test" in mention.name and _WRITES_TESTS.search(mention.phase.prose):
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


def _nearest_file(survey: Survey, name: str, cutoff: float) -> str:
    """By the file's own name first, and then by its folders."""
    suffix, base = posixpath.splitext(name)[1], posixpath.basename(name)
    paths = [path for path in sorted(survey.repo.snapshot.files) if path.endswith(suffix)]
    stems = {posixpath.basename(path).removesuffix(suffix) for path in paths}
    near = get_close_matches(base.removesuffix(suffix), sorted(stems), n=3, cutoff=cutoff - 0.08)
    if cutoff > 0.8:
        near = [stem for stem in near if _is_typo(base, stem + suffix) and not re.search(r"\d", stem)]
    candidates = [path for path in paths if posixpath.basename(path).removesuffix(suffix) in near]
    return next(iter(get_close_matches(name, candidates, n=1, cutoff=0)), "")


def _is_typo(written: str, real: str) -> bool:
    return sum(each[0] in "+-" for each in ndiff(list(written), list(real))) <= 2


def missing_lines(survey: Survey) -> Iterator[Concern]:
    for mention in (each for each in survey.files if each.line and not each.is_removed):
        lengths = {path: len(survey.repo.text(path).splitlines()) for path in survey.matching(mention.name)}
        changed_before = any(
            each.name == mention.name and 0 < each.phase.order < mention.phase.order for each in survey.files
        )
        if lengths and mention.line > max(lengths.values()) + 1 and not changed_before:
            path = max(lengths, key=lambda each: lengths[each])
            yield MISSING_LINE.at(
                survey.quote_mention(mention),
                mention.phase.number,
                f"`{posixpath.basename(path)}` has no line {mention.line}",
                f"The plan points at line {mention.line} of `{path}`, which has {counted(lengths[path], 'line')}.",
                "Read the file again, and name the function rather than the line.",
                path,
            )


def missing_test_ids(survey: Survey) -> Iterator[Concern]:
    for phase, piece, written, test in _test_ids(survey):
        paths, maker = survey.matching(written), survey.introduced.get(test.lower())
        known = [name for path in paths for name in _TEST_NAME.regex.findall(survey.repo.text(path))]
        if any(re.search(rf"\b{test}\b", survey.repo.text(path)) for path in paths):
            continue
        if maker and maker.order > phase.order > 0:
            yield needed_too_early(survey.quote(piece, test), phase, test, maker)
        mentions = [each for each in survey.files if each.name.endswith(written) or written.endswith(each.name)]
        # A file that the plan writes to may gain tests that it does not spell out.
        is_written = any(each.intent is Intent.CREATES and each.test in ("", test) for each in mentions)
        is_written |= any(each.before.strip("` ").lower() == "test:" and not each.test for each in mentions)
        is_written |= any(each.name == test and not each.is_relied_on for each in survey.names)
        if not maker and not is_written:
            yield MISSING_TEST.at(
                survey.quote(piece, test),
                phase.number,
                f"The test `{test}` does not exist"
                if paths
                else f"The test file `{posixpath.basename(written)}` does not exist",
                f"`{written}::{test}` is in neither the repository nor the plan, so the command selects no test.",
                f"Correct the id, or give the test.{did_you_mean(test, known)}",
                test if paths else written,
            )


def _test_ids(survey: Survey) -> Iterator[tuple[Phase, Piece, str, str]]:
    for each in survey.files:
        if "test" in each.test.lower() and each.intent is not Intent.REMOVES:
            yield each.phase, each.sentence, each.name, each.test
    for phase in survey.plan.parts:
        for block in phase.blocks:
            commands = (line[:500] for line in block.text.split("\n") if "::" in line and "pytest" in line)
            for match in (match for command in commands for match in PATH.regex.finditer(command) if match["test"]):
                yield phase, block, match["path"], match["test"].rpartition(":")[2]
