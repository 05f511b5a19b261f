"""Transactions as regions, what runs in them, and the connections and locks that code holds."""

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.resources.exits import exits_skipping, likeliest_exit, way_out
from bughunt.concepts.resources.holdings import Holding, holdings
from bughunt.concepts.transactions.control import (
    CommitCallback,
    autocommits,
    catches_database_error,
    commit_callbacks,
    controls_in,
    endings_in,
    trait_of,
)
from bughunt.concepts.transactions.regions import Transaction, transaction_at, transactions
from bughunt.concepts.transactions.writes import Write, is_same_table, values_of, write_of, writes
from bughunt.facts.entry_points import serves_requests
from bughunt.facts.liveness.dead import has_no_callers
from bughunt.facts.transactions.aborts import swallowed_aborts
from bughunt.facts.transactions.adjustments import Adjustment, adjustments, operands_of
from bughunt.facts.transactions.callers import may_be_in_transaction
from bughunt.facts.transactions.commits import discarded_at, may_commit, writes_and_edits
from bughunt.facts.transactions.contents import (
    always_happens,
    calls_in,
    sent_by,
    writing_calls_in,
)
from bughunt.facts.transactions.cursors import closing_of, fetched_cursors
from bughunt.facts.transactions.early_sends import early_sends
from bughunt.facts.transactions.escapes import Escape, client_behind, escapes_from, is_handle_misplaced
from bughunt.facts.transactions.guards import GuardedWrite, compared_by, guarded_writes, key_of, refuses
from bughunt.facts.transactions.inherited import transactions_around_sends
from bughunt.facts.transactions.joining import goes_to_pool, is_pool, transactions_in_use
from bughunt.facts.transactions.leaks import is_kept_for_endless_loop, is_leak_harmful
from bughunt.facts.transactions.left_open import is_handed_in, left_open_by
from bughunt.facts.transactions.locks import can_interleave, runs_alone
from bughunt.facts.transactions.pairs import Pair, breaks_habit, is_committed_apart, write_pairs
from bughunt.facts.transactions.reads import Check, Read, reads_behind
from bughunt.facts.transactions.row_locks import (
    evaluation_of,
    is_left_for_a_batch,
    is_lock_relied_on,
    runs_outside_transaction,
)
from bughunt.facts.transactions.sends import is_read_back, made_beside
from bughunt.facts.transactions.sessions import FailedSession, failed_sessions
from bughunt.facts.transactions.signals import hears_only_deletes, is_signalled_in_transaction
from bughunt.facts.transactions.sql_races import SqlRace, sql_races
from bughunt.facts.transactions.stakes import is_money_or_stock, is_only_a_rank, is_scarce, must_not_repeat
