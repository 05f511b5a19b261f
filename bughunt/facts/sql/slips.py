"""Which of the checks on a statement's text can be trusted where it stands."""

from __future__ import annotations

from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.syntax.sql.ddl_slips import slips_in_script
from bughunt.syntax.sql.slips import Slip, slips_in_query

_DEFINITION = Pattern(r"\s*(?:create|alter|drop)\b")
_QUERY_OR_CLAUSE = Pattern(r"[\s(]*(?:sel|ins|upd|del|with\b|limit\b|offset\b|order\s|group\s|where\b|[dsiu]\w{4,5}\s)")
_LAX_PATH = Pattern(r"ms_?sql|sql_?server|oracle|t-?sql")
_LONGEST_SCRIPT = 20_000


def slip_in(statement: Statement) -> Slip | None:
    text, module = statement.text, statement.node.module
    if not statement.is_certain or "{" in text:
        return None
    slip = None
    if not _DEFINITION.match(text) and _QUERY_OR_CLAUSE.match(text):
        slip = next(slips_in_query(text, statement.written), None)
    if slip is None and len(text) < _LONGEST_SCRIPT and not statement.is_routine:
        slip = next(slips_in_script(statement.written), None)
        if slip and (_LAX_PATH.search(module.path) or module.mentions(b"dbo.", b"[dbo]", b"\ngo\n", b"delimiter ")):
            return None
    return slip
