from collections.abc import Iterator

from bughunt.api import Effect, Finding, Repo, Seam, Severity, can_follow, dotted, ir, place_of, rule
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.transactions import (
    Transaction,
    always_happens,
    calls_in,
    early_sends,
    is_read_back,
    is_signalled_in_transaction,
    made_beside,
    may_commit,
    trait_of,
    transactions_around_sends,
)

_RECEIVERS = {"job": "a fast worker", "mail": "the recipient", "socket event": "a client"}
_NEARBY = 2


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions_around_sends)
def effect_before_commit(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A job, mail, webhook or socket event is sent before its transaction commits.

    Why it breaks: whoever receives it can look before the rows are visible, and a rollback does not call it back.

    Fires on: a send, directly or through helpers, in a transaction that writes, between a write and its commit, or in a
    model's save hook; a job for a new row where the transaction is a caller's, or comes from `ATOMIC_REQUESTS`. It is
    medium for a job that can start at once and needs what the transaction holds: it is given a new row's key, or reads
    a table or an attribute that was just written. So it is for a job from a save hook (from `post_save`, where
    a row is added in an atomic block or under `ATOMIC_REQUESTS`), and for any send in full sight. It is low
    otherwise, as for a job that retries or only records an event, in a script, or on a queue of the project's own.

    Quiet on: `on_commit` and `afterCommit` callbacks; a send that is handed the transaction, as an outbox is; a send
    on the way to a rollback; a transaction that only reads; an awaited in-process queue, such as p-queue; a Django
    signal.
    """
    deferral = trait_of(repo, transaction.manner.library, "defer_with")
    for send, unseen in early_sends(repo, transaction):
        thing, is_for_new_row = send.what, send.what == "job" and made_beside(repo, send.call)
        call = send.call if is_for_new_row else send.calls[0]
        is_around = call is not send.calls[0] or transaction.form in ("hook", "signal", "inherited")
        other = (
            (send.call, f"the {thing} is sent here") if call is send.calls[0] else (send.calls[0], "in a transaction")
        )
        yield Finding(
            call,
            bug=f"`{dotted(call.callee)}` sends a {thing} before the transaction {'around' if is_around else 'of'} "
            f"{place_of(call)} commits",
            trigger=f"{_RECEIVERS.get(thing, 'the receiver')} acts on it before {unseen} is visible; "
            f"or the transaction rolls back with the {thing} already sent",
            remedy=f"send the {thing} after the commit" + (f", with {deferral}" if deferral else ""),
            subject=call.name,
            related=[] if send.is_direct else [other],
            severity=None if _is_harmful(repo, send, transaction, is_for_new_row) else Severity.LOW,
        )


def _is_harmful(repo: Repo, send: Effect[str], transaction: Transaction, is_for_new_row: bool) -> bool:
    call, is_implicit = send.calls[0], transaction.form == "implicit"
    is_aside = not send.is_direct and not is_for_new_row
    is_looped = is_aside and send.call.enclosing(ir.Loop) is not None
    if not always_happens(send) and (is_implicit or is_looped or (is_aside and len(send.calls) > _NEARBY)):
        return False
    earlier = [each for each in calls_in(repo, transaction) if each.end <= call.start and can_follow(each, call)]
    if is_implicit and may_commit(repo, earlier if send.is_direct else [*earlier, call]):
        return False
    if transaction.form == "hook":
        is_shown = send.what == "job" and send.is_direct
    else:
        is_optional = is_looped or (is_aside and send.call.enclosing(ir.If) is not None)
        is_shown = not is_optional and is_read_back(repo, send, transaction)
    if is_shown and transaction.form == "signal":
        is_shown = call.function is not None and is_signalled_in_transaction(repo, call.function)
    return (is_shown and not is_one_off(call.module.path)) or is_in_full_sight(repo, call)
