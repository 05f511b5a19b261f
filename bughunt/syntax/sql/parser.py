"""Loads sqlglot. That takes as long as the rest of a small run, so import this module only where it is needed."""

from __future__ import annotations

import logging
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bughunt.syntax.sql.nesting import is_nested_too_deeply

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


@lru_cache(maxsize=4096)
def parse_statement(sql: str, dialect: str) -> exp.Expr | None:
    """None if sqlglot cannot read it. The tree is shared: copy it before changing it."""
    if is_nested_too_deeply(sql):
        return None  # The compiled parser would overflow the C stack.
    try:
        return sqlglot.parse_one(sql, dialect=dialect)
    except (SqlglotError, RecursionError, TypeError):  # TypeError: an operator with no operand, when compiled.
        return None
