"""Runs the rules of `diff` on the plan's code."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence

from bughunt.api.declarations import Rule
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.engine.examine import examine
from bughunt.engine.results import Reported
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.checks.symbols import definers
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern
from bughunt.planning.mentions import Intent
from bughunt.planning.notes import is_named_after, is_to_be_checked
from bughunt.planning.snippets import WRAPPER
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.syntax import ir

# They need the finished repository, or are about files and history that a plan does not have yet.
_NEED_EVERYTHING = frozenset(
    {"applied-migration-edited", "migration-out-of-order", "multiple-migration-heads", "model-without-migration"}
    | {"missing-down-step", "non-idempotent-migration", "dropped-column-in-use", "guard-removed", "unknown-sql-block"}
    | {"event-never-heard", "event-never-sent", "room-never-joined", "column-used-before-added"}
    | {"broken-migration-link", "missing-export"}
)
# They report that something is absent, and a fragment may just leave it out.
_NEED_WHOLE_CODE = frozenset(
    {"uncommitted-write", "missing-rollback", "unreleased-resource", "missing-reply", "unset-variable", "split-writes"}
    | {"out-of-scope-in-handler", "lock-outside-transaction", "missing-error-listener", "spawn-without-error-listener"}
    | {"socket-without-error-listener", "child-failure-ignored", "missing-sibling-check", "unscoped-object-lookup"}
    | {"unhandled-rejection", "missing-return", "unsaved-change", "listener-never-removed"}
    | {"discarded-filter", "unevaluated-lock", "malformed-sql", "status-left-running", "write-weaker-than-read"}
)
# They need the other handlers or the imports of a file, of which a block for an existing one shows only some.
_NEED_WHOLE_FILE = frozenset(
    {"missing-sibling-check", "write-weaker-than-read", "unhandled-rejection", "unscoped-object-lookup"}
)
# They hold a use against a definition, which the plan may change in words or in another block.
_NEED_DEFINITIONS = frozenset(
    {"call-arguments-mismatch", "missing-member", "unknown-lookup", "unknown-row-attribute"}
    | {"migration-contradicts-history", "historical-model-lacks-member", "result-cannot-be-unpacked"}
)
_EXPLAINED = Pattern(r"\A\s*except (?!(?:Base)?Exception\b)\w|\A.*\n?\s*(?:pass\s*)?(?:#|//|/\*) ?\w")
"""A handler that says why it does nothing, by a comment or by naming the error that it expects."""
_MISLED_BY_A_SKETCH = ("malformed-sql", "missing-member", "unknown-table")
_GROWS_A_LIST = Pattern(r"\b\w*(?:param|value|arg|bind)\w*`?(?:\.(?:append|extend|push)\(| \+= )|\bappend\b.*\bparam")
_CHANGES_A_SIGNATURE = Pattern(r"\b(?:add|accept|change|extend|gain|give|take|update)s?\b")
_PRISMA_MODEL = Pattern(r"(?m)^model (\w+) \{")
_MOVES_DATA = Pattern(r"migrat|backfill")
_ADDS_TO_A_FILE = Pattern(r"\b(?:append|add|extend|insert)")
# The block alone shows that they fail, with no load, race or outage, and whatever the author meant.
_SHOWN_BY_THE_BLOCK = frozenset(
    {"sql-injection", "shell-injection", "child-survives-timeout", "call-arguments-mismatch"}
    | {"unknown-column", "unknown-table", "unknown-field", "unknown-lookup", "insert-omits-required-column"}
    | {"parameter-mismatch", "ambiguous-column", "null-comparison", "unfilled-sql-template", "invalid-query-call"}
    | {"language-operator-in-filter", "required-column-without-default", "concurrently-in-transaction"}
    | {"promise-as-value", "check-not-awaited", "unawaited-iteration", "wrong-async-form", "blocking-call-refused"}
    | {"mutable-default", "result-cannot-be-unpacked", "value-json-cannot-carry"}
)
_LOW_FOR_A_REASON = ("sql-injection", "shell-injection", "unawaited-iteration", "mutable-default", "promise-as-value")
"""The others of those go low only for want of a caller."""
_BREAK_A_TEST = ("call-arguments-mismatch", "undefined-name")
_UNKNOWN_NAMES = ("unknown-column", "unknown-table", "unknown-field", "unknown-lookup")
_SCALE = Pattern(r"\b(?:(?:thousand|million|billion)s?|\d+ ?[km]\+? (?:rows|records|users)|\d{2,3},\d{3})\b")
_TO_BE_ADAPTED = Pattern(
    r"\b(?:adapt|adjust|confirm|verify|check|fix|match)\b[^.]{0,50}\b(?:signatures?|constructors?"
    r"|(?:arg(?:ument)?|kwarg|param(?:eter)?|column|field) names?|(?:actual|real) (?:\w+ )?(?:schema|columns|args))\b"
)
_HOLDS_NO_ROWS = Pattern(
    r"\bno (?:existing |production )?(?:(?:rows|data|records) (?:yet|exists?)|\w+ to (?:migrate|backfill))\b"
    r"|\bno existing (?:rows|data|records)\b|\btables? (?:is|are) (?:still )?empty\b|\bselect count\(\*\) from\b"
)
_AXES = {
    Axis.DEPENDENCIES: ("timeout", "retry"),
    Axis.CONCURRENCY: ("racy-", "lost-update", "check-then-insert", "max-plus-one", "split-writes"),
    Axis.CAPACITY: ("-per-item", "-per-row", "page-without-limit"),
}


def rule_findings(survey: Survey, rules: Sequence[Rule], crashes: list[str]) -> Iterator[tuple[Code, Reported]]:
    for code in survey.code:
        left_out = _NEED_EVERYTHING | _NEED_WHOLE_CODE if code.snippet.is_partial else _NEED_EVERYTHING
        left_out |= _NEED_WHOLE_FILE if survey.matching(code.snippet.target) else frozenset()
        left_out |= frozenset() if _is_whole_file(survey, code) else _seeing_part_of(code)
        chosen = [rule for rule in rules if rule.name not in left_out]
        chosen = [rule for rule in chosen if rule.name in _BREAK_A_TEST] if code.snippet.is_test else chosen
        # A rule goes low where it cannot see the callers, and a plan's code has none yet.
        grave = {rule.name for rule in chosen if rule.severity > Severity.LOW}
        examination = examine(code.repo, code.module.path, chosen, maps_seams=False)
        block = code.snippet.block
        crashes += [each.replace(code.module.path, f"{block.file}:{block.line}") for each in examination.crashes]
        for finding in examination.findings:
            if (
                finding.path == code.module.path
                and not finding.suppression
                and (finding.severity > Severity.LOW or finding.rule in grave or _axis_of(finding) is not Axis.CODE)
                and not _rests_on_old_code(survey, code, finding)
                and (finding.rule != "undefined-name" or _is_left_out(survey, code, finding))
            ):
                yield code, finding


def _seeing_part_of(code: Code) -> set[str]:
    """The rules that would take what a block shows of a file or a class for all of it."""
    return {"undefined-name", "missing-member"} if code.module.find(ir.Class, deep=True) else {"undefined-name"}


def _is_left_out(survey: Survey, code: Code, finding: Reported) -> bool:
    """An undefined name that the prose does not supply either."""
    is_spoken_of = any(
        each.name == finding.subject and each.sentence.line > code.snippet.block.line for each in survey.names
    )
    return not is_spoken_of and (not code.snippet.is_test or _is_importable(survey, finding))


def _is_importable(survey: Survey, finding: Reported) -> bool:
    """An undefined name that lacks only its import. Any other may be a helper that is left to the reader."""
    name = finding.subject
    is_planned = any(name in (each.name for each in code.module.find(ir.Class)) for code in survey.product)
    return is_planned or name == "pytest" or name in sys.stdlib_module_names or bool(definers(survey, name))


def _is_whole_file(survey: Survey, code: Code) -> bool:
    """The one block of a file that the plan creates, imports and all."""
    target = code.snippet.target
    named = [each for each in survey.files if each.name == target]
    is_created = any(each.intent is Intent.CREATES for each in named)
    is_created |= code.snippet.is_test and not any(each.intent is Intent.CHANGES for each in named)
    is_alone = sum(each.target.endswith(target) for each in survey.snippets) == 1 and code.module.path == target
    is_alone &= not (_ADDS_TO_A_FILE.search(code.snippet.block.lead) or survey.is_moved_into(target))
    is_created &= not ("/" in target and survey.matching(target))  # It is a file of some sub-folder.
    return is_created and is_alone and not code.snippet.is_partial and bool(code.module.find(ir.Import))


def _rests_on_old_code(survey: Survey, code: Code, finding: Reported) -> bool:
    """A call resolves to the repository's version of a function, even where another block rewrites it."""
    named = set(re.findall(r"`(?:[\w.]+\.)?(\w+)", finding.message)) - set(finding.symbol.split("."))
    named |= {str(each.member) for each in code.module.find(ir.Import) if each.local in named}
    methods = (each.name for each in code.module.find(ir.Function) if each.params and each.params[0].name == "self")
    if finding.rule == "call-arguments-mismatch" and named.intersection(methods):
        return True  # A method that is shown without its class is no function of the file.
    if finding.rule in _NEED_DEFINITIONS:
        changed = (each for each in survey.names if each.intent is not Intent.USES)
        others = (each.source for each in survey.snippets if each is not code.snippet and not each.is_test)
        if named.intersection(re.findall(r"\w+", " ".join([*(each.name for each in changed), *others]))):
            return True
    rewrites = (each for each in survey.product if each is not code and survey.matching(each.snippet.target))
    return any(function.name in named for each in rewrites for function in each.module.find(ir.Function))


def as_concern(survey: Survey, code: Code, finding: Reported) -> Concern | None:
    evidence = survey.quote_code(code, finding.line)
    if "swallowed" in finding.rule and _EXPLAINED.search(code.snippet.source.split("\n", finding.line - 1)[-1]):
        return None
    if finding.rule in _UNKNOWN_NAMES:
        name = (re.findall(r"\w+", finding.subject) or [""])[-1]
        maker = survey.introduced.get(name.lower())
        if maker and maker.order > code.phase.order > 0:
            is_migrated = any(name in (step.name, step.table) for each in survey.product for step in each.steps)
            return needed_too_early(evidence, code.phase, name, maker, is_proven=is_migrated)
        if maker and not _was_removed(survey, code, name):
            return None  # The plan adds it in prose, or in a model.
    bug, trigger, remedy = (
        _in_plan_terms(survey, code, each) for each in (finding.message, finding.trigger, finding.remedy)
    )
    cue = r"\W+".join(finding.rule.split("-")) + ("|time[- ]?out" if "timeout" in finding.rule else "")
    concern = Check(finding.rule, _axis_of(finding), max(finding.severity, Severity.MEDIUM), cue).at(
        evidence,
        code.phase.number,
        bug,
        f"{bug.rstrip('.')}. Trigger: {trigger.rstrip('.')}.",
        remedy[:1].upper() + remedy[1:] + "." * (remedy[-1:] not in ".?"),
        f"{finding.symbol} {finding.subject}",
    )
    concern = concern.doubted(
        "the block may be a sketch, or depend on code that it does not show", unless=_is_proven(survey, code, finding)
    )
    is_hedged = finding.rule in (*_NEED_DEFINITIONS, *_UNKNOWN_NAMES) and _TO_BE_ADAPTED.search(code.phase.text)
    concern = concern.doubted("the phase says to check such names against the code", unless=not is_hedged)
    concern = concern.doubted("the rest of the plan may supply it", unless=not _may_be_supplied(survey, code, finding))
    if finding.rule in _UNKNOWN_NAMES and code.snippet.suffix != "sql" and _MOVES_DATA.search(code.snippet.target):
        concern = concern.doubted("a script that migrates data may read the old schema")
    if finding.rule in _UNKNOWN_NAMES and set(_PRISMA_MODEL.regex.findall(survey.plan.text)) & set(bug.split("`")):
        concern = concern.doubted("the plan rewrites that model")
    needs_rows = finding.rule == "required-column-without-default"
    if needs_rows and _HOLDS_NO_ROWS.search(f"{code.phase.prose}\n{survey.plan.general.prose}"):
        concern = concern.doubted("the plan says that there are no rows yet")
    is_absence = finding.rule in _UNKNOWN_NAMES and "Did you mean" not in remedy
    return concern.doubted(MAY_BE_UNCOMMITTED, unless=not is_absence).of_fault(evidence.file, _habit_of(code, finding))


def _may_be_supplied(survey: Survey, code: Code, finding: Reported) -> bool:
    """A name or a parameter that the block lacks may come in a note, in another block, or with a change in words."""
    if finding.rule == "parameter-mismatch":
        return bool(_GROWS_A_LIST.search(code.phase.text))
    if finding.rule not in (*_NEED_DEFINITIONS, "undefined-name"):
        return False
    if is_to_be_checked(code.snippet):
        return True
    if finding.rule == "undefined-name":
        return _is_imported_apart(survey, code, finding.subject)
    names = [each for each in finding.subject.split() if each != "__init__"]
    homes = {each.location.path for each in finding.related} - {code.module.path}
    edits = (each for each in survey.files if each.phase is code.phase and each.intent is Intent.CHANGES)
    # A test that is written first calls what its phase is about to change.
    is_ahead = code.snippet.is_test and any(homes.intersection(survey.matching(each.name)) for each in edits)
    is_noted = any(is_named_after(code.snippet, f"`{name}") for name in names)
    return is_ahead or is_noted or _is_added_in_words(survey, finding)


def _is_added_in_words(survey: Survey, finding: Reported) -> bool:
    """A sentence that changes something quotes both the function and the parameter that it lacks."""
    lacking = re.match(r"`(?:[\w.]+\.)?(\w+)` has no parameter `(\w+)`", finding.message)
    changes = (each for _, each in survey.plan.sentences() if _CHANGES_A_SIGNATURE.search(each.text))
    return bool(lacking and any({*lacking.groups()} <= {*re.findall(r"\w+", " ".join(each.spans))} for each in changes))


def _is_imported_apart(survey: Survey, code: Code, name: str) -> bool:
    """By a sentence, in whatever language, or by a later block of the phase that is for no other file."""
    word = rf"(?<![\w.]){re.escape(name)}(?!\w)"
    said = [each.text for phase in (survey.plan.general, code.phase) for each in phase.sentences]
    later = (each for each in survey.snippets if each.phase is code.phase and each.block.line > code.snippet.block.line)
    said += [line for each in later if not each.target for line in each.source.split("\n")]
    return any(re.search(word, text) and re.search(r"(?i)\bimport", text) for text in said)


def _is_proven(survey: Survey, code: Code, finding: Reported) -> bool:
    """What takes load, a race or an outage to fail is a fault of a phase that ships, and not yet of one task."""
    if finding.rule in _MISLED_BY_A_SKETCH:
        return False
    if finding.rule == "undefined-name":
        is_skip = "pytest.skip(" in code.module.line_text(finding.line)  # Only where the test cannot run anyway.
        return _is_importable(survey, finding) and not is_skip
    if code.snippet.is_test:
        return True
    if finding.rule == "no-timeout" and not code.module.is_python and survey.is_habit("fetch"):
        return False
    if finding.severity is Severity.LOW and (code.snippet.offset or finding.rule in _LOW_FOR_A_REASON):
        return code.phase.ships_alone and not code.snippet.offset and _matters_in_a_release(survey, finding)
    if finding.rule == "child-survives-timeout":  # The child may be meant to outlive one request.
        return code.phase.ships_alone
    if finding.rule in _SHOWN_BY_THE_BLOCK:
        return code.phase.ships_alone or not code.snippet.offset
    return code.phase.ships_alone and _matters_in_a_release(survey, finding)


def _matters_in_a_release(survey: Survey, finding: Reported) -> bool:
    """A grown project lives with many lesser faults, and with slow code until its data is large."""
    axis = _axis_of(finding)
    if survey.is_small_project or axis in (Axis.DEPENDENCIES, Axis.CONCURRENCY):
        return True
    if axis is Axis.CAPACITY:
        return bool(_SCALE.search(survey.plan.text))
    return finding.severity >= Severity.HIGH or finding.rule in ("sql-injection", "unawaited-iteration")


def _habit_of(code: Code, finding: Reported) -> str:
    """The requests of one file that have no timeout are one fault. Its unknown columns are one each."""
    if finding.rule == "undefined-name":
        return code.module.path
    return finding.message if finding.rule in _SHOWN_BY_THE_BLOCK else ""


def _axis_of(finding: Reported) -> Axis:
    return next((axis for axis, parts in _AXES.items() if any(part in finding.rule for part in parts)), Axis.CODE)


def _was_removed(survey: Survey, code: Code, name: str) -> bool:
    steps = (step for each in survey.product if each.phase.order <= code.phase.order for step in each.steps)
    return any(step.kind.startswith(("drop_", "rename_")) and (step.name or step.table) == name for step in steps)


def _in_plan_terms(survey: Survey, own: Code, text: str) -> str:
    """The made-up names of snippets and of their wrappers, and their line numbers, mean nothing to the reader."""
    text = re.sub(r"(?<=\bline )\d+", lambda line: str(own.snippet.plan_line(int(line[0]))), text)
    for code in survey.code if "planned" in text else ():
        place = f"{code.snippet.block.file}:{code.snippet.block.line}"
        for name in (code.module.path, code.module.path.rpartition("/")[2]) if "planned" in code.module.path else ():
            text = re.sub(rf"{re.escape(name)}(:\d+)?", place.replace("\\", "/"), text)
    return text.replace(f"`{WRAPPER}`", "this step").replace(WRAPPER, "step")
