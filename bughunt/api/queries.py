"""Queries, raw or through an ORM."""

from bughunt.concepts.queries.finder import queries, query_of
from bughunt.concepts.queries.query import Filter, Query, Sort, Step
from bughunt.syntax.sql.outline import HOLE, levels, without_noise
