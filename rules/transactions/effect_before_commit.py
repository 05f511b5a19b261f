from collections.abc import Iterator

from bughunt.api import Effect, Finding, Repo, Seam, Severity, can_follow, dotted, ir, place_of, rule
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.transactions import (
    Transaction,
    always_happens,
    calls_in,
    is_read_back,
    may_commit,
    sent_by,
    trait_of,
    transactions,
    writing_calls_in,
)

_RECEIVERS = {"job": "a fast worker", "mail": "the recipient", "socket event": "a client"}
_NEARBY = 2


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def effect_before_commit(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A job, mail, webhook or socket event is sent before its transaction commits.

    Why it breaks: whoever receives it can look before the rows are visible, and a rollback does not call it back.

    Fires on: a send, directly or through helpers, in a transaction that writes, between a write and its commit, or in a
    model's save hook. It is medium for a job that carries a row's key and can start at once, for a job from a save
    hook, and for any send in full sight. It is low otherwise, as in a script or on a queue of the project's own, and
    for a send that helpers further down make only under some condition.

    Quiet on: `on_commit` and `afterCommit` callbacks; a send that is handed the transaction, as an outbox is; a send
    on the way to a rollback; a transaction that only reads; an awaited in-process queue, such as p-queue; a Django
    signal.
    """
    deferral, reported = trait_of(repo, transaction.manner.library, "defer_with"), set()
    for call in calls_in(repo, transaction):
        name, sends = dotted(call.callee), [] if call.enclosing(ir.Catch) else sent_by(repo, call)
        if not sends or name in reported or _joins(sends[0].call, transaction):
            continue
        if written := _unseen(repo, transaction, call):
            reported.add(name)
            thing, whose = sends[0].what, "around" if transaction.form == "hook" else "of"
            yield Finding(
                call,
                bug=f"`{name}` sends a {thing} before the transaction {whose} {place_of(call)} commits",
                trigger=f"{_RECEIVERS.get(thing, 'the receiver')} acts on it before {written} is visible; "
                f"or the transaction rolls back with the {thing} already sent",
                remedy=f"send the {thing} after the commit" + (f", with {deferral}" if deferral else ""),
                subject=call.name,
                related=[] if sends[0].is_direct else [(sends[0].call, f"the {thing} is sent here")],
                severity=None if _is_harmful(repo, sends[0], transaction) else Severity.LOW,
            )


def _unseen(repo: Repo, transaction: Transaction, send: ir.Call) -> str | None:
    """The uncommitted change. An implicit transaction is open only once something has been written."""
    if transaction.form == "hook":
        return "the saved row"
    writes = writing_calls_in(repo, transaction)
    earlier = [each for each in writes if each.end <= send.start and can_follow(each, send)]
    overlapping = earlier or [each for each in writes if send.start <= each.start and can_follow(send, each)]
    shown = earlier if transaction.form == "implicit" else overlapping or [each for each in writes if each is send]
    return f"what `{dotted(shown[0].callee)}` wrote" if shown else None


def _joins(send: ir.Call, transaction: Transaction) -> bool:
    handle = transaction.handle
    given = (name for argument in (*send.args, *send.keywords) for name in argument.find(ir.Name))
    return isinstance(handle, ir.Name) and any(n.id == handle.id and not isinstance(n.parent, ir.Member) for n in given)


def _is_harmful(repo: Repo, send: Effect[str], transaction: Transaction) -> bool:
    call, is_implicit = send.calls[0], transaction.form == "implicit"
    is_looped = not send.is_direct and send.call.enclosing(ir.Loop) is not None
    if not always_happens(send) and (is_implicit or is_looped or len(send.calls) > _NEARBY):
        return False
    earlier = [each for each in calls_in(repo, transaction) if each.end <= call.start and can_follow(each, call)]
    if is_implicit and may_commit(repo, earlier):
        return False
    if transaction.form == "hook":
        is_shown = send.what == "job" and send.is_direct
    else:
        is_optional = is_looped or (not send.is_direct and send.call.enclosing(ir.If) is not None)
        is_shown = not is_optional and is_read_back(repo, send)
    return (is_shown and not is_one_off(call.module.path)) or is_in_full_sight(repo, call)
