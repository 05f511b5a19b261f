from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, callee_of, can_follow, dotted, ir, place_of, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import is_charge, is_status, status_changes
from bughunt.api.transactions import (
    GuardedWrite,
    can_interleave,
    compared_by,
    guarded_writes,
    values_of,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=guarded_writes)
def racy_status_change(guarded: GuardedWrite, repo: Repo) -> Iterator[Finding]:
    """A row's status is tested by one query and changed by another, to let only one caller do the work.

    Why it breaks: two workers or requests both see the old status, so the job runs twice or the card is charged twice.

    Fires on: a test of a status, then an update with no condition on it that marks the row as running, or that goes
    with a charge or refund. It is low unless a payment provider is called or the code is in full sight.

    Quiet on: a lock or strict isolation; an update that repeats the test in its WHERE; a job that only checks whether
    it was cancelled; other changes of status, where a repeat writes the same thing again.
    """
    call, write, check = guarded
    if write.kind != "update" or write.node is not call or call.function is None or not _tests_status(guarded):
        return
    column = next(filter(is_status, values_of(repo, write)), None)
    if column is None or not guarded.is_on_table_read or column in compared_by(repo, write):
        return
    value = values_of(repo, write)[column]
    claims = (each for each in status_changes(repo, call.function) if each.node in (call, value) and each.is_running)
    charges = (c for c in call.scope.find(ir.Call) if check.test.end <= c.start and can_follow(check.test, c))
    charge = next((each for each in charges if is_charge(repo, each)), None)
    if (charge or any(claims)) and can_interleave(repo, check.read, call):
        outcome = f"`{dotted(charge.callee)}` runs twice" if charge else "both take the row and do its work"
        is_harmful = (charge and _leaves_the_process(repo, charge)) or is_in_full_sight(repo, call)
        yield Finding(
            call,
            bug=f"`{column}` of `{write.table}` is tested by one query and changed by another, with no lock",
            trigger=f"two calls of {place_of(call)} at once: both see the old `{column}`, and {outcome}",
            remedy=f"test `{column}` in the update's own WHERE, and go on only if it changed a row",
            subject=f"{write.table}.{column}",
            related=[(check.read.site, "read here")],
            severity=None if is_harmful else Severity.LOW,
        )


def _tests_status(guarded: GuardedWrite) -> bool:
    """In the test itself, or in the conditions of the read that found the row."""
    test, read = guarded.check.test, guarded.check.read
    if any(word.startswith("cancel") for word in words(test.text)):
        return False
    owners = [each.base for each in test.find(ir.Member) if is_status(each.name)]
    if owners and all(isinstance(each, ir.Member) and f"{each.name.lower()}:" in read.text.lower() for each in owners):
        return False  # The status is that of a related row, which the read includes.
    conditions = read.text.lower().partition("where")[2] or " ".join(each.column for each in read.query.filters)
    tested = f"{test.text} {conditions if guarded.check.found == 'something' else ''}"
    return any(map(is_status, words(tested)))


def _leaves_the_process(repo: Repo, charge: ir.Call) -> bool:
    """The project's own `refund` may only write rows, or build one."""
    callee = callee_of(repo, charge)
    return callee is None or any(is_charge(repo, each) and not callee_of(repo, each) for each in callee.find(ir.Call))
