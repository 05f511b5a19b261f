"""Parsed SQL: the statements in a file or behind a Query, and what their names and placeholders stand for."""

from bughunt.concepts.queries.absence import fails_on_null, first_unguarded, none_source
from bughunt.concepts.queries.bindings import Bound, bound_by, bound_value
from bughunt.concepts.queries.blocks import Block, BlockReference, block_users, blocks_in
from bughunt.concepts.queries.clauses import Clauses, clauses_of
from bughunt.concepts.queries.raw import block_named_by, sender_model
from bughunt.concepts.queries.results import Piece
from bughunt.concepts.queries.row_schemas import Demand, row_schema_of
from bughunt.concepts.queries.splices import Splice, splices
from bughunt.concepts.queries.statements import (
    Statement,
    sql_and_orm_queries,
    sql_statements,
    statement_of,
    statements_of,
    written_statements,
)
from bughunt.facts.liveness.dead import is_left_over
from bughunt.facts.schema.catalogue import all_tables
from bughunt.facts.sql.alone import stands_alone
from bughunt.facts.sql.definitions import may_be_a_table
from bughunt.facts.sql.doubt import is_miss_expected, is_optional_result_unpacked, is_picked_by_client, is_vouched_for
from bughunt.facts.sql.first_rows import FirstRow, can_match_nothing, first_failing, first_row_of, holders_of
from bughunt.facts.sql.folded_names import folded_names
from bughunt.facts.sql.joins import omitted_key_part, unrelated_tables
from bughunt.facts.sql.keys import (
    Link,
    all_conditions,
    always_matches,
    keys_between,
    links_in,
    lists_children,
    multiplier_of,
)
from bughunt.facts.sql.names import (
    Field,
    Names,
    field_of,
    is_ever_null,
    names_in,
    output_names,
    sees_current_schema,
    source_of_column,
    table_behind,
)
from bughunt.facts.sql.null_reads import null_reads
from bughunt.facts.sql.nulls import (
    NullCause,
    can_be_missing,
    is_single_aggregate,
    null_cause,
    rejection_of,
    source_read_by,
)
from bughunt.facts.sql.origins import Origin, text_origin
from bughunt.facts.sql.parameters import parameter_fault
from bughunt.facts.sql.rejections import Rejection, rejections_in
from bughunt.facts.sql.required_columns import omitted_columns
from bughunt.facts.sql.row_counts import is_curated, loose_lookup, range_counter
from bughunt.facts.sql.row_reads import folds_names, may_be_renamed, row_reads
from bughunt.facts.sql.slips import slip_in
from bughunt.facts.sql.tautologies import bare_text_in, tautology_of
from bughunt.facts.sql.top_rows import nullable_tops
from bughunt.facts.sql.unknown_names import unknown_names
from bughunt.facts.sql.whole_tables import is_said_to_mean_every_row, means_every_row, unused_id_of
from bughunt.syntax.sql.model import COMPARISONS, Expr, Ordering, Output, Select, Source, conjuncts
from bughunt.syntax.sql.placeholders import Placeholder, placeholders_in
