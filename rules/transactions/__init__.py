"""Work that is not atomic, not isolated or not finished."""

from bughunt.api import Seam, SeamProfile
from bughunt.api.transactions import holdings, transactions

PROFILE = SeamProfile(
    Seam.TRANSACTIONS,
    contains={"transactions": transactions, "connections or locks": holdings},
    is_local=True,
)
