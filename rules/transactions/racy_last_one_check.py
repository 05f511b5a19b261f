from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, quoted, rule, words
from bughunt.api.sql import clauses_of
from bughunt.api.transactions import (
    GuardedWrite,
    can_interleave,
    guarded_writes,
    transaction_at,
    values_of,
    write_of,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=guarded_writes, is_unproven=True)
def racy_last_one_check(guarded: GuardedWrite, repo: Repo) -> Iterator[Finding]:
    """A row is removed because an unlocked count says that it is not the last.

    Why it breaks: two requests each count the other's row, and remove their own, so none is left.

    Fires on: a count of more than one, or of any other row, followed by a delete, or by an update that takes the row
    out of what was counted, such as demoting an admin.

    Quiet on: a lock or strict isolation; a transaction that also writes one of the remaining rows; an update of
    other columns; a test for an empty batch of work; migrations and scripts.
    """
    call, write, check = guarded
    if write.kind not in ("update", "delete") or not guarded.is_on_a_count or not _spares_last(repo, guarded):
        return
    is_removed = guarded.is_on_table_read if write.kind == "delete" else _leaves_the_count(repo, guarded)
    if is_removed and not _also_writes_another(repo, guarded) and can_interleave(repo, check.read, call):
        yield Finding(
            call,
            bug=f"{quoted(check.test)} guards the last row, but the rows that it counts are not locked",
            trigger=f"two calls of {place_of(call)} at once, for the last two rows: each counts the other, "
            "both go on, and none is left",
            remedy=f"lock the rows counted for {quoted(check.test)}, or their parent, "
            f"in one transaction with {quoted(call.callee)}",
            subject=call.name,
            related=[(check.read.site, "counted here")],
        )


def _spares_last(repo: Repo, guarded: GuardedWrite) -> bool:
    check = guarded.check
    if check.found == "something":
        excluded = (each for each in clauses_of(repo, check.read.query).filters if each.operator == "!=")
        return any(not isinstance(each.value, ir.Literal) for each in excluded)  # Every row but the caller's own.
    return check.found == "a bound" and any(each.text in ("1", "2") for each in check.test.find(ir.Literal))


def _leaves_the_count(repo: Repo, guarded: GuardedWrite) -> bool:
    call, write, check = guarded
    if not guarded.is_on_table_read and write.node is call and write.table and check.read.query.table:
        return False
    given = (field.key for argument in call.args if isinstance(argument, ir.Record) for field in argument.fields)
    changed = {*values_of(repo, write), *given}
    counted = (each.column for each in clauses_of(repo, check.read.query).filters if each.operator == "=")
    return any(column in changed and words(column)[-1:] != ("id",) for column in counted)


def _also_writes_another(repo: Repo, guarded: GuardedWrite) -> bool:
    """Updating a counted row locks it, and fails if the other caller has removed it."""
    counted = {name.id for name in guarded.check.test.find(ir.Name)}
    later = (call for call in guarded.call.scope.find(ir.Call) if call is not guarded.call and write_of(repo, call))
    is_written = any(name.id in counted for call in later for name in call.find(ir.Name))
    return is_written and transaction_at(repo, guarded.call) is not None
