"""Promises, coroutines and callbacks that run later."""

from bughunt.concepts.asynchrony.batches import Batch, batches, is_relied_on
from bughunt.concepts.asynchrony.callbacks import Registration, registrations, takes_error_first
from bughunt.concepts.asynchrony.dropped import Dropped, dropped_calls, is_left_behind
from bughunt.concepts.asynchrony.pending import PROMISE_METHODS, async_callee, is_known_pending, is_pending
from bughunt.concepts.asynchrony.protocols import Mismatch, protocol_mismatches
from bughunt.concepts.asynchrony.turned_async import callers_of_newly_async
from bughunt.concepts.asynchrony.uses import Use, misused_promises
from bughunt.concepts.browser import runs_in_browser
from bughunt.facts.dropped_batches import is_meant_to_wait, is_read_early
from bughunt.facts.dropped_work import is_a_slip
from bughunt.facts.namesakes import has_only_plain_namesakes
