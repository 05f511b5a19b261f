"""The database schema that the repository defines."""

from bughunt.concepts.tables.declared import table_declared_by
from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.schema.lookup import model_of_query, soft_delete_column, table_named, table_of, with_migrations
from bughunt.facts.schema.migrated import migrated_table, table_before
from bughunt.facts.schema.models import model_named, table_of_model
from bughunt.facts.schema.relations import related_table, relation_of
