"""Queries, raw or through an ORM."""

from bughunt.concepts.queries.finder import queries, query_of
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.queries.orm_pages import paged_levels, paged_queries
from bughunt.concepts.queries.query import Filter, Query, Sort, Step
from bughunt.syntax.sql.outline import HOLE, levels, without_noise
