"""What the rest of the repository says about a promise that is dropped."""

from __future__ import annotations

from bughunt.concepts.asynchrony.dropped import Dropped
from bughunt.concepts.asynchrony.pending import is_known_pending
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.process import logs_own_rejections, survives_rejections
from bughunt.concepts.failures.stakes import is_best_effort
from bughunt.concepts.scripts import is_one_off, is_script
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.summaries import effects_of
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir


def is_a_slip(repo: Repo, dropped: Dropped) -> bool:
    """Whether the code shows that the work was meant to be waited for, and that dropping it does harm."""
    call = dropped.call
    if _is_rollback_before_raise(repo, call) and not is_in_full_sight(repo, call):
        return False
    if dropped.never_runs:
        return (is_known_pending(repo, call) and not is_script(call.module)) or is_in_full_sight(repo, call)
    if dropped.is_left_out_of_batch or (dropped.outlives_transaction(repo) and not dropped.is_excused):
        return not is_script(call.module)
    if dropped.is_pause or call.is_python:
        return dropped.could_wait or is_in_full_sight(repo, call)
    if runs_in_browser(repo, call.module):
        return False
    if _has_lost_its_await(repo, call) and not dropped.is_excused:
        return True
    if is_in_full_sight(repo, call):
        return dropped.is_all_a_try_guards or not dropped.looks_deliberate(repo)
    if call.function is None or is_one_off(call.module.path):
        return False
    if dropped.could_wait and not dropped.is_excused and dropped.is_a_refusal(repo):
        return True
    if contact_in(repo, call) is None:
        return False
    if dropped.is_all_a_try_guards:
        return True
    if dropped.is_excused or is_best_effort(call) or dropped.looks_deliberate(repo):
        return False
    if not dropped.could_wait:
        return dropped.is_in_callback(repo) and not survives_rejections(repo, call.module)
    if dropped.is_guard or dropped.is_needed_later(repo) or dropped.is_a_write(repo):
        return True
    return _sends_mail(repo, call) and not logs_own_rejections(repo, call.module)


def _is_rollback_before_raise(repo: Repo, call: ir.Call) -> bool:
    """The error goes on to whoever opened the session, and closing that rolls back too."""
    block = call.parent
    if not (isinstance(block, ir.Block) and isinstance(block.statements[-1], ir.Raise) and call.enclosing(ir.Catch)):
        return False
    models = (model for library in libraries(repo, "transactions") for model in library.calls)
    return any(model.role == "rollback" and call.name in model.methods for model in models)


def _sends_mail(repo: Repo, call: ir.Call) -> bool:
    """The user is then told that it is on its way, and nothing tries again."""
    return any(each.what == "mail" for each in effects_of(repo, call, outside_effect_of))


def _has_lost_its_await(repo: Repo, call: ir.Call) -> bool:
    """Whether the change took `await` from in front of this very call."""
    before, awaited = repo.before.text(call.module.path) if repo.before else "", f"await {call.text}"
    return before.count(awaited) > repo.text(call.module.path).count(awaited)
