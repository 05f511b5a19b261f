"""The steps of SQL, in a file of its own or in a string."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.sql.ddl_steps import MigrationStep
from bughunt.syntax.sql.outline import HOLE
from bughunt.syntax.sql.statements import statement_spans

_WORD = Pattern(r"\w")
_REFERRAL = Pattern(r"""(?:\breferences|\bjoin|\bmodel:|\.intable\(|\bforeignkey\()[\s("'`]*(?:public"?\."?)?\Z""")
_REFERRAL_LENGTH = 24


@memoised
def steps_in_sql_file(repo: Repo, module: ir.Module) -> list[MigrationStep]:
    """For a migration or a schema dump."""
    if module.language is not Language.SQL:
        return steps_in_sql(module.text, module.body)
    return [step for statement in module.body.statements for step in _steps_of_statement(repo, statement)]


def steps_about(repo: Repo, module: ir.Module, table: str) -> list[MigrationStep]:
    """At least the steps on a table, named in lower case. Statements that cannot concern it are not read."""
    if module.language is not Language.SQL:
        return steps_in_sql_file(repo, module)
    texts = ((statement, statement.text.lower()) for statement in module.body.statements)
    near = (statement for statement, text in texts if may_change(text, table) or text.startswith(("do", "exec")))
    return [step for statement in near for step in _steps_of_statement(repo, statement)]


def may_change(text: str, table: str) -> bool:
    """Whether lower-case SQL or code names the table as more than the target of a foreign key or a join."""
    start = text.find(table) if table else -1
    while start >= 0:
        end = start + len(table)
        is_whole = not _WORD.search(text[start - 1 : start] + text[end : end + 1])
        if is_whole and not _REFERRAL.search(text[max(0, start - _REFERRAL_LENGTH) : start]):
            return True
        start = text.find(table, end)
    return False


@memoised
def _steps_of_statement(repo: Repo, statement: Node) -> list[MigrationStep]:
    return _steps_at(statement.text, statement, statement.start)


def steps_in_sql(script: str, written_at: Node) -> list[MigrationStep]:
    """Each step points at its own words where they can be found in `written_at`, and else at all of it."""
    encoded, source = script.encode(errors="replace"), written_at.module.source
    steps: list[MigrationStep] = []
    position = written_at.start
    for start, end in statement_spans(encoded):
        statement = encoded[start:end]
        if len(encoded) != written_at.end - written_at.start:
            start = source.find(statement.partition(b"\n")[0].partition(HOLE.encode())[0], position, written_at.end)
        else:
            start += written_at.start
        position = max(position, start + 1)
        steps += _steps_at(statement.decode(errors="replace"), written_at, start)
    return steps


def _steps_at(sql: str, holder: Node, offset: int) -> list[MigrationStep]:
    from bughunt.syntax.sql.ddl import steps_of_statement

    def locate(start: int, end: int) -> Node:
        if offset < 0:
            return holder
        if not sql.isascii():
            start, end = len(sql[:start].encode()), len(sql[:end].encode())
        return holder.spot(min(offset + start, holder.end - 1), min(offset + end, holder.end))

    return steps_of_statement(sql, locate)
