"""What the rest of the repository says about a promise that is dropped."""

from __future__ import annotations

from bughunt.concepts.asynchrony.dropped import Dropped, dropped_calls
from bughunt.concepts.asynchrony.pending import is_known_pending, is_pending
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.contacts import contact_in
from bughunt.concepts.failures.process import survives_rejections
from bughunt.concepts.failures.stakes import is_best_effort
from bughunt.concepts.failures.throwing import guarding_try
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.scripts import is_one_off, is_script
from bughunt.core.naming import words
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, symbol_of

_FEWEST_FOR_A_CHOICE = 3
"""A function that one file leaves unawaited this often is meant to be. So is one that a change sets free twice."""
_TELLS = frozenset({"send", "mail", "email", "publish", "broadcast", "emit", "log", "audit", "webhook", "trigger"})


def is_a_slip(repo: Repo, dropped: Dropped) -> bool:
    """Whether the code shows that the work was meant to be waited for, and that dropping it does harm."""
    call = dropped.call
    if dropped.only_counts and not dropped.never_runs:
        return False
    if _is_not_missed(repo, call) and not is_in_full_sight(repo, call):
        return False
    if dropped.never_runs:
        is_noticed = is_script(call.module)  # Whoever runs it sees that nothing happened.
        return (is_known_pending(repo, call) and not is_noticed) or is_in_full_sight(repo, call)
    if dropped.is_left_out_of_batch or (dropped.outlives_transaction(repo) and not dropped.is_excused):
        return not is_script(call.module)
    if dropped.is_pause or dropped.is_a_gate or call.is_python:
        return dropped.could_wait or is_in_full_sight(repo, call)
    if runs_in_browser(repo, call.module):
        return False
    is_lost = _has_lost_its_await(repo, call) and not dropped.is_excused
    if is_lost and (is_in_full_sight(repo, call) or not _may_be_set_free(repo, dropped)):
        return True
    if is_in_full_sight(repo, call):
        is_left_to_crash = dropped.is_at_start_up and call.name == "then"
        return dropped.is_all_a_try_guards or not (is_left_to_crash or dropped.looks_deliberate(repo))
    if call.function is None or is_one_off(call.module.path):
        return _is_first_lost_step(repo, dropped)
    if dropped.could_wait and not dropped.is_excused and dropped.is_a_refusal(repo):
        return True
    if contact_in(repo, call) is None:
        return False
    if dropped.is_all_a_try_guards:
        return not (dropped.is_excused and is_best_effort(call)) and _is_first_in_its_try(repo, call)
    if dropped.leaves_promise_pending:
        return True
    if dropped.is_excused or is_best_effort(call) or dropped.looks_deliberate(repo):
        return False
    if dropped.is_periodic and not dropped.is_a_write(repo):
        return False
    if not dropped.could_wait:
        return dropped.is_in_callback(repo) and not survives_rejections(repo, call.module)
    return dropped.is_guard or dropped.is_a_write(repo) or dropped.is_needed_later(repo)


def _is_a_message(call: ir.Call) -> bool:
    return not _TELLS.isdisjoint(words(call.name))


def _is_first_in_its_try(repo: Repo, call: ir.Call) -> bool:
    """The later ones are mended with it."""
    guard = guarding_try(call)
    earlier = (each for each in guard.body.find(ir.Call) if each.end <= call.start) if guard else ()
    return not any(
        isinstance(each.parent, ir.Block) and is_pending(repo, each) and contact_in(repo, each) for each in earlier
    )


def _is_not_missed(repo: Repo, call: ir.Call) -> bool:
    """A step of a migration's `down`, a rollback that happens anyway, or a read that nothing uses."""
    if "down" in symbol_of(call).split(".") and is_one_off(call.module.path):
        return True
    query = query_of(repo, call) if isinstance(call.parent, ir.Assign) else None
    return (query is not None and query.kind == "select") or _is_rollback_before_raise(repo, call)


def _is_rollback_before_raise(repo: Repo, call: ir.Call) -> bool:
    """The error goes on to whoever opened the session, and closing that rolls back too."""
    block = call.parent
    if not (isinstance(block, ir.Block) and isinstance(block.statements[-1], ir.Raise) and call.enclosing(ir.Catch)):
        return False
    models = (model for library in libraries(repo, "transactions") for model in library.calls)
    return any(model.role == "rollback" and call.name in model.methods for model in models)


def _is_first_lost_step(repo: Repo, dropped: Dropped) -> bool:
    """Of a migration's async `up`, which is then recorded as done. The later ones are mended with it."""
    call, function = dropped.call, dropped.call.function
    if function is None or function.name != "up" or not (function.is_async and dropped.is_a_write(repo)):
        return False
    others = (each.call for each in dropped_calls(repo, call.module) if each.call.function is function)
    return not any(each.start < call.start for each in others)


def _has_lost_its_await(repo: Repo, call: ir.Call) -> bool:
    """Whether the change took `await` from in front of this very call."""
    before, awaited = repo.before.text(call.module.path) if repo.before else "", f"await {call.text}"
    if repo.before is None or before.count(awaited) <= repo.text(call.module.path).count(awaited):
        return False
    old = repo.before.module(call.module.path)
    waits = old.find(ir.Await, deep=True) if old else ()
    return any(each.text == awaited and symbol_of(each) == symbol_of(call) for each in waits)


def _may_be_set_free(repo: Repo, dropped: Dropped) -> bool:
    """People take `await` off a mail, a log or a long job on purpose, to answer sooner."""
    call = dropped.call
    alike = (each for each in call.module.find(ir.Call, deep=True) if dotted(each.callee) == dotted(call.callee))
    bare = [each for each in alike if isinstance(each.parent, ir.Block)]
    if len(bare) >= _FEWEST_FOR_A_CHOICE or sum(_has_lost_its_await(repo, each) for each in bare) > 1:
        return True
    return _is_a_message(call) or is_best_effort(call) or dropped.looks_deliberate(repo)
