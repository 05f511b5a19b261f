"""The database schema that the repository defines."""

from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.facts.schema.broken_paths import break_in, is_plain_column, names_of
from bughunt.facts.schema.deleted_rows import may_seek_deleted_row, when_deleted_row_is_sought
from bughunt.facts.schema.dialect import dialect_of, dialects_of
from bughunt.facts.schema.drift import Drift, changed_models, drift_of, models_left_behind
from bughunt.facts.schema.fan_out import inflated_aggregate, paged_by_callers, repeating_join
from bughunt.facts.schema.field_paths import field_paths, searched_paths
from bughunt.facts.schema.fields import fields_named, is_unknown_field
from bughunt.facts.schema.invalid_calls import InvalidCall, invalid_django_call
from bughunt.facts.schema.lazy_loads import RowPass, assumed_model, lazy_attribute, row_passes
from bughunt.facts.schema.loaded_rows import is_field_of_one_row, loaded_row
from bughunt.facts.schema.lookup import model_of_query, table_named, table_of
from bughunt.facts.schema.migrated import table_before
from bughunt.facts.schema.missing_rows import absence_test_after, catches_unrelated_model
from bughunt.facts.schema.models import table_of_model
from bughunt.facts.schema.nullable_fields import may_select_filled_rows, nullable_field
from bughunt.facts.schema.orders import can_tie, is_shared_by_nature, tied_keys
from bughunt.facts.schema.querysets import attributes_of, is_overridden, queried_by, row_of
from bughunt.facts.schema.relations import related_table, relation_of
from bughunt.facts.schema.row_attributes import lacks_attribute
from bughunt.facts.schema.rows import gives_models, has_own_manager, item_uses, query_behind
from bughunt.facts.schema.soft_deletes import may_lack_mark, may_want_deleted, other_reads, soft_read
from bughunt.facts.schema.tied_pages import paged_subjects, tied_pages
from bughunt.facts.schema.unloaded import allows_blocking_queries, failure_of_unloaded
from bughunt.facts.schema.unordered_pages import paged_rows, unordered_page
