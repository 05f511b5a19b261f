"""State that outlives a call: shared containers, caches, generators, amounts and what a page shows."""

from bughunt.concepts.state.amounts import (
    MONEY,
    SCORES,
    declared_float_step,
    inexact_step,
    is_parsed_answer,
    names_in,
    uses_exact_numbers,
)
from bughunt.concepts.state.cache_keys import omitted_inputs
from bughunt.concepts.state.caches import (
    Memo,
    is_cache,
    is_memoiser,
    memoised_callee,
    memos,
)
from bughunt.concepts.state.client_queries import Keyed, client_queries, query_memos, refreshes_in
from bughunt.concepts.state.defaults import FrozenDefault, frozen_defaults
from bughunt.concepts.state.progress import StatusChange, is_status, mentions_running, status_changes
from bughunt.concepts.state.roles import calls_in_role, global_seedings, is_charge
from bughunt.concepts.state.rounding import Rounding, early_roundings
from bughunt.concepts.state.shared_values import (
    carries_input,
    changes_to_argument,
    changes_to_result,
    is_container,
    is_decided_by_input,
    is_kept_on_purpose,
    leaking_changes,
    module_containers,
    module_totals,
    sets_up,
)
from bughunt.facts.state.invalidation import Change, evicts_by_name, invalidation_around, writers_by_table
from bughunt.facts.state.sharing import is_left_out, is_made_once, is_made_per_request, is_of_unused_class, may_be_given
from bughunt.facts.state.surfaces import (
    Surface,
    broad_refreshes,
    hands_refresh_on,
    lost_refresh,
    narrow_updates,
    stale_surfaces,
)
