"""Migrations, their steps and their history."""

from bughunt.concepts.migrations.folders import migration_folders, series_in
from bughunt.concepts.migrations.migration import Migration, is_migration, migration_at, migrations
from bughunt.concepts.migrations.sql_steps import steps_in_sql_file
from bughunt.facts.migrations.history import steps_before, steps_on_table
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec, MigrationStep
