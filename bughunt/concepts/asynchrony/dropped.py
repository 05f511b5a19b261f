"""Promises and coroutines that nothing holds on to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.callbacks import registrations, takes_error_first
from bughunt.concepts.asynchrony.pending import (
    CALLBACK_NAMES,
    PROMISE_METHODS,
    TOPIC,
    async_callee,
    fields_saved_by,
    is_awaited_elsewhere,
    is_known_pending,
    is_pending,
)
from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.handlers import comments_in
from bughunt.concepts.failures.stakes import stake_of
from bughunt.concepts.failures.throwing import guarding_try, is_contained
from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.transactions.regions import HANDLE_NAMES, transaction_at
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of, imported_packages, model_of, names_listed
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits, can_follow
from bughunt.syntax.reach import reach_after
from bughunt.syntax.shapes import dotted, next_call, root_of, string_of, symbol_of

_GUARDS = (("assert",), ("enforce",), ("validate",), ("verify",))
_CHECKS = frozenset({"check", "ensure", "require", "required"})
_COUNTS = frozenset({"count", "counter", "incr", "increment", "gauge", "stat"})
_STARTS_UP = frozenset({"init", "initialize", "setup", "bootstrap", "startup"})
_STARTS = (("start",), ("run",), ("launch",), ("scan",), ("schedule",))
_WAITS = (("wait", "for"), ("wait", "until"))
_LEFT_TO_RUN = Pattern(
    r"background|\basync(hronously)?\b|fire.and.forget|non.?blocking|(n.t|no need to) (a?wait|block)"
)


class Dropped(NamedTuple):
    call: ir.Call
    never_runs: bool

    @property
    def is_pause(self) -> bool:
        return words(self.call.name) in (("sleep",), ("delay",))

    @property
    def could_wait(self) -> bool:
        return self.call.function is not None and self.call.function.is_async

    @property
    def is_all_a_try_guards(self) -> bool:
        """Whether the `try` around it awaits nothing, and so can only be meant for the call."""
        guard = guarding_try(self.call)
        return guard is not None and not guard.body.find(ir.Await)

    @property
    def is_guard(self) -> bool:
        """By its name it is there to throw, and so to stop what follows."""
        return words(self.call.name)[:1] in _GUARDS

    @property
    def leaves_promise_pending(self) -> bool:
        """A chain with no `catch`, whose `then` is to resolve the promise that is being made."""
        settlers = _settlers_around(self.call)[:1]
        return self.call.name == "then" and any([name.id] == settlers for name in self.call.find(ir.Name, deep=True))

    @property
    def is_at_start_up(self) -> bool:
        """By the name of the outermost function or, if it has none, of the file. A failure there stops the start."""
        place = symbol_of(self.call).partition(".")[0] or self.call.module.path.rpartition("/")[2]
        return not _STARTS_UP.isdisjoint(words(place)[:1])

    @property
    def only_counts(self) -> bool:
        """`countEvent("login")`, whose name and fixed label mark it as a metric."""
        is_labelled = any(string_of(each) for each in self.call.args)
        return is_labelled and not _COUNTS.isdisjoint(words(self.call.name))

    @property
    def is_left_out_of_batch(self) -> bool:
        """In `Promise.all(items.map((item) => { save(item) }))`, whose author means to wait for each."""
        mapping = self.call.function.parent if self.call.function else None
        around = mapping.parent if isinstance(mapping, ir.Call) and mapping.name == "map" else None
        is_batch = isinstance(around, ir.Call) and dotted(around.callee).startswith("Promise.all")
        return is_batch and not self.call.scope.find(ir.Await) and not self.is_excused

    def outlives_transaction(self, repo: Repo) -> bool:
        """Whether it works on a transaction's handle, which is committed as soon as the callback ends."""
        names = {name.id for name in self.call.find(ir.Name)} & HANDLE_NAMES
        transaction = transaction_at(repo, self.call) if names and not self.call.is_python else None
        return transaction is not None and transaction.form == "callback" and dotted(transaction.handle) in names

    def is_a_write(self, repo: Repo) -> bool:
        """Whether the call itself changes the database, beyond noting when something was last seen or used."""
        call, fields = self.call, fields_saved_by(repo, self.call)
        if all("last" in words(each) for each in fields or [call.text]):
            return False
        query, model = query_of(repo, call), model_of(repo, call, TOPIC)
        return bool(fields or (model and model.get("writes")) or (query and query.is_write))

    @property
    def is_a_gate(self) -> bool:
        """`waitForInit()` with steps after it, which the rest of the file awaits."""
        call = self.call
        if words(call.name)[:2] not in _WAITS or not self.could_wait or self.is_excused:
            return False
        return is_awaited_elsewhere(call) and bool(reach_after(call, until=lambda step: False).steps)

    def is_a_refusal(self, repo: Repo) -> bool:
        """Whether it is named as a check, throws errors of its own making, and has steps after it to stop."""
        call, callee = self.call, async_callee(repo, self.call)
        is_named = self.is_guard or not _CHECKS.isdisjoint(words(call.name))
        if not (is_named and callee and isinstance(call.parent, ir.Block)):
            return False
        refuses = any(not (each.enclosing(ir.Catch) or is_contained(each)) for each in callee.find(ir.Raise))
        return refuses and bool(reach_after(call, until=lambda step: False).steps)

    def is_in_callback(self, repo: Repo) -> bool:
        """Whether a timer or a completed operation runs it, with no caller that could catch its failure."""
        timed = (each for each in registrations(repo, self.call.module) if not each.is_listener)
        return any(each.callback is self.call.function for each in timed)

    @property
    def is_periodic(self) -> bool:
        """Whether `setInterval` runs it, so that the next tick makes up for a failure."""
        timer = self.call.scope.parent
        return isinstance(timer, ir.Call) and timer.name == "setInterval"

    def is_needed_later(self, repo: Repo) -> bool:
        """Whether the function goes on to await a method of what it handed over, or a query after its change."""
        call = self.call
        waits = (wait for wait in call.scope.find(ir.Await) if call.end <= wait.start and can_follow(call, wait))
        later = [each for wait in waits for each in wait.find(ir.Call)]
        query = query_of(repo, call)
        if query and query.is_write and not self.is_a_write(repo):
            return False
        if query and query.kind in ("update", "delete") and any(query_of(repo, each) for each in later):
            return True
        client = call.receiver if model_of(repo, call, TOPIC) else None
        given = (each for each in call.args if (own := variable_of(each)) and isinstance(own.scope, ir.Function))
        handed = {each.id for each in (*given, client) if isinstance(each, ir.Name)}
        return any(dotted(each.receiver) in handed for each in later)

    @property
    def is_excused(self) -> bool:
        """By `void`, or by a comment that says it is left to run."""
        return isinstance(self.call.parent, ir.Op) or bool(_LEFT_TO_RUN.search(comments_in(self.call, lines_above=2)))

    def looks_deliberate(self, repo: Repo) -> bool:
        """By its name, or by a callee that never ends or has a handler of its own."""
        call = self.call
        callee = async_callee(repo, call)
        if callee is None or call.enclosing(ir.Try, across_functions=True) or self.is_needed_later(repo):
            return False
        if words(call.name)[:1] in _STARTS:
            return True
        loops = (each for each in callee.body.statements if isinstance(each, ir.Loop))
        own = (each.handlers[0] for each in callee.find(ir.Try) if each.handlers and each.body.find(ir.Await))
        return any(always_exits(each) and not each.find(ir.Return) for each in loops) or any(
            not handler.find(ir.Raise) for handler in own
        )


@found_at(ir.Call)
def dropped_calls(repo: Repo, call: ir.Call) -> Iterator[Dropped]:
    """In front-end code, where events start work that nobody waits for, only those in a `try` that awaits nothing."""
    if not (_is_dropped(call) or _is_voided_builder(repo, call)) or isinstance(call.callee, ir.Function):
        return
    if not call.is_python and runs_in_browser(repo, call.module) and not _is_guarded_alone(call):
        return
    model = model_of(repo, call, TOPIC)
    if is_pending(repo, call):
        if not call.is_python and _is_done_otherwise(repo, call):
            return
        is_lazy = call.is_python or bool(model and model.get("is_lazy"))
        if not (call.is_python and model and model.role == "combines"):
            yield Dropped(call, is_lazy)
        elif (started := Dropped(call, never_runs=False)).could_wait:  # `gather` schedules its coroutines itself.
            yield started
    elif call.is_python and _gives_deferred(repo, call):
        yield Dropped(call, never_runs=False)
    elif not call.is_python and _is_unsent_write(repo, call):
        yield Dropped(call, never_runs=True)
    elif _is_rest_of_the_request(repo, call):
        yield Dropped(call, never_runs=False)


def _is_dropped(call: ir.Call) -> bool:
    parent = call.parent
    if isinstance(parent, ir.Op) and parent.operator == "void":
        guard = call.enclosing(ir.Try)
        return guard is not None and bool(guard.handlers) and guard.body.contains(call)
    if isinstance(parent, ir.Assign) and parent.value is call and call.function and dotted(parent.target) != "_":
        variable = variable_of(parent.target)
        return variable is not None and variable.scope is call.scope and not variable.uses
    return isinstance(parent, ir.Block)


def _is_voided_builder(repo: Repo, call: ir.Call) -> bool:
    """`void` leaves a promise to run, but a lazy query has not started."""
    if not (isinstance(call.parent, ir.Op) and call.parent.operator == "void"):
        return False
    model = model_of(repo, call, TOPIC)
    return bool(model and model.get("is_lazy")) or _is_unsent_write(repo, call)


def _is_rest_of_the_request(repo: Repo, call: ir.Call) -> bool:
    """The `next()` of a `(ctx, next)` middleware, whose framework answers as soon as the middleware ends."""
    if call.text != "next()" or call.is_python or call.function is None:
        return False
    if [param.name for param in call.function.params] not in (["ctx", "next"], ["c", "next"]):
        return False
    return any(each in imported_packages(repo, call.module) for each in names_listed(repo, TOPIC, "awaits_next"))


def _is_done_otherwise(repo: Repo, call: ir.Call) -> bool:
    """Whether the call reports through a callback, or may not be async at all and changes no data."""
    last = call.args[-1] if call.args and call.name not in PROMISE_METHODS else None
    if dotted(last) in CALLBACK_NAMES or (isinstance(last, ir.Function) and takes_error_first(last)):
        return True
    if (last is not None and _hands_over_settling(call)) or _ends_its_transaction(call):
        return True
    return not is_known_pending(repo, call) and not ((stake := stake_of(repo, call)) and stake.kind == "write")


def _ends_its_transaction(call: ir.Call) -> bool:
    """Knex waits for `.then(trx.commit)` when the transaction's callback returns no promise."""
    if call.name not in PROMISE_METHODS or call.function is None or call.function.is_async:
        return False
    ends = (each for each in call.find(ir.Member, deep=True) if each.name == "commit")
    return any(dotted(each.base) == param.name for each in ends for param in call.function.params)


def _hands_over_settling(call: ir.Call) -> bool:
    """Whether a promise's executor gives both `resolve` and `reject` to the call."""
    settlers = _settlers_around(call)
    given = (name.id for argument in call.args for name in argument.find(ir.Name))
    return len(settlers) == 2 and set(given).issuperset(settlers)


def _settlers_around(call: ir.Call) -> list[str]:
    """The names of `resolve` and `reject`, if the call stands in a promise's executor."""
    executor = call.function
    if executor is None or not isinstance(executor.parent, ir.Call) or executor.parent.name != "Promise":
        return []
    return [param.name for param in executor.params]


def is_left_behind(repo: Repo, call: ir.Call) -> bool:
    """Whether nothing waits for a JavaScript promise: it is dropped, and its chain tells no caller of its end."""
    last = call
    while (link := next_call(last)) and link.name in PROMISE_METHODS:
        last = link
    if call.is_python or not (isinstance(last.parent, ir.Block) or last.statement.text.startswith("void ")):
        return False
    names = (name for name in last.find(ir.Name, deep=True) if name.scope is not call.scope or not call.contains(name))
    variables = filter(None, map(variable_of, names))
    if any(isinstance(each.own[0].site, ir.Param) and not last.contains(each.scope) for each in variables):
        return False  # Such as a response to send, or a callback.
    return last is not call or is_known_pending(repo, call)


def _gives_deferred(repo: Repo, call: ir.Call) -> bool:
    """Twisted's `inlineCallbacks` starts at once, like a promise. Only a coroutine is expected to wait for it."""
    callee = callee_of(repo, call) if call.function and call.function.is_async else None
    return callee is not None and any(dotted(each).endswith("inlineCallbacks") for each in callee.decorators)


def _is_guarded_alone(call: ir.Call) -> bool:
    return isinstance(call.parent, ir.Block) and Dropped(call, never_runs=False).is_all_a_try_guards


def _is_unsent_write(repo: Repo, call: ir.Call) -> bool:
    """A query builder's write, which is sent only when it is awaited. One inside `with(…)` is a part of another."""
    query = query_of(repo, call) if isinstance(call.receiver, ir.Call) else None
    if query is None or not query.is_write or query.library not in ("drizzle", "knex"):
        return False
    holder = call.function.parent if call.function else None
    is_handed = isinstance(holder, ir.Call) and holder.name.startswith("with") and not Dropped(call, False).could_wait
    return not is_handed and (
        call.name not in ("run", "execute", "then", "all", "get") and query.steps[0].call.start == root_of(call).start
    )
