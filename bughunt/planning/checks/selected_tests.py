"""The tests that a plan says to run, by id or by file."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from bughunt.core.naming import did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.checks.files import MISSING_FILE, NOT_KEPT, WRITES_TESTS, nearest_file
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern
from bughunt.planning.document import Block, Piece
from bughunt.planning.mentions import PATH, SOURCE_FILE, Intent, first_words, is_hedged, misspelling_of
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_test

MISSING_TEST = Check("missing-test-id", Axis.CLAIMS, Severity.HIGH)
_TEST_NAME = Pattern(r"\b(?:def|class) (test\w*)")
_LISTED_AS_NEW = Pattern(r"\W*(?:create|test):\W*")
_RUNS_TESTS = Pattern(r"(?:^|\s)(?:pytest|vitest|jest|--test|(?:p?npm|yarn|bun|playwright) (?:\S+ ){0,3}test\S*) ")
_SELECTS = Pattern(r""" (?:-k|-t|--testNamePattern)[ =](?:"([\w ]+)"|'([\w ]+)'|(\w+)(?![\w\\]))""")
_EXPRESSION = Pattern(r" (?:and|or) |\bnot ")


def missing_test_files(survey: Survey) -> Iterator[Concern]:
    """A plan that lists the test files that it writes runs another, which it names nowhere but in such commands."""
    if not any(is_test(each.name) and _LISTED_AS_NEW.fullmatch(each.before) for each in survey.files):
        return
    told = "\n".join(line for line in survey.plan.text.split("\n") if not _RUNS_TESTS.search(line))
    seen: set[str] = set()
    for phase, block, written in _files_run(survey):
        name = posixpath.basename(written)
        if name in seen or name in told or survey.matching(written) or survey.in_other_case(written):
            continue
        seen.add(name)
        is_given = any(each.is_test and not each.target for each in survey.snippets if each.phase is phase)
        tested = (each for each in survey.files if posixpath.basename(each.name).split(".")[0] == name.split(".")[0])
        is_given |= any(each.intent is Intent.CREATES and "test" in each.after[:20] for each in tested)
        if not (is_given or WRITES_TESTS.search(phase.prose) or NOT_KEPT.search(written)):
            near = nearest_file(survey, written)
            yield MISSING_FILE.at(
                survey.quote(block, name),
                phase.number,
                f"`{written}` does not exist",
                f"{phase.label} runs `{written}`, which is not in the repository and which no phase creates.",
                f"Did you mean `{near}`?" if near else "Correct the path, or add the step that writes the file.",
                written,
            )._replace(severity=Severity.MEDIUM, is_slip=posixpath.basename(near) == name)


def _files_run(survey: Survey) -> Iterator[tuple[Phase, Block, str]]:
    """In blocks. Those in the prose are mentions like any other."""
    for phase in survey.plan.parts:
        for block in (each for each in phase.blocks if not is_hedged(each.lead)):
            commands = (first_words(line, 500) for line in block.text.split("\n") if _RUNS_TESTS.search(line))
            matches = (
                match for each in commands if not re.search(r"#|\|\|", each) for match in PATH.regex.finditer(each)
            )
            paths = (match["path"] for match in matches if not match["test"] and "/" in match["path"])
            yield from ((phase, block, path) for path in paths if is_test(path) and SOURCE_FILE.search(path))


def missing_test_ids(survey: Survey) -> Iterator[Concern]:
    seen: set[str] = set()
    for phase, piece, written, test in _test_ids(survey):
        if test in seen:
            continue
        seen.add(test)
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
            yield (
                MISSING_TEST.at(
                    survey.quote(piece, test),
                    phase.number,
                    f"The test `{test}` does not exist"
                    if paths
                    else f"The test file `{posixpath.basename(written)}` does not exist",
                    f"`{written}::{test}` is in neither the repository nor the plan, so the command selects no test.",
                    f"Correct the id, or give the test.{did_you_mean(test, known)}",
                    test if paths else written,
                )
                .doubted("the plan may mean to write it", unless=paths and not WRITES_TESTS.search(phase.prose))
                .doubted(MAY_BE_UNCOMMITTED, unless=misspelling_of(test, known))
            )


def misspelt_test_classes(survey: Survey) -> Iterator[Concern]:
    """The middle of `file::Class::test`. A plan may add a class in words, so only a near name is proof."""
    for phase, piece, command in _commands(survey):
        for match in (each for each in PATH.regex.finditer(command) if (each["test"] or "").count("::") > 1):
            name, path = match["test"].split("::")[1], survey.locate(match["path"])
            text = survey.repo.text(path) if path else ""
            known = _TEST_NAME.regex.findall(text)
            is_told = name.lower() in survey.introduced or re.search(rf"(?<!::)\b{name}\b", survey.plan.text)
            if not is_told and not re.search(rf"\b{name}\b", text) and misspelling_of(name, known):
                yield MISSING_TEST.at(
                    survey.quote(piece, name),
                    phase.number,
                    f"The test class `{name}` does not exist",
                    f"`{path}` has no `{name}`, so the command selects no test.",
                    f"Correct the id.{did_you_mean(name, known)}",
                    name,
                )


def unmatched_selectors(survey: Survey) -> Iterator[Concern]:
    """`-k` or `-t` picks from one existing file, by a word that neither it nor the rest of the plan holds."""
    told = "\n".join(line for line in survey.plan.text.lower().split("\n") if not _SELECTS.search(line))
    written = {each.name for each in survey.files if not _RUNS_TESTS.search(each.before.replace("`", " "))}
    for phase, piece, command in _commands(survey):
        said, named = _SELECTS.search(command), [each["path"] for each in PATH.regex.finditer(command)]
        path = survey.locate(named[0]) if said and len(named) == 1 and named[0] not in written else None
        if said is None or path is None or _EXPRESSION.search(said[0]):
            continue
        selector, text = "".join(said.groups("")), survey.repo.text(path)
        known = f"{path} {text}".lower()
        if any(word not in known for word in selector.lower().split()) and selector.lower() not in told:
            near = did_you_mean(selector, _TEST_NAME.regex.findall(text))
            yield (
                MISSING_TEST.at(
                    survey.quote(piece, selector),
                    phase.number,
                    f"No test matches `{selector}`",
                    f"Neither `{path}` nor the plan has a test of that name, so the command selects none.",
                    f"Correct the name, or give the test.{near}",
                    selector,
                )
                .doubted("the plan may mean to write it", unless=not WRITES_TESTS.search(survey.plan.text))
                .doubted(MAY_BE_UNCOMMITTED, unless=near)
            )


def _commands(survey: Survey) -> Iterator[tuple[Phase, Piece, str]]:
    """Those that run tests, in code spans and in blocks."""
    for phase in survey.plan.parts:
        texts: list[tuple[Piece, str]] = [(each, span) for each in phase.sentences for span in each.spans]
        texts += [(each, line) for each in phase.blocks for line in each.text.split("\n")]
        for piece, text in texts:
            if _RUNS_TESTS.search(text):
                yield phase, piece, first_words(text, 500)


def _test_ids(survey: Survey) -> Iterator[tuple[Phase, Piece, str, str]]:
    for each in survey.files:
        if "test" in each.test.lower() and each.intent is not Intent.REMOVES:
            yield each.phase, each.sentence, each.name, each.test
    for phase in survey.plan.parts:
        for block in phase.blocks:
            commands = (first_words(line, 500) for line in block.text.split("\n") if "::" in line and "pytest" in line)
            for match in (match for command in commands for match in PATH.regex.finditer(command) if match["test"]):
                yield phase, block, match["path"], match["test"].rpartition(":")[2]
