"""The database schema that the repository defines."""

from bughunt.concepts.tables.table import Column, ForeignKey, Index, Relation, Table
from bughunt.facts.schema.dialect import dialect_of
from bughunt.facts.schema.lookup import table_named, table_of
