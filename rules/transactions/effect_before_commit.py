from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, rule
from bughunt.api.transactions import Transaction, calls_in, first_write_in, sent_by, trait_of, transactions

_RECEIVERS = {"job": "a fast worker", "mail": "the recipient", "socket event": "a client"}


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def effect_before_commit(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A job, mail, webhook or socket event is sent before its transaction commits.

    Why it breaks: whoever receives it can look before the rows are visible, and a rollback does not call it back.

    Fires on: a send, directly or through helpers, in a transaction that writes, between a write and its commit, or in
    a model's save hook. One finding covers all the sends of a transaction.

    Quiet on: `on_commit` and `afterCommit` callbacks; a send that is handed the transaction, as an outbox is; a send
    on the way to a rollback; a transaction that only reads.
    """
    calls = [call for call in calls_in(repo, transaction) if not call.enclosing(ir.Catch)]
    sends = [
        (call, effect) for call in calls for effect in sent_by(repo, call)[:1] if not _joins(effect.call, transaction)
    ]
    write = first_write_in(repo, transaction) if sends else None
    if transaction.form == "implicit":
        sends = [(call, effect) for call, effect in sends if write and write.end <= call.start]
    if not sends or (write is None and transaction.form != "hook"):
        return
    (call, effect), *others = sends
    name, thing = dotted(call.callee), effect.what
    is_hook = transaction.form == "hook"
    written = "the saved row" if write is None or is_hook else f"what `{dotted(write.callee)}` wrote"
    deferral = trait_of(repo, transaction.manner.library, "defer_with")
    related = [(other, f"also sends a {each.what}") for other, each in others]
    yield Finding(
        call,
        bug=f"`{name}` sends a {thing} before the transaction {'around' if is_hook else 'of'} {place_of(call)} commits",
        trigger=f"{_RECEIVERS.get(thing, 'the receiver')} acts on it before {written} is visible; "
        f"or the transaction rolls back with the {thing} already sent",
        remedy=f"call `{name}` after the commit" + (f", with {deferral}" if deferral else ""),
        subject=call.name,
        related=related + ([] if effect.is_direct else [(effect.call, f"the {thing} is sent here")]),
    )


def _joins(send: ir.Call, transaction: Transaction) -> bool:
    handle = transaction.handle
    given = (name for argument in (*send.args, *send.keywords) for name in argument.find(ir.Name))
    return isinstance(handle, ir.Name) and any(n.id == handle.id and not isinstance(n.parent, ir.Member) for n in given)
