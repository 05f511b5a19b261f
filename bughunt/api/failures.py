"""How errors are raised, caught and answered."""

from bughunt.concepts.failures.emitters import Emitter, unheard_emitters
from bughunt.concepts.failures.error_values import builds_error, builds_response, is_also_response
from bughunt.concepts.failures.handlers import Handler, handlers, is_logging, is_tidying
from bughunt.concepts.failures.late import escaping_step, is_guarded_in_vain
from bughunt.concepts.failures.occasions import occasion_of, outcome_of
from bughunt.concepts.failures.process import survives_rejections
from bughunt.concepts.failures.replies import Debt, Reply, debts, unanswered_exits
from bughunt.concepts.failures.retries import Retry, retries
from bughunt.concepts.failures.stakes import Stake, is_best_effort, stake_in, stake_of
from bughunt.concepts.failures.success import success_after
from bughunt.concepts.failures.throwing import (
    always_throws,
    can_reject,
    failing_step,
    guarding_try,
    is_contained,
)
from bughunt.concepts.failures.unchecked import Unchecked, empty_handler, unchecked_results
from bughunt.concepts.failures.unset import Unset, unset_uses
from bughunt.concepts.scripts import is_script
