"""Transactions as regions, what runs in them, and the connections and locks that code holds."""

from bughunt.concepts.effects.outside import outside_effect_of
from bughunt.concepts.resources.exits import exits_skipping, way_out
from bughunt.concepts.resources.holdings import Holding, holdings
from bughunt.concepts.transactions.control import ENDINGS, controls_in, role_of, trait_of
from bughunt.concepts.transactions.regions import Transaction, transaction_at, transactions
from bughunt.concepts.transactions.writes import Write, write_of
from bughunt.facts.transactions.callers import (
    is_in_transaction,
    may_be_covered,
    may_be_in_transaction,
    named_function_at,
    possible_uses,
)
from bughunt.facts.transactions.contents import Footprint, calls_in, first_write_in, footprint_of, sent_by
