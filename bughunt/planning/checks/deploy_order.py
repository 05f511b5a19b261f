"""A phase needs what a later one creates, or removes what is still in use."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api.migrations import MigrationStep, uses_of
from bughunt.concepts.scripts import is_one_off
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Check, Concern, Evidence
from bughunt.planning.mentions import Intent, Mention
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language, is_code, is_test
from bughunt.syntax import ir
from bughunt.syntax.parse import parse

NEEDED_TOO_EARLY = Check("needed-before-created", Axis.DEPLOY_ORDER, Severity.HIGH)
STILL_IN_USE = Check("removed-while-in-use", Axis.DEPLOY_ORDER, Severity.HIGH)
_REMOVAL = Pattern(r"\b(?:drop|delete|remove)s?:? (?:the )?(?:\w+ )?(?:column |table |function |file |module )?`?$")
_FROM_TABLE = Pattern(r"(?: column)? (?:from|of|on) (?:the )?`(\w+)`")
_MUST_COMPILE = Pattern(r"\b(?:compiles|(?:zero|no) (?:type(?:script)?|compil\w+) errors)\b")
_PREREQUISITE = Pattern(
    r"\b(?:depends on|requires|needs|blocked by|prerequisites?)\W+(?:[\w`]+ ){0,5}?phase[ -]0?(\d+)\b"
)
_SWEEPS = Pattern(
    r"\b(all|every|remaining|its|any|the) (\w+ )?(callers?|references?|usages?|uses|imports?|call sites?)\b"
)
_A_DEFINITION = Pattern(r"^.{0,10}\b(?:function|class|helper)\b|^.{0,9} from `[^`]+\.(?:py|[jt]s)`")
_RESHAPES = Pattern(r"\b(?:refactor|renam|mov|merg|replac|fold)\w*|->|\u2192")
_NAMES_A_PART = Pattern(r"`?(?:'s| (?!(?:and|as|since|because|once|after|now|which|too|file|module|entirely)\b)[a-z`])")
"""What follows a path in "delete `a.ts` legacy branch"."""
_MOST_FILES = 40


class Removal(NamedTuple):
    """`kind` is "schema", "symbol" or "file". A table's own removal has no `name`."""

    kind: str
    owner: str
    name: str
    phase: Phase
    evidence: Evidence
    is_plain: bool = True

    @property
    def label(self) -> str:
        return ".".join(filter(None, (self.owner, self.name))) if self.kind == "schema" else self.name or self.owner


def needed_too_early(evidence: Evidence, phase: Phase, name: str, maker: Phase, *, is_proven: bool = False) -> Concern:
    is_proven &= maker.file != evidence.file or maker.line > evidence.line  # The numbers may start again.
    return (
        NEEDED_TOO_EARLY.at(
            evidence,
            phase.number,
            f"{phase.label} needs `{name}`, which {maker.label} creates",
            f"`{name}` does not exist until {maker.label}, so {phase.label} fails when it ships before that.",
            f"Create `{name}` in {phase.label} or earlier, or swap the two phases.",
            name.rpartition(".")[2] if "/" not in name else name,
        )
        .doubted("an earlier step may provide it in other words", unless=is_proven)
        .of_fault(evidence)
    )


def late_prerequisites(survey: Survey) -> Iterator[Concern]:
    by_number = {phase.number: phase for phase in survey.plan.phases}
    for phase in survey.plan.phases:
        for sentence in phase.sentences:
            stated = _PREREQUISITE.search(sentence.text)
            later = by_number.get(stated[1]) if stated else None
            subject = sentence.text[: stated.start()].lower() if stated else ""
            is_own = subject.strip() in ("", "this", "it", "this phase", phase.label)
            if later and later.order > phase.order and is_own and " by " not in subject:
                yield NEEDED_TOO_EARLY.at(
                    survey.quote(sentence),
                    phase.number,
                    f"{phase.label} depends on {later.label}, which comes after it",
                    f"Carried out in order, {phase.label} starts before {later.label} has made what it needs.",
                    f"Move {later.label} ahead of {phase.label}.",
                    later.label,
                ).doubted("the phases may not be meant to ship in the order of their numbers", unless=phase.ships_alone)


def removals_in_use(survey: Survey) -> Iterator[Concern]:
    for removal in _removals(survey):
        if user := _later_use(survey, removal) or _present_use(survey, removal):
            is_unnamed = user[0] == "`" and posixpath.basename(user).partition(".")[0] not in survey.plan.text
            is_proven = removal.is_plain and (removal.phase.ships_alone or (removal.kind == "schema" and is_unnamed))
            is_compiled = removal.kind != "schema" and _MUST_COMPILE.search(removal.phase.prose)
            yield STILL_IN_USE.at(
                removal.evidence,
                removal.phase.number,
                f"{removal.phase.label} removes `{removal.label}`, which is still in use",
                f"Once {removal.phase.label} has shipped, {user} fails: it still uses `{removal.label}`.",
                f"Move every user off `{removal.label}` first, and remove it in a later phase.",
                removal.name or removal.owner,
            ).doubted("the plan may move that user in other words", unless=is_proven and not is_compiled)


def _removals(survey: Survey) -> Iterator[Removal]:
    for code in survey.product:
        for step in code.steps:
            if step.kind in ("drop_column", "drop_table", "rename_column", "rename_table"):
                again = (each for each in code.steps if each.node.start > step.node.start and each.kind != step.kind)
                if not any((step.name or step.table) in (each.new_name, each.name or each.table) for each in again):
                    yield Removal("schema", step.table, step.name, code.phase, survey.quote_code(code, step.node))
    for mention in filter(_is_removed, survey.names):
        owner, _, name = mention.name.rpartition(".")
        said, table = f"{mention.before[-9:]}{mention.after[:40]}".lower(), _FROM_TABLE.match(mention.after)
        place = (mention.phase, survey.quote_mention(mention), mention.sentence.is_plain)
        if "table" in said[:16] and not owner:
            yield Removal("schema", name, "", *place)
        elif (owner or table) and ("column" in said[:16] or "drop" in mention.before.lower()):
            yield Removal("schema", table[1] if table else owner, name, *place)
        elif (mention.is_call or _A_DEFINITION.search(said)) and not owner and not mention.after.startswith(" call"):
            yield Removal("symbol", "", name, *place)
    for mention in filter(_is_removed, survey.files):
        if (path := survey.locate(mention.name)) and is_code(path) and _is_whole(mention):
            # A file that is renamed or folded into another takes its users along.
            is_plain = mention.sentence.is_plain and not _RESHAPES.search(mention.sentence.paragraph)
            yield Removal("file", path, "", mention.phase, survey.quote_mention(mention), is_plain)


def _is_whole(file: Mention) -> bool:
    return not file.line and not _NAMES_A_PART.match(file.after)


def _is_removed(mention: Mention) -> bool:
    is_plain = mention.intent is Intent.REMOVES and bool(_REMOVAL.search(mention.before))
    return (
        is_plain
        and bool(mention.phase.order)
        and "later" not in mention.before
        and (mention.is_sure or " old " in mention.before)
    )


def _later_use(survey: Survey, removal: Removal) -> str:
    word = (removal.name or removal.owner).lower()
    maker = survey.introduced.get(word)
    if not removal.phase.order or (maker and maker.order >= removal.phase.order):
        return ""
    for mention in (*survey.names, *survey.files):
        is_later = mention.phase.order > removal.phase.order
        if is_later and mention.name == removal.label and mention.intent is Intent.USES and mention.is_relied_on:
            return mention.phase.label
    for code in (each for each in survey.product if each.phase.order > removal.phase.order):
        if removal.kind == "schema" and word in code.module.text.lower() and not code.steps:
            uses = _schema_users(code.repo, removal, code.module.path)
            if any(each.module is code.module for each in uses):
                return code.phase.label
        if removal.kind == "symbol" and any(call.name == removal.name for call in code.module.find(ir.Call, deep=True)):
            return code.phase.label
    return ""


def _present_use(survey: Survey, removal: Removal) -> str:
    """In a file that neither this phase nor an earlier one says that it touches."""
    so_far = [each for each in survey.plan.parts if each.order <= removal.phase.order or not removal.phase.order]
    edits = (
        each for each in survey.files if each.phase in so_far[1:] and not (each.intent is Intent.USES and each.before)
    )
    touched = {path for each in edits for path in survey.matching(each.name)}
    word = removal.name or removal.owner
    stops = re.compile(rf"\b(stop|no longer|switch|migrate|move|replace)\b.*\b{re.escape(word)}\b", re.IGNORECASE)
    if any(_SWEEPS.search(each.prose) or stops.search(each.prose) for each in so_far[1:]):
        return ""
    spans = (span for phase in so_far[1:] for each in survey.actions(phase) for span in each.spans)
    folders = {f"/{span.strip('/*')}/" for span in spans if "/" in span.strip("/*")}
    users = (node for node in _users(survey, removal) if node.module.path not in touched)
    users = (node for node in users if not any(each in f"/{node.module.path}" for each in folders))
    user = next((node for node in users if not is_test(node.module.path) and not is_one_off(node.module.path)), None)
    return f"`{user.module.path}:{user.line}`" if user else ""


def _schema_users(repo: Repo, removal: Removal, path: str, *, with_model: bool = True) -> Iterator[ir.Node]:
    place = parse(path, "", Language.TEXT).body  # A step in prose has no node of its own.
    step = MigrationStep("drop_column" if removal.name else "drop_table", place, removal.owner, removal.name)
    return uses_of(repo, step, path, with_model=with_model)


def _users(survey: Survey, removal: Removal) -> Iterator[ir.Node]:
    repo = survey.repo
    if removal.kind == "schema":
        # Editing the declaration is part of the removal.
        yield from _schema_users(repo, removal, survey.schema_path, with_model=False)
        return
    word = removal.name or posixpath.splitext(posixpath.basename(removal.owner))[0]
    for module in filter(None, map(repo.module, [*filter(is_code, survey.holders(word))][:_MOST_FILES])):
        for each in module.find(ir.Import, deep=True):
            is_named = each.member == removal.name if removal.name else word in each.source
            home = imported_path(repo, module, each.source) if is_named else None
            if home and removal.owner in ("", home):
                yield each
