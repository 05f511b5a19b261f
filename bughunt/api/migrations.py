"""Migrations, their steps and their history."""

from bughunt.concepts.migrations.folders import is_sql, migration_folders, series_in
from bughunt.concepts.migrations.migration import (
    Migration,
    PlacedStep,
    database_steps,
    is_migration,
    migration_at,
    migrations,
    up_file_of,
)
from bughunt.facts.migrations.added_columns import leaves_nulls, surely_meets_rows
from bughunt.facts.migrations.branches import fork_of, heads_left_by
from bughunt.facts.migrations.contradictions import contradiction_in, is_needed_by
from bughunt.facts.migrations.duplicates import duplicate_risk
from bughunt.facts.migrations.edits import edits_to, is_likely_applied
from bughunt.facts.migrations.enum_types import enum_fault
from bughunt.facts.migrations.existing import (
    is_new_file,
    is_new_table,
    may_hold_rows,
    may_rewrite,
    names,
    steps_until,
    table_at,
)
from bughunt.facts.migrations.future import is_long_applied, is_long_deployed, is_missing_at, is_restored, steps_after
from bughunt.facts.migrations.growth import column_added_later, has_kept_its_shape
from bughunt.facts.migrations.habits import (
    Habit,
    habit_of,
    is_guarded,
    is_small_project,
    is_young,
    runs_once,
)
from bughunt.facts.migrations.historical_members import missing_members
from bughunt.facts.migrations.history import paths_after, steps_of, steps_on_table
from bughunt.facts.migrations.links import broken_links, orphans_of
from bughunt.facts.migrations.live_models import (
    can_run,
    data_migrations,
    is_live_model_customary,
    is_only_queued,
    is_reverse_only,
    live_model_uses,
)
from bughunt.facts.migrations.locks import is_on_postgres, worst_lock
from bughunt.facts.migrations.nulls import is_left_unfilled, null_source
from bughunt.facts.migrations.omissions import is_forgotten
from bughunt.facts.migrations.opposites import unmatched_steps
from bughunt.facts.migrations.pending_triggers import pending_trigger_clash
from bughunt.facts.migrations.reruns import guard_habit, rerun_outcome, stopping_step, takes_guard
from bughunt.facts.migrations.reversals import (
    down_habit,
    irreversible_operations,
    is_fragment,
    lacks_down,
    never_existed,
)
from bughunt.facts.migrations.rewrites import rewrite_cause
from bughunt.facts.migrations.seeds import conflicting_key
from bughunt.facts.migrations.stamps import is_order_enforced, overtaken_by
from bughunt.facts.migrations.users import users_of_lost_columns, uses_of
from bughunt.syntax.sql.ddl_steps import ColumnSpec, KeySpec, MigrationStep
