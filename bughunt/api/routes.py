"""Routes, their guards, and the values that their clients control."""

from bughunt.concepts.routes.caller import caller_in, hands_over_request, is_given_caller
from bughunt.concepts.routes.csrf import (
    csrf_disarmed_login,
    csrf_exempted_views,
    csrf_exemption,
    csrf_installed_after,
    csrf_protection,
    csrf_skipped_path,
    csrf_switch,
)
from bughunt.concepts.routes.denials import denies
from bughunt.concepts.routes.finder import all_routes, handlers, route_around, route_of, routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level, is_named_as_guard, is_question, level_by_name
from bughunt.concepts.routes.guards import check_calls, guards_in, is_check, is_evident, is_given_continuation
from bughunt.concepts.routes.headers import IdentityHeader, identity_headers
from bughunt.concepts.routes.inputs import ClientValue, client_input_in
from bughunt.concepts.routes.rights import Right, right_named
from bughunt.concepts.routes.route import Route
from bughunt.facts.routes.changes import (
    Branch,
    action_branches,
    changes_in,
    is_plain_change,
    method_branches,
    only_reads,
)
from bughunt.facts.routes.controllers import route_files_of
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_admin_area,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    trusts_cookie,
    unreached_guards,
    unread_wrappers,
    uses_tokens,
)
from bughunt.facts.routes.forgery import (
    asks_method_elsewhere,
    is_forgeable,
    is_steered_by_client,
    is_upkeep,
    routes_for_users,
    runs_on_get,
)
from bughunt.facts.routes.history import (
    earlier_route,
    gains_use_of_caller,
    is_guarding_reworked,
    lost_csrf_check,
    lost_guard,
    lowered_guard,
    may_have_moved,
)
from bughunt.facts.routes.inherited import defaults_in, opening_default
from bughunt.facts.routes.lacking import adapts_to_caller, is_in_base_class, missing_guard
from bughunt.facts.routes.late_checks import late_check
from bughunt.facts.routes.mounts import Mounting, mountings_in
from bughunt.facts.routes.objects import (
    Reach,
    reaches_of,
    stems_from,
    ties_of,
    working_calls,
)
from bughunt.facts.routes.owned_rows import OwnedRow, unscoped_owned_row
from bughunt.facts.routes.parents import stray_children
from bughunt.facts.routes.path_params import is_loaded_unseen, undeclared_params
from bughunt.facts.routes.paths import full_path
from bughunt.facts.routes.proof import (
    is_exposed_by_siblings,
    is_in_plain_sight,
    is_plain_omission,
    is_plainly_untied,
    passes_on_rights,
    works_for_caller,
)
from bughunt.facts.routes.remounts import opened_mounts
from bughunt.facts.routes.rival_ids import check_of_alternative, check_of_companion, mention_of
from bughunt.facts.routes.scoping import is_checked_by_wrapper, is_exempt, scoped_model, untied_id
from bughunt.facts.routes.siblings import siblings_of
from bughunt.facts.routes.trusted_headers import comes_from_client, ungated_trust
from bughunt.facts.routes.verdicts import only_answers
from bughunt.facts.routes.view_scopes import model_of_rows, scope_of, scoping_habit, whole_table_of
from bughunt.facts.routes.weaker_writes import guard_of_get_branch, guard_of_read_alone, lowered_from_read, only_submits
