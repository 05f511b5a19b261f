"""Phases and error paths with no tests, and tests that are only promised."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.cases import TEST_WORD, cases_in, described_tests
from bughunt.planning.concern import Axis, Check, Concern
from bughunt.planning.document import Sentence
from bughunt.planning.mentions import SOURCE_FILE, Intent, words_of
from bughunt.planning.mutations import failures_in
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_test
from bughunt.syntax import ir
from bughunt.syntax.shapes import place_of

NO_TESTS = Check("phase-without-tests", Axis.TESTS, Severity.MEDIUM, r"\b(no|missing|without|lacks?)\b.*test|untested")
ERRORS_UNTESTED = Check("error-path-untested", Axis.TESTS, Severity.MEDIUM, r"(error|failure).*test|test.*(error|fail)")
VAGUE_TEST = Check(
    "test-not-given", Axis.TESTS, Severity.MEDIUM, r"(vague|add an?|unspecified).*test|test.*(vague|command|given)"
)
_COMMAND = Pattern(
    r"\b(pytest|unittest|jest|vitest|mocha|playwright|cypress|rspec|tox|nox|phpunit|node --test"
    r"|(npm|pnpm|yarn|bun|npx|make|just|go|cargo|deno|dotnet|mix|mvn|gradlew?|manage\.py"
    r"|turbo) [^\n`]{0,40}(test|check))"
)
_PROMISE = Pattern(
    r"(?:^|[:,] |\b(?:and|then|will|also|should|must|to) )"
    r"(?:add|write|create|include) (?:an? |some |more |the )?(?:[\w-]+ )?tests?"
    r"(?=\W*$|[,.;:] | (?:for|to|that|cover\w*|of|and|later|here|as|in|with)\b)"
    r"|^(?:\w+ )?tests (?:will|to|should) be (?:added|written)"
)
_NAMES_A_TEST = Pattern(r"\btest_\w+(?![\w.])|^(test|assert)s? (that|:)")
_MOST_UNTESTED = 3
_SKETCH = 1000
"""In characters."""
_WORDS_OF_A_CASE = 10
_STEP_LABEL = Pattern(r"step \d")
_OUTCOME = Pattern(r"\b(pass(es|ed|ing)?|green|expect\w*|asserts?|should|returns?|exits?|verif\w+|confirms?|raises?)\b")
_OTHER_PROOF = Pattern(
    r"(?m)\b(success criteria|acceptance|smoke|qa|lint|eslint|tsc|typecheck|expected(?=:)|done when"
    r"|definition of done|exit criteria|(compil\w+|type|build) check|(p?npm|yarn|bun)( run)? build"
    r"|verify (that|it|by|with)|manual verification)\b"
    r"|^(\w+ )?(verify|verification|validat(e|ion)|checks?|gate)(:|$)|^(step \d+\W+)?(verify|confirm)\b"
)
_CHECKS_ALL = Pattern(
    r"(?:^|[:&] ?|\b(?:and|final|build|full|manual) )(?:verif(?:y|ication)|validat(?:ion|e(?= and|\W*$))|qa|smoke)\b"
)
_CHECKS_ALL_PHASES = Pattern(r"(?m)^verification:")
_INSTRUCTION = Pattern(r"(add|implement|create|modify|update|change|edit|refactor|rewrite|replace|remove)\b")
_ONLY_COMMITS = Pattern(r": (?:commit|push|merge|tag)\b")
_TESTS_LABEL = Pattern(r"(?:\w+ )?(?:tests?|testing|verification)(?: \w+)?(?::|$)")
_BARE_PROMISE = Pattern(
    r"(?:(?:\w+: )?(?:(?:we )?(?:should|will|must|need to|also) )?(?:add|write) (?:an? |some )?"
    r"(?:unit |integration |regression )?tests?"
    r"(?: for (?:this|it)|(?P<topic> (?:for|to cover|covering)(?: \w+){1,6})| later| here)?"
    r"|(?:\w+: )?tests (?:will|to) be added(?: later)?)(?:\.|$)"
)
_PUT_OFF = Pattern(r"test(?:s|ing): (?:tbd|todo|later)\W*")
_CRITERIA = Pattern(r"\b(?:acceptance|success) criteria\b")
_NO_TESTS = Pattern(r"\bno tests?\b|\btests?\W+(none|n/a|tbd|todo)\b")
_CHANGES_CODE = Pattern(
    r"^(add|implement|create|modify|update|change|refactor|rewrite|build|replace)\b.*(?:\b(endpoint|function|handler"
    r"|route|method|class|worker|job|service|logic)s?\b|`(?-i:[a-z]+[_A-Z]\w+)(?:\(\))?`)"
)
_ERROR_TESTED = Pattern(
    r"rais|throw|reject|error|fail|invalid|exception|missing|denied|not.?found|\b[45]\d\d\b|is False"
)
_OF_MISUSE = Pattern(r"not ?(?:yet )?(?:initiali[sz]ed|implemented|started)|unreachable|must be used within")
"""A guard against a programmer's slip, which no input can reach."""
_EXPECTS_AN_ERROR = Pattern(r"raises|throws?\b|tothrow|\brejects\b")


def untested_phases(survey: Survey) -> Iterator[Concern]:
    plan = survey.plan
    titles = {title for each in plan.general.sentences for title in each.headings[1:]}
    has_section = any(TEST_WORD.search(title) or _CHECKS_ALL.search(title.lstrip("0123456789. ")) for title in titles)
    is_covered = has_section or _COMMAND.search(plan.general.text) or _CHECKS_ALL_PHASES.search(plan.general.prose)
    # A long plan often checks everything at its end, under any title.
    ending = f"{plan.general.prose}\n{plan.phases[-1].text if plan.phases else ''}"
    is_checked_at_end = not survey.is_brief and (_OTHER_PROOF.search(ending) or _COMMAND.search(ending))
    is_expected = _tests_each_phase(survey, share=3 / 4 if has_section else 1 / 2)
    if (is_covered or is_checked_at_end) and not is_expected:
        return
    untested, are_steps = [], all(_STEP_LABEL.search(phase.title) for phase in plan.phases)
    for phase in plan.english_phases:
        is_left_to_later = any(map(_is_for_checking, plan.phases[phase.order :]))
        text = _NO_TESTS.regex.sub("", phase.text)
        has_proof = TEST_WORD.search(text) or _COMMAND.search(text) or _OTHER_PROOF.search(phase.text)
        is_tested = any(code.phase is phase for code in survey.tests)
        if are_steps and (has_proof or is_tested):
            return  # Steps make up one change, which is tested as a whole.
        is_put_off = any(_PUT_OFF.fullmatch(each.text) for each in phase.sentences)
        if not (has_proof or is_tested or is_left_to_later) and (is_put_off or _changes_code(survey, phase)):
            untested.append(phase)
    is_habit = len(untested) > (_MOST_UNTESTED if len(plan.documents) > 1 else 1)
    others = f", nor has {' or '.join(each.label for each in untested[1:])}" * is_habit
    # One phase stands out. Several are left to the grown project's suite, which the plan ends by running.
    is_plain = is_expected and (survey.is_small_project or not untested[1:] or not (is_covered or is_checked_at_end))
    for phase in untested[:1] if is_habit else untested:
        yield NO_TESTS.at(
            survey.quote(phase),
            phase.number,
            f"{phase.label} has no tests{others}",
            f"{phase.label} makes a change and names no test or check, so it counts as done even when it is broken.",
            "Give a test for the change, the command that runs it, and what passing looks like.",
        ).doubted("the plan may check its work in other words", unless=is_plain or _NO_TESTS.search(phase.prose))


def _tests_each_phase(survey: Survey, share: float = 1 / 2) -> bool:
    """Whether most phases that ship have a section of tests, so that one without it stands out."""
    phases = [each for each in survey.plan.phases if each.ships_alone]
    tested = [phase for phase in phases if any(_TESTS_LABEL.match(each.text) for each in phase.sentences)]
    return len(tested) >= 2 and len(tested) > (len(phases) - 1) * share


def has_any_check(survey: Survey, phase: Phase) -> bool:
    """Whether this part of the plan holds a test or a check of any kind. A bare promise of one does not count."""
    said = [each.text for each in phase.sentences if not _PROMISE.search(each.text)]
    said += [block.text for block in phase.blocks]
    signs = (TEST_WORD, _COMMAND, _OTHER_PROOF, _CHECKS_ALL)
    is_given = any(code.phase is phase for code in survey.tests)
    return is_given or any(sign.search(_NO_TESTS.regex.sub("", text)) for text in said for sign in signs)


def _is_for_checking(phase: Phase) -> bool:
    return bool(TEST_WORD.search(phase.title)) or any(_CHECKS_ALL.search(each.text) for each in phase.sentences[:2])


def _changes_code(survey: Survey, phase: Phase) -> bool:
    # A document with no phases may be a survey or a design, which only names files.
    is_brief = survey.is_brief
    instructs = any(_INSTRUCTION.match(each.text) for each in phase.sentences)
    instructs = instructs and not re.search(r"(?i)\b(review|design)\b", phase.title)
    is_sketch = (is_brief and instructs) or len(survey.plan.text) < _SKETCH
    if _ONLY_COMMITS.search(phase.title) or not (phase.number or (is_sketch and survey.is_small_project)):
        return False
    passing = (Intent.USES,) if phase.number and is_brief else (Intent.USES, Intent.UNSTATED)
    edits = (each for each in survey.files if each.phase is phase and each.intent not in passing)
    return (
        any(code.phase is phase for code in survey.product)
        or any(SOURCE_FILE.search(each.name) for each in edits)
        or (is_brief and any(_CHANGES_CODE.match(each.text) for each in survey.actions(phase) if not each.is_heading))
    )


def promised_tests(survey: Survey) -> Iterator[Concern]:
    titles = (title for each in survey.plan.general.sentences for title in each.headings[1:])
    has_section = not survey.is_brief and any(map(TEST_WORD.search, titles))
    for phase in [*survey.plan.english_phases, survey.plan.general]:
        if (has_section and not _tests_each_phase(survey)) or _has_criteria_for_tests(phase):
            continue
        if any(code.is_test and (code.phase.order in (0, phase.order) or not phase.order) for code in survey.snippets):
            continue
        # Outside the phases, only a section on tests promises them: elsewhere the plan sums itself up.
        own = (each for each in phase.sentences if phase.order or TEST_WORD.search(" ".join(each.headings[1:])))
        for sentence in (each for each in own if not each.is_heading):
            promise = _PROMISE.search(sentence.text)
            if (
                promise is None
                or re.search(r"(?i)\bif\b", sentence.text[: promise.start()])
                or any(block.lead == sentence.paragraph and not _COMMAND.search(block.text) for block in phase.blocks)
            ):
                continue
            details = [each for each in phase.sentences if each.lead == sentence.paragraph]
            details += [each for each in phase.sentences if each is not sentence and _NAMES_A_TEST.search(each.text)]
            following = phase.sentences[phase.sentences.index(sentence) + 1 :][:1]
            details += [
                each for each in following if _STEP_LABEL.match(sentence.text) and not _STEP_LABEL.match(each.text)
            ]
            rest = sentence.paragraph.partition(promise[0])[2]
            if len(words_of(rest).split()) > _WORDS_OF_A_CASE:
                continue  # It spells out what to test.
            is_described = bool(details) or len(words_of(rest).split()) > 5 or "test_" in rest
            lacking = {
                "the test": not is_described,
                "its command": not _COMMAND.search(survey.around(phase)),
                "what passing looks like": not (details or _OUTCOME.search(phase.text)),
            }
            if sum(lacking.values()) >= 2 or (len(rest.split()) <= 2 and not details and not _is_summary(sentence)):
                is_bare = _is_bare_promise(survey, phase, sentence)
                yield VAGUE_TEST.at(
                    survey.quote(sentence),
                    phase.number,
                    f"{phase.label} promises a test without giving it",
                    f"The plan leaves out {' and '.join(key for key in lacking if lacking[key])}, so any test will do.",
                    "Write out the test, the command that runs it, and the result that counts as passing.",
                ).doubted("the plan may say enough of its tests in other words", unless=is_bare)
                break


def _is_bare_promise(survey: Survey, phase: Phase, sentence: Sentence) -> bool:
    """One that names its topic is how a long outline for a grown project speaks."""
    promise = _BARE_PROMISE.match(sentence.paragraph)
    if promise is None or _COMMAND.search(phase.text):
        return False
    is_outline = promise["topic"] and not survey.is_small_project
    return survey.is_brief or (phase in survey.plan.releases() and not is_outline)


def _has_criteria_for_tests(phase: Phase) -> bool:
    criteria = (each.text for each in phase.sentences if _CRITERIA.search(" ".join(each.headings[-1:])))
    return any(TEST_WORD.search(each) and len(each.split()) > 4 and not _PROMISE.search(each) for each in criteria)


def _is_summary(sentence: Sentence) -> bool:
    return sentence.headings[-1:] in (("Overview",), ("Summary",), ("Goal",))


def untested_errors(survey: Survey) -> Iterator[Concern]:
    """Only where the plan gives tests, and none of them is about any failure."""
    cases = [*(case for code in survey.tests for case in cases_in(code)), *described_tests(survey)]
    for code in survey.product:
        own = [
            case for case in cases if case.phase.order in (0, code.phase.order) or case.phase.order > code.phase.order
        ]
        for function in code.module.find(ir.Function, deep=True):
            callers = [case for case in own if function.name and function.name in case.text]
            is_shown = any(case.function for case in callers or own if case.phase is code.phase) or bool(callers)
            failures = failures_in(function) if is_shown and function.name else []
            # A later phase's tests are of its own code, unless they name this.
            near = [case for case in own if case.phase.order <= code.phase.order or not code.phase.ships_alone]
            if failures and not any(_ERROR_TESTED.search(case.text) for case in (*near, *callers)):
                is_plain = code.phase.ships_alone and any(case.function for case in callers)
                is_plain &= not all(_OF_MISUSE.search(each.text) for each in failures)
                yield (
                    ERRORS_UNTESTED.at(
                        survey.quote_code(code, failures[0]),
                        code.phase.number,
                        f"No test takes the error path of {place_of(function)}",
                        f"Its tests cover success alone, so a fault in how {place_of(function)} fails goes unseen.",
                        "Add a test that causes this failure and asserts on the error and on the state left behind.",
                        function.name,
                    )
                    .doubted("that failure may not be worth a test", unless=is_plain)
                    .doubted("a test of the repository may cover it", unless=not _has_error_test(survey, function))
                    .of_fault(code.phase.number)
                )


def _has_error_test(survey: Survey, function: ir.Function) -> bool:
    """The plan rewrites a function, and a file of tests that names it expects some error."""
    paths = survey.holders(function.name) if not survey.is_brief else []
    return any(is_test(path) and _EXPECTS_AN_ERROR.search(survey.repo.text(path)) for path in paths)
