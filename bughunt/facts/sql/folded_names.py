"""Names that PostgreSQL folds to lower case, as they have no quotes, though the schema keeps their capitals."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.dialect import dialects_of
from bughunt.facts.sql.names import source_of_column, table_behind
from bughunt.facts.sql.rejections import dialect_for, is_for_another_database
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import Expr, Part, Select

_QUOTED = Pattern(r'"[^"]*"')
_MIXED = Pattern(r"(?-i:(?<![\w$:@(])[a-z]+[A-Z]|\([a-z]+[A-Z]\w*\b(?!\)s)|\b[A-Z][a-z]+)")
_QUOTES_NAMES = ("", "prisma", "drizzle")
"""Tables from migrations, and from models that state their columns' names as the database has them."""


def folded_names(repo: Repo, statement: Statement) -> Iterator[tuple[Part, str]]:
    """Each place, with the name as the schema spells it."""
    text = statement.text
    if "`" in text or not _MIXED.search(_QUOTED.regex.sub("", text)) or not _runs_on_postgres(repo, statement):
        return
    for select in statement.selects:
        for source in select.sources:
            is_bare = source.table and f'"{source.table}"' not in text and source.table.islower()
            table = table_behind(repo, statement, source) if is_bare else None
            if table and table.library in _QUOTES_NAMES and table.name != source.table == table.name.lower():
                yield source, table.name
        for column in (*select.exprs, *select.targets):
            written = statement.written[column.start : column.end].rpartition(".")[2]
            is_folded = column.op == "column" and not column.is_quoted and written != written.lower()
            spellings = _spellings(repo, statement, column) if is_folded else set()
            if written in spellings and column.name not in spellings:
                yield column, written


def _runs_on_postgres(repo: Repo, statement: Statement) -> bool:
    """Where it is one of several databases, a statement that quotes other names is meant for it too."""
    path = statement.node.module.path
    if statement.query and dialect_for(repo, statement.query) not in (None, "postgres"):
        return False
    dialects = dialects_of(repo, path)
    is_meant = dialects == {"postgres"} or ("postgres" in dialects and '"' in statement.text)
    may_be_sqlite = "sqlite" in path.lower() or statement.node.module.mentions(b"sqlite")
    return is_meant and not may_be_sqlite and not is_for_another_database(statement)


def _spellings(repo: Repo, statement: Statement, column: Expr) -> set[str]:
    """The names that it may mean: its source's columns, and its own level's outputs."""
    source = source_of_column(repo, statement, column)
    aliases = {each.name for each in column.select.outputs if each.expr is not column and not column.qualifier}
    if source is None:
        return set()
    table = table_behind(repo, statement, source)
    stored = set(table.columns) if table and table.library in _QUOTES_NAMES else set()
    return stored | _outputs(source.query) | (aliases if column.clause in ("order", "group") else set())


def _outputs(select: Select | None) -> set[str]:
    return {each.name for each in select.outputs} if select else set()
