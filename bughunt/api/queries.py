"""Queries, raw or through an ORM."""

from bughunt.concepts.failures.handlers import comments_in
from bughunt.concepts.queries.cursors import Cursor, cursor_of
from bughunt.concepts.queries.finder import distinct_queries, queries, query_of
from bughunt.concepts.queries.languages import is_other_language
from bughunt.concepts.queries.list_slots import ListSlot, list_slots
from bughunt.concepts.queries.orm import query_held_by
from bughunt.concepts.queries.orm_clauses import is_column, is_condition, names_tenant
from bughunt.concepts.queries.orm_pages import is_paged, paged_queries
from bughunt.concepts.queries.overwritten_keys import overwritten_key
from bughunt.concepts.queries.query import Filter, Query, Sort, Step
from bughunt.concepts.queries.row_changes import is_left_alone, partial_save_after
from bughunt.concepts.scripts import is_one_off, is_run_by_hand
from bughunt.facts.listings import is_for_staff, is_listed_for_users
from bughunt.facts.page_walks import PageWalk, page_walks
from bughunt.facts.repeated_queries import (
    does_other_work,
    is_open_ended,
    is_part_of_a_write,
    is_per_item,
    listed_by,
    may_wait_per_item,
    queries_in,
    rows_behind,
    statements_of_body,
)
from bughunt.facts.sight import is_in_full_sight, is_small
from bughunt.facts.undefined_values import how_undefined, treatment_of_undefined
from bughunt.facts.vanishing_filters import Vanishing, skipped_ids_of, vanishing_of
from bughunt.syntax.sql.outline import HOLE, without_noise
