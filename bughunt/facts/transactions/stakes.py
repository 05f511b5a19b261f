"""What a race costs, going by the names of the table and the column."""

from __future__ import annotations

from bughunt.core.naming import words

_AMOUNTS = frozenset({"balance", "credit", "fund", "coin", "stock", "inventory"})
_SCARCE = (
    _AMOUNTS
    | {"wallet", "seat", "capacity", "booking", "reservation", "ticket", "coupon", "gift", "promo", "invite", "voucher"}
    | {"redemption", "licence", "license", "attempt", "verification"}
)
_NEVER_TWICE = frozenset(
    {"user", "account", "customer", "wallet", "order", "invoice", "payment", "payout", "refund", "receipt", "booking"}
    | {"reservation", "ticket", "vote", "redemption"}
)


def is_scarce(text: str) -> bool:
    """Whether it names money, stock or tries at a secret, of which one too many is a loss."""
    return any(word.removesuffix("s") in _SCARCE for word in words(text))


def is_money_or_stock(column: str) -> bool:
    return any(word.removesuffix("s") in _AMOUNTS for word in words(column))


def must_not_repeat(table: str | None) -> bool:
    """Whether a row of it stands for a person or a deal, so that a twin is lasting damage."""
    return "".join(words(table or "")).removesuffix("s") in _NEVER_TWICE


def is_only_a_rank(column: str) -> bool:
    """A display position, where a tie does little harm."""
    return words(column)[-1:] in (("order",), ("position",), ("index",), ("rank",), ("sort",), ("priority",))
