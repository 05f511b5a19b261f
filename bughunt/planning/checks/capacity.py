"""Serial work that needs batches, new queries with no index, and unbounded payloads."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api.queries import queries
from bughunt.api.routes import route_of
from bughunt.api.schema import Table, table_named, table_of
from bughunt.api.sql import clauses_of, field_of, sql_statements
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.dependencies import NEGATED
from bughunt.planning.concern import MAY_BE_HANDLED, Axis, Check, Concern, Evidence, listed
from bughunt.planning.plan import Phase
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_null

SERIAL_WORK = Check("serial-work", Axis.CAPACITY, Severity.MEDIUM, r"batch|serial|one (by one|at a time)|n\+1")
NO_INDEX = Check("query-without-index", Axis.CAPACITY, Severity.MEDIUM, r"\bindex")
UNBOUNDED = Check("unbounded-payload", Axis.CAPACITY, Severity.MEDIUM, r"unbounded|paginat|\blimit")
_ROWS = (
    r"(?:row|record|user|customer|order|account|invoice|event|subscriber|payment|transaction|message|document|product)"
)
_SERIAL = Pattern(
    rf"\b(?:for (?:each|every)|(?:loop|iterate)s? (?:over|through) (?:all|every|each))\b(?: [^\s(]+){{0,4}}?"
    rf" `?{_ROWS}s?\b.*\b(?:call|send|update|insert|query|fetch|post|email|save)s?\b"
    rf"|\b{_ROWS}s?\b.*\b(?:one (?:\w+ )?at a time|one[- ]by[- ]one|row[- ]by[- ]row|serially)\b"
    rf"|\b(?:\d+ ?[km]?|million|all|each|every) {_ROWS}s? (?:sequentially|individually)|\bone at a time to [^.]*{_ROWS}"
    rf"|\bone {_ROWS} at a time\b|\bone (?:update|query|insert|request|(?:api |http )?call) (?:per|for each) {_ROWS}\b"
)
_COSTLY = Pattern(
    r"\b(?:api|http|requests?|quer(?:y|ies)|e?mails?|database|update|insert|million|thousand|\d+ ?[km])\b"
)
"""Without a round trip or a size, the rows may be a list that the reader is to work through."""
_GROWS = Pattern(rf"{_ROWS}|log|history|item|post|comment|refund|note|ticket|article|notification")
_BATCHED = Pattern(r"batch|chunk|\bbulk|parallel|concurren|\bqueue|paginat")
_EVERYTHING = Pattern(
    r"\b(?:returns?|loads?|exports?|responds? with|sends? back) (?:all|every|the (?:whole|entire"
    rf"|full))\b(?: \S+){{0,3}}? `?(?:{_ROWS}s?|table|history)\b"
    r".*\b(?:response|memory|json|payload|at once|array|request|no pagination)\b"
    rf"|\b(?:endpoint|get /\S+|route|api)\b.*\breturns? (?:all|every)\b(?: \S+){{0,2}}? `?{_ROWS}s?\b"
    r"|\b(?:loads?|reads?|fetch(?:es)?) (?:all|every|the (?:whole|entire))\b(?: \S+){1,4} into memory\b"
    r"|\b(?:accepts?|uploads?|allows?)\b.*\b(?:any (?:size|length|number of)|no (?:size )?limit|unlimited size)\b"
    rf"|\b(?:accepts?|returns?) an unbounded\b|\bfetch(?:es)? all {_ROWS}s and returns? them\b"
)
_BOUNDED = Pattern(
    r"(?<!no )(?<!without )paginat|\bpage|(?<!no )(?<!no size )\blimit"
    r"|(?<![.(])\bcursor\b(?![(.]| =)|\bstream|\bcap(ped)?\b|at most|\bmax"
)
_LOOKUP = Pattern(
    r"\b(?:quer(?:y|ies)|filters?|looks? up|search(?:es)?)\b[^.;`]{0,30}"
    r"(?:`(\w+)` (?:table )?(?:by|on) `(\w+)`|\b(?:by|on) `(\w+)\.(\w+)`)"
    r"|`select [^`]{1,200} from (\w+) where (\w+) ?= ?[^\s`]+`"
)
_NARROWS = ("=", "in", "<", ">", "<=", ">=")


def described_load(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        actions = [each for each in survey.actions(phase) if not NEGATED.search(each.text)]
        serial = next((each for each in actions if _SERIAL.search(each.text)), None)
        if serial and not _BATCHED.search(survey.around(phase)):
            yield SERIAL_WORK.at(
                survey.quote(serial),
                phase.number,
                f"{phase.label} works through its rows one at a time",
                "Each row costs a round trip, so the run grows with the table and one failure stops it midway.",
                "Work in batches of a stated size, and record progress so that a run can resume.",
            ).doubted(MAY_BE_HANDLED, unless=serial.is_plain and phase.ships_alone and _COSTLY.search(serial.text))
        whole = next((each for each in actions if _EVERYTHING.search(each.text)), None)
        if whole and not _BOUNDED.search(survey.around(phase)):
            yield UNBOUNDED.at(
                survey.quote(whole),
                phase.number,
                f"{phase.label} sets no bound on a payload",
                "The payload grows with the data, until one request runs out of memory or time.",
                "Page or stream it, and state the largest size allowed.",
            ).doubted(MAY_BE_HANDLED, unless=whole.is_plain and phase.ships_alone)


def unbounded_reads(survey: Survey) -> Iterator[Concern]:
    for code in (each for each in survey.product if not each.snippet.is_partial):
        for query in queries(code.repo, code.module):
            handler = query.node.function
            if query.kind != "select" or query.rows != "many" or not query.is_whole or not handler or not query.table:
                continue
            if (
                not _GROWS.search(query.table)
                or _BOUNDED.search(handler.text)
                or re.search(r"(count|sum|avg|min)\(", handler.text, re.IGNORECASE)
            ):
                continue
            clauses = clauses_of(code.repo, query)
            if not (clauses.filters or clauses.has_unread_filters or clauses.limit) and route_of(code.repo, handler):
                yield UNBOUNDED.at(
                    survey.quote_code(code, query.node),
                    code.phase.number,
                    f"A route reads all of `{query.table}`",
                    f"The query has no filter or limit, so each request loads every row of `{query.table}`.",
                    "Add a page size with a maximum, and a cursor.",
                    query.table,
                ).doubted("the table may stay small", unless=code.phase.ships_alone)


def unindexed_queries(survey: Survey) -> Iterator[Concern]:
    for code in survey.product:
        for node, table, columns in _lookups(code):
            for concern in _unindexed(survey, survey.quote_code(code, node), code.phase, table, columns):
                is_costly = code.phase.ships_alone and _GROWS.search(table.name)
                yield concern.doubted("the table may stay small, or the query run seldom", unless=is_costly)


def described_lookups(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        for sentence in survey.actions(phase):
            said = _LOOKUP.search(sentence.text)
            name, column = filter(None, said.groups()) if said else ("", "")
            table = table_named(survey.repo, name, survey.schema_path) if name else None
            if table and table.column(column):
                for concern in _unindexed(survey, survey.quote(sentence), phase, table, [column]):
                    yield concern.doubted(MAY_BE_HANDLED, unless=sentence.is_plain and phase.ships_alone)


def _unindexed(survey: Survey, evidence: Evidence, phase: Phase, table: Table, columns: list[str]) -> Iterator[Concern]:
    said = "\n".join(line for line in survey.plan.text.lower().split("\n") if re.search(r"(?<!no )index|unique", line))
    leading = {index.columns[0].lower() for index in table.indexes if index.columns}
    # Some databases and ORMs index a foreign key unasked.
    is_implied = table.library in ("django", "sequelize", "typeorm") or survey.repo.settings.dialect == "mysql"
    leading |= {key.columns[0].lower() for key in table.foreign_keys if key.columns and is_implied}
    is_served = "" in leading or any(each.lower() in leading or each.lower() in said for each in columns)
    if columns and table.is_complete and table.primary_key and not is_served:
        yield NO_INDEX.at(
            evidence,
            phase.number,
            f"No index serves the query on `{table.name}` by {listed(columns)}",
            f"No index of `{table.name}` starts with {listed(columns)}, so each run scans the whole table.",
            f"Add an index on `{table.name} ({', '.join(columns)})` in this phase or an earlier one.",
            f"{table.name} {columns[0]}",
        ).of_fault(table.name, columns[0])


def _lookups(code: Code) -> Iterator[tuple[Node, Table, list[str]]]:
    """Queries of one table that look rows up by a given value. A one-off statement needs no index."""
    repo = code.repo
    for statement in () if code.steps else sql_statements(repo, code.module):
        root = statement.root
        if root and root.kind != "insert" and len(root.sources) == 1 and statement.is_whole:
            is_lookup = any(each.op in ("param", "hole") for each in root.exprs if each.clause == "where")
            is_sent = is_lookup or root.kind == "select"
            compared = [each.args[0] for each in root.conditions if each.op in _NARROWS and each.args]
            fields = [field for each in compared if (field := field_of(repo, statement, each))]
            if is_sent and fields and len(fields) == len(compared):
                yield statement.node, fields[0].table, list(dict.fromkeys(each.column.name for each in fields))
    for query in () if code.steps else queries(repo, code.module):
        is_read = query.sql is None and query.is_whole and query.filters and not query.has_unread_filters
        if is_read and (table := table_of(repo, query)):
            columns = [table.column(each.column) for each in query.filters]
            if all(columns) and any(
                each.operator == "=" and each.value and not is_null(each.value) for each in query.filters
            ):
                yield query.node, table, list(dict.fromkeys(column.name for column in columns if column))
