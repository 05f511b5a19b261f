from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, root_of, rule, words
from bughunt.api.outside import waiter_of
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import Pair, breaks_habit, is_committed_apart, trait_of, write_pairs

_OUTCOMES = {
    "audit": "`{first}` is changed with no matching write to `{second}`",
    "transfer": "the change to `{first}` stays without its other half in `{second}`",
    "replace": "the old `{first}` rows are gone and no new ones exist",
    "parts": "the new `{first}` row stays without its `{second}` rows",
}
_DISPOSABLE = frozenset({"token", "tokens", "code", "codes", "otp", "otps", "session", "sessions", "cache"})


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=write_pairs)
def split_writes(pair: Pair, repo: Repo) -> Iterator[Finding]:
    """Writes that belong together are committed one by one.

    Why it breaks: a failure between them leaves the first without the second, for good.

    Fires on: data and its audit record; the two sides of a transfer, or a sale and its stock; rows deleted and then
    inserted again; a new row and its items. Either no transaction is open, or a commit lies between them.
    It is medium for a transfer that a request or a job is seen to reach, and in full sight. Otherwise it is low, as
    it is for tokens or the like that a retry restores.

    Quiet on: unrelated writes; a transaction here, in a caller or around every request; a second write whose failure is
    caught; migrations, seeds and scripts; a form's `save(commit=False)`, which writes nothing.
    """
    if not _is_through_a_handle(pair) and is_committed_apart(repo, pair):
        first, second = pair.first.what, pair.second.what
        names = {"first": first.label, "second": second.label}
        call = pair.second.calls[0]
        library = second.query.library if second.query else ""
        tables = f"to `{first.label}`" + ("" if first.label == second.label else f" and `{second.label}`")
        yield Finding(
            call,
            bug=f"the writes {tables} in {place_of(call)} do not share a transaction",
            trigger=f"the {second.kind} on line {call.line} fails: " + _OUTCOMES[pair.bond].format(**names),
            remedy=f"in {place_of(call)}, make both writes {tables} in "
            + trait_of(repo, library, "open_with", "one transaction, with one commit"),
            subject=f"{first.label} {second.label}",
            related=[(pair.first.calls[0], "already committed")],
            severity=None if _is_harmful(repo, pair) else Severity.LOW,
        )


def _is_harmful(repo: Repo, pair: Pair) -> bool:
    if pair.bond == "replace" and not _DISPOSABLE.isdisjoint(words(pair.first.what.label)[-1:]):
        return False
    call = pair.second.calls[0]
    waiter = waiter_of(repo, call) if pair.bond == "transfer" else None
    is_shown = (waiter is not None and waiter.kind != "plug-in") or is_in_full_sight(repo, call)
    return is_shown and breaks_habit(repo, pair) is not False


def _is_through_a_handle(pair: Pair) -> bool:
    """A `tx` that came from elsewhere, such as a context object: whether it is a transaction is the caller's choice."""
    return dotted(root_of(pair.first.calls[0])) in ("tx", "trx", "txn") and not pair.first.calls[0].is_python
