"""How errors are raised, caught and answered."""

from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.emitters import Emitter, unheard_emitters
from bughunt.concepts.failures.error_values import builds_error, builds_response, is_forgotten, is_returned_by_mistake
from bughunt.concepts.failures.handlers import Handler, handlers, is_logging, is_tidying
from bughunt.concepts.failures.idle_tests import is_under_idle_test
from bughunt.concepts.failures.late import escaping_step, is_guarded_in_vain
from bughunt.concepts.failures.losses import loss_in
from bughunt.concepts.failures.misused_errors import crashes_in
from bughunt.concepts.failures.occasions import occasion_of, outcome_of
from bughunt.concepts.failures.overruns import overruns
from bughunt.concepts.failures.process import (
    only_warns_of_rejections,
    survives_exceptions,
    survives_rejections,
    tracks_rejections,
)
from bughunt.concepts.failures.python_version import seems_python_2
from bughunt.concepts.failures.replies import Debt, debts, is_answered_by_framework, unanswered_exits
from bughunt.concepts.failures.results import result_gaps
from bughunt.concepts.failures.retries import Retry, retries
from bughunt.concepts.failures.stakes import is_best_effort, stake_in
from bughunt.concepts.failures.success import success_after
from bughunt.concepts.failures.throwing import (
    always_throws,
    can_reject,
    failing_step,
    guarding_try,
    is_contained,
)
from bughunt.concepts.failures.unbound import scopes
from bughunt.concepts.failures.unchecked import Unchecked, unchecked_results
from bughunt.concepts.failures.undefined import undefined_in
from bughunt.concepts.failures.unseen_names import is_a_module
from bughunt.concepts.failures.unset import Unset, unset_uses
from bughunt.concepts.failures.unset_causes import is_shown_to_happen, optional_param_behind
from bughunt.concepts.scripts import is_beside_the_service, is_script
from bughunt.facts.bare_routes import BareRoute, bare_routes, mounters_of_newly_bare
from bughunt.facts.entry_points import is_off_duty
from bughunt.facts.sight import is_small
