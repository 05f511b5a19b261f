"""Read-then-write within one SQL statement or one stored routine."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from bughunt.concepts.queries.blocks import block_users
from bughunt.concepts.queries.statements import Statement, sql_statements
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import mentions_in
from bughunt.facts.transactions.callers import may_be_covered
from bughunt.facts.transactions.locks import SQL_LOCK, is_under_lock, runs_alone
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.outline import kind_and_table, without_noise

_MAX_PLUS_ONE = Pattern(r"\bmax\s*\(\s*(?:\w+\.)?\"?(\w+)\"?\s*\)(?:\s*,\s*-?\d+\s*\))?\s*\+\s*1\b")
_FROM = Pattern(r"\bfrom\s+(?:\w+\.)?\"?(\w+)")
_BRANCH = Pattern(r"\bend\s+if\b|\bif\b")
_ABSENCE = Pattern(r"\bnot\b|\bis\s+null\b|=\s*0\b|\belse\b|\breturn\b|\braise\b")
_INTO = Pattern(r"\binto\s+(?:strict\s+)?(\w+)")
_LOOK_BACK = 6


class SqlRace(NamedTuple):
    """`kind` is "insert" (if absent), "number" (maximum plus one) or "update" (of a value read before)."""

    kind: str
    statement: Statement
    node: Node
    table: str
    columns: list[str]
    read: Node | None = None


@memoised
def sql_races(repo: Repo, module: ir.Module) -> list[SqlRace]:
    races: list[SqlRace] = []
    for _, group in groupby(sql_statements(repo, module), key=lambda statement: statement.node):
        statements = list(group)
        first, script = statements[0], without_noise(statements[0].script)
        is_stored = first.is_routine and first.name != "DO"
        if (
            SQL_LOCK.search(script)
            or "unique_violation" in script.lower()
            or (not is_stored and runs_alone(repo, module))
        ):
            continue
        found = [*_numbering(statements), *(_in_routine(statements, script) if is_stored else ())]
        races += found if found and not _is_locked_by_caller(repo, first) else []
    return races


def _numbering(statements: list[Statement]) -> Iterator[SqlRace]:
    for index, statement in enumerate(statements):
        number = _MAX_PLUS_ONE.search(statement.text)
        source = _FROM.regex.search(statement.text, number.end()) if number else None
        if number and source:
            inserts = Pattern(rf"\binsert\s+into\s+(\w+\.)?\"?{source[1]}\b(?!.*\bon\s+conflict\b[^;]*\b{number[1]}\b)")
            if any(inserts.search(each.text) for each in statements[index : index + _LOOK_BACK]):
                yield SqlRace("number", statement, statement.between(*number.span()), source[1], [number[1]])


def _in_routine(statements: list[Statement], script: str) -> Iterator[SqlRace]:
    for index, write in enumerate(statements):
        kind, table = kind_and_table(write.text)
        for read in reversed(statements[max(0, index - _LOOK_BACK) : index]):
            read_kind, read_table = kind_and_table(read.text)
            if table is None or read_table != table:
                continue
            if kind == "insert" and read_kind in ("select", "update") and _is_conditional(read, write, script):
                columns = _shared_key(read, write)
            else:
                columns = _written_back(read, write, script) if (kind, read_kind) == ("update", "select") else []
            if columns:
                yield SqlRace(
                    kind, write, write.between(0, len(write.text)), table, columns, read.between(0, len(read.text))
                )
                break


def _is_conditional(read: Statement, write: Statement, script: str) -> bool:
    """Whether a test for absence lies between them, or the read is itself the test of an IF."""
    between = script[read.offset + len(read.text) : write.offset]
    lead = script[max(0, read.offset - 40) : read.offset].rpartition(";")[2]
    return bool(_BRANCH.search(lead + between) and _ABSENCE.search(lead + between))


def _shared_key(read: Statement, write: Statement) -> list[str]:
    if read.root is None or write.root is None:
        return []
    equalities = (each for each in read.root.conditions if each.op == "=")
    inserted = {target.name for target in write.root.targets}
    names = (column.name for each in equalities for column in each.columns()[:1])
    key = list(dict.fromkeys(names))
    return key if inserted.issuperset(key) else []


def _written_back(read: Statement, write: Statement, script: str) -> list[str]:
    into = _INTO.search(script[read.offset : read.offset + len(read.text)])
    if into is None or read.root is None or write.root is None:
        return []
    variable, selected = into[1].lower(), {output.name for output in read.root.outputs}
    is_changed = Pattern(rf"\b{variable}(\.\w+)?\s*[-+]").search(script[read.offset : write.offset + len(write.text)])
    compared = {column.name for each in write.root.conditions for column in each.columns()}
    return [
        column
        for column, value in write.root.written.items()
        if is_changed and column not in compared and (column in selected or "" in selected)
        if variable in write.quoted(value).lower()
        and not any(each.name == column for each in value.columns() if each.qualifier != variable)
    ][:1]


def _is_locked_by_caller(repo: Repo, statement: Statement) -> bool:
    module, name = statement.node.module, statement.name
    if statement.query:
        return may_be_covered(repo, statement.query.node, is_under_lock, if_unknown=False)
    if statement.is_routine:
        callers = (path for path in repo.mentioning(name, Language.SQL) if path != module.path)
        return any(SQL_LOCK.search(without_noise(repo.text(path)).partition(name)[0]) for path in callers)
    users = filter(None, map(repo.module, block_users(repo, module.path)))
    return any(
        may_be_covered(repo, use, is_under_lock, if_unknown=False, depth=2)
        for each in users
        for use in mentions_in(each, name)
    )
