"""The steps of a phase that change production state, and those among them that cannot be undone."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api.migrations import MigrationStep
from bughunt.api.schema import table_named
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Evidence, listed
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import is_illustration
from bughunt.planning.survey import Survey
from bughunt.syntax.sql.outline import kind_and_table

_START = r"(?:^|[:,;] |\b(?:then|and|will|we|also|finally) )"
DESTROYS = Pattern(
    rf"{_START}(?:(?:drop|truncate) (?:the )?(?:\S+ ){{0,3}}?(?:columns?|tables?|database)\b|drop (?:the )?`\w+\.\w+`"
    r"|(?:remove|delete) (?:the )?(?:\w+ )?`[\w.]+` (?:column|table)\b(?! (?:from the (?:ui|view|page)|component))"
    r"|(?:permanently (?:delete|remove)|hard[- ]delete|purge|wipe|delete (?:all|the old|old|every)) (?:\S+ ){0,4}?"
    r"(?:rows|records|data|accounts|users|customers|orders|bucket|backups|objects)\b)"
    rf"|{_START}(?:permanently |hard[- ])?delete [^.;]{{0,50}} (?:in|from|on) "
    r"(?:prod(?:uction)?|the prod(?:uction)? (?:database|db|bucket))\b"
    r"|`(?:drop table |truncate |alter table \S+ drop column)"
)
_FINAL = Pattern(r"^(?:this|the)(?: \w+)? (?:is irreversible|can(?:not|'t) be undone)")
WARNS_A_USER = Pattern(r"[\"\u201c\u201d]|\b(?:dialog|modal|confirm\w*|warn\w*|prompt)\b")
_SENDS = Pattern(
    rf"{_START}(?:send|e-?mail|notify|charge) (?:\S+ ){{0,4}}?(?:all|every) (?:existing "
    r"|active )?(?:user|customer|subscriber)"
)
_CHANGES = Pattern(
    rf"{_START}(?:(?:run|apply|execute|deploy|migrate|update|switch|enable|ship|release|roll out)\b[^.;]{{0,60}}"
    r"\b(?:in|on|to|against) (?:the )?prod(?:uction)?\b(?! (?:build|mode|code|url))"
    r"|backfill (?:the |all |every |existing |`)"
    r"|cut ?over\b.*\b(?:traffic|dns|database|prod\w*|users)\b|rotate (?:the |all )?(?:\w+ ){0,2}(?:keys?"
    r"|secrets?|credentials|passwords?)\b|(?:update|migrate|switch|move|overwrite) (?:the |all )?"
    r"prod(?:uction)? (?:data|db|traffic|dns"
    r"|config|schema)"
    r"|(?:migrate|rewrite|convert) (?:all|every) (?:\w+ ){0,2}(?:rows?|records?)\b)"
)
_COMMAND = Pattern(
    r"\b(?:terraform destroy|aws s3 (?:rb|rm)\b|redis.{0,200}\bflushall|dropdb|kubectl delete (?:pvc|namespace)"
    r"|psql (?=.*prod).*\b(?:drop table|truncate|delete from))"
)
_HARMLESS = Pattern(
    r"\b(?:do not|don't|never|local(?:ly)?|tests?|dev|temp\w*|button|users? can|if|sandbox"
    r"|(?:off|disabled) by default)\b"
)
_ONCE_TESTED = Pattern(r"^(?:once|after) (?:the |all )?(?:\w+ )?tests (?:pass|are green), ")
_QUOTES_A_TITLE = Pattern(r"`#+ ")
_FEATURE = Pattern(r"handler|endpoint|function|method|workflow|pipeline|\.ya?ml")
"""Under such a label a step is what new code does, not what the phase does."""
_RECURS = Pattern(r"^(?:on|when|for each)\b[^,]*,|^goal:|\b(?:daily|weekly|monthly|nightly|whenever|automatically)\b")
_STORED = Pattern(
    r"\b(?:backfill|rows?|records?|data(?:base)?|bucket|backups|cut ?over|traffic|dns|rotate|permanently)\b"
    r"|\b(?:delete|purge|wipe|drop|truncate|update)\b.*\bprod"
)
_LEFT_OVER = Pattern(r"\b(?:orphan\w*|dangling|no longer (?:read|used))\b")
_DROPS = Pattern(r"\b(?:drop (?:table|column)|truncate)\b")
_LOSES_DATA = ("drop_table", "drop_column", "delete")
_RESHAPES = ("rename_table", "rename_column", "set_type", "update", "set_not_null")


class Hazard(NamedTuple):
    """`action` reads as the subject of a sentence."""

    evidence: Evidence
    action: str
    severity: Severity
    is_shown: bool = True
    """False when the prose may tell of a feature or a routine release, or the rows are said to be orphans."""

    @property
    def is_irreversible(self) -> bool:
        return self.severity is Severity.CRITICAL


def _is_undone(made: MigrationStep, step: MigrationStep) -> bool:
    is_its_own = made.kind == "create_table" or (made.kind == "add_column" and made.name == step.name)
    return is_its_own and made.table == step.table and made.node.start < step.node.start


def hazards_in(survey: Survey, phase: Phase) -> Iterator[Hazard]:
    made = {step.table for code in survey.product for step in code.steps if step.kind == "create_table"}
    for code in (each for each in survey.product if each.phase is phase):
        is_sweep = bool(_LEFT_OVER.search(f"{code.snippet.block.lead} {code.module.text}")) and not _DROPS.search(
            code.module.text
        )
        for step in code.steps:
            # A block that drops what it has made holds a migration's own way down.
            if any(_is_undone(each, step) for each in code.steps):
                continue
            is_truncate = step.sql.lstrip().lower().startswith("truncate")
            if step.table in made and (step.kind not in _LOSES_DATA or "temporary" in step.traits):
                continue
            if (step.kind in _LOSES_DATA and "view" not in step.traits) or is_truncate:
                yield Hazard(survey.quote_code(code, step.node), step.action, Severity.CRITICAL, not is_sweep)
            elif step.kind in (*_RESHAPES, "add_column"):
                severity = Severity.HIGH if step.kind in _RESHAPES else Severity.MEDIUM
                yield Hazard(survey.quote_code(code, step.node), step.action, severity)
        for statement in code.module.body.statements if code.snippet.suffix == "sql" and not code.steps else ():
            kind, table = kind_and_table(statement.text)
            is_one_off = not any(mark in statement.text for mark in ("$", "?", "%s", "%(", " :", "'<"))
            if kind in ("delete", "update") and is_one_off and table not in made:
                action = f"{'deleting from' if kind == 'delete' else 'updating'} `{table}`"
                severity = Severity.CRITICAL if kind == "delete" else Severity.HIGH
                yield Hazard(survey.quote_code(code, statement), action, severity, not is_sweep)
    for block in phase.blocks:
        for shown in () if is_illustration(block) else _COMMAND.regex.finditer(block.text):
            line = block.line + block.text.count("\n", 0, shown.start())
            yield Hazard(survey.quote(block._replace(line=line)), f"running `{shown[0]}`", Severity.CRITICAL)
    for sentence in survey.actions(phase):
        if (
            sentence.is_heading
            or _HARMLESS.search(_ONCE_TESTED.regex.sub("", sentence.text))
            or _QUOTES_A_TITLE.search(sentence.text)
            or _FEATURE.search(f"{sentence.lead} {sentence.headings[-1:]}")
        ):
            continue
        is_step = phase.ships_alone and sentence.is_plain and not _RECURS.search(sentence.text)
        if said := DESTROYS.search(sentence.text):
            named = [span for span in sentence.spans if f"`{span}`" in said[0]][:1]
            is_in_schema = any(table_named(survey.repo, each.partition(".")[0], survey.schema_path) for each in named)
            is_shown = is_in_schema or (is_step and bool(named or _STORED.search(sentence.text)))
            yield Hazard(survey.quote(sentence), f"deleting {listed(named) or 'data'}", Severity.CRITICAL, is_shown)
        elif command := _COMMAND.search(" ".join(sentence.spans)):
            yield Hazard(survey.quote(sentence), f"running `{command[0]}`", Severity.CRITICAL, is_step)
        elif _FINAL.search(sentence.text) and not WARNS_A_USER.search(sentence.paragraph):
            yield Hazard(survey.quote(sentence), "the step that cannot be undone", Severity.CRITICAL, is_step)
        elif _SENDS.search(sentence.text):
            yield Hazard(survey.quote(sentence), "reaching every user", Severity.CRITICAL, is_step)
        elif _CHANGES.search(sentence.text):
            is_shown = is_step and bool(_STORED.search(sentence.text))
            yield Hazard(survey.quote(sentence), "the change to production", Severity.HIGH, is_shown)
