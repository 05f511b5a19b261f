"""Parsed SQL: the statements in a file or behind a Query, and what their names and placeholders stand for."""

from bughunt.concepts.queries.bindings import Bound, bound_by, bound_value
from bughunt.concepts.queries.blocks import Block, BlockReference, block_reference, block_users, blocks_in
from bughunt.concepts.queries.clauses import Clauses, clauses_of
from bughunt.concepts.queries.raw import sender_model
from bughunt.concepts.queries.statements import Statement, sql_statements, statement_of, statements_of
from bughunt.syntax.sql.model import COMPARISONS, Expr, Ordering, Output, Select, Source, conjuncts
from bughunt.syntax.sql.placeholders import Placeholder, placeholders_in
