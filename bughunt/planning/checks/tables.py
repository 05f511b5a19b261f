"""Tables and columns that the plan relies on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches

from bughunt.api.migrations import MigrationStep
from bughunt.api.schema import Table, table_named
from bughunt.api.sql import all_tables
from bughunt.core.naming import did_you_mean, words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern, Evidence
from bughunt.planning.mentions import Intent, Mention, misspelling_of
from bughunt.planning.plan import Phase
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import MIGRATION_PATH, is_code

MISSING_TABLE = Check("missing-table", Axis.CLAIMS, Severity.HIGH)
MISSING_COLUMN = Check("missing-column", Axis.CLAIMS, Severity.HIGH)
_OF_TABLE = Pattern(r"(?: column| field)? (?:of|in|on|from) (?:the )?(?:table )?`(\w+)`")
_WITHIN = Pattern(r"\b(?:in|from|against) the $")
_MADE_ELSEWHERE = "it may be made in a way that bughunt does not read"


def column_named(mention: Mention) -> tuple[str, str]:
    if mention.name.count(".") == 1 and not mention.is_call:
        table, _, column = mention.name.partition(".")
        return table, column
    owner = _OF_TABLE.match(mention.after)
    is_column = mention.after.startswith(" column") or mention.before.lower().endswith("column ")
    is_column |= mention.before.lower().startswith("select `") and mention.after.startswith(" from `")
    return (owner[1], mention.name) if owner and is_column else ("", "")


def is_table(mention: Mention) -> bool:
    return bool(re.match(r" table\b", mention.after)) or mention.before.lower().endswith(" table ")


def missing_in_schema(survey: Survey, mention: Mention) -> Concern | None:
    table_name, column = column_named(mention)
    evidence, phase = survey.quote_mention(mention), mention.phase
    if table_name and (table := table_named(survey.repo, table_name, survey.schema_path)) and table.lacks(column):
        # `orders.length` and `users.create` are not columns, and neither is a relation.
        is_column = "column" in mention.sentence.text.lower() or (
            (
                mention.is_relied_on
                or mention.intent is Intent.REMOVES
                or "_" in column
                or get_close_matches(column, table.columns, cutoff=0.8)
            )
            and not any(map(is_code, _outside_sql(survey, column)))
        )
        if is_column and column not in table.relations and words(column) not in map(words, table.columns):
            return _no_column(evidence, phase, table, column).doubted(
                _MADE_ELSEWHERE, unless=mention.is_relied_on and not survey.holders(column)
            )
    if is_table(mention) and "." not in mention.name and not survey.holders(mention.name):
        known = [each.name for each in all_tables(survey.repo)]
        is_slip = bool(get_close_matches(mention.name, known, cutoff=0.85))
        is_known = mention.name.lower() in map(str.lower, known)
        is_used = mention.is_relied_on or (mention.intent is Intent.UNSTATED and _WITHIN.search(mention.before))
        if known and not is_known and (is_slip or is_used or mention.intent is Intent.REMOVES):
            return _no_table(evidence, phase, mention.name, known).doubted(_MADE_ELSEWHERE, unless=is_used)
    return None


def missing_migration_targets(survey: Survey) -> Iterator[Concern]:
    """Tables that a planned migration alters or refers to, and columns that it indexes."""
    steps = [(code, step) for code in survey.product for step in code.steps if step.changes_structure and step.table]
    made = {name for _, step in steps for name in (step.new_name, step.column and step.column.name)}
    made |= {step.table for _, step in steps if step.kind == "create_table"} | survey.introduced.keys()
    for code, step in steps:
        if step.key and (parent := step.key.references) and parent not in made:
            yield from _misspelt_parent(survey, code, step, parent)
    for code, step in (each for each in steps if each[1].table not in made and "if exists" not in each[1].sql.lower()):
        evidence, table = survey.quote_code(code, step.node), table_named(survey.repo, step.table, survey.schema_path)
        if table is None:
            if not survey.holders(step.table) and (known := [each.name for each in all_tables(survey.repo)]):
                is_named_once = survey.plan.text.count(step.table) == code.snippet.block.text.count(step.table)
                yield _no_table(evidence, code.phase, step.table, known).doubted(_MADE_ELSEWHERE, unless=is_named_once)
            continue
        for column in step.key.columns if step.key else ():
            if column.isidentifier() and column not in made and table.lacks(column):
                both = set(survey.holders(column)) & set(survey.holders(table.name))
                yield _no_column(evidence, code.phase, table, column).doubted(
                    _MADE_ELSEWHERE, unless=not any(map(MIGRATION_PATH.search, both))
                )


def _misspelt_parent(survey: Survey, code: Code, step: MigrationStep, parent: str) -> Iterator[Concern]:
    """A foreign key may point at a table of a framework or another schema, so only a near name is proof."""
    known = [each.name.lower() for each in all_tables(survey.repo)]
    is_qualified = re.search(rf"(?i)\.\W?{re.escape(parent)}\b", step.sql)
    if step.sql and not is_qualified and parent.lower() not in known and misspelling_of(parent, known):
        yield _no_table(survey.quote_code(code, step.node), code.phase, parent, known)


def _no_table(evidence: Evidence, phase: Phase, name: str, known: list[str]) -> Concern:
    return MISSING_TABLE.at(
        evidence,
        phase.number,
        f"There is no table `{name}`",
        f"{phase.label} relies on the table `{name}`, which neither the schema nor any phase defines.",
        f"Correct the name, or create the table first.{did_you_mean(name, known)}",
        name,
    ).doubted(MAY_BE_UNCOMMITTED, unless=misspelling_of(name, known))


def _no_column(evidence: Evidence, phase: Phase, table: Table, column: str) -> Concern:
    return MISSING_COLUMN.at(
        evidence,
        phase.number,
        f"`{table.name}` has no column `{column}`",
        f"{phase.label} relies on `{table.name}.{column}`, which neither the schema nor any phase defines.",
        f"Correct the name, or add the column first.{did_you_mean(column, table.columns)}",
        column,
    ).doubted(MAY_BE_UNCOMMITTED, unless=misspelling_of(column, table.columns))


def _outside_sql(survey: Survey, word: str) -> list[str]:
    return [path for path in survey.holders(word) if not path.endswith(".sql")]
