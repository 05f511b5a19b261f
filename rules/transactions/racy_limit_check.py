from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, quoted, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    GuardedWrite,
    can_interleave,
    compared_by,
    guarded_writes,
    values_of,
)

_TAKES_AWAY = Pattern(r"\w[\"')\]}]*\s*-\s*[\w$%?:{(]|decrement")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=guarded_writes)
def racy_limit_check(guarded: GuardedWrite, repo: Repo) -> Iterator[Finding]:
    """A limit is checked by one query and used up by another.

    Why it breaks: two requests both pass the check before either writes, so together they go past the limit.

    Fires on: rows counted against a cap before an insert; a balance or stock compared before the database decrements
    it with no condition. A cap on rows is low unless it is in full sight.

    Quiet on: a lock or strict isolation; an update that repeats the condition in its WHERE; migrations and scripts.
    """
    call, write, check = guarded
    if check.found != "a bound" or not guarded.is_on_table_read:
        return
    if write.kind == "insert" and guarded.is_on_a_count and not _asks_if_several(check.test):
        outcome = f"`{write.table}` ends up over the limit"
        remedy = f"in {place_of(call)}, lock the parent row before counting `{write.table}`, in one transaction"
    elif write.kind == "update" and (column := _decremented(repo, guarded)):
        outcome = f"`{column}` goes below the limit"
        remedy = f"test `{column}` in the update's own WHERE, and check that a row of `{write.table}` changed"
    else:
        return
    if can_interleave(repo, check.read, call):
        yield Finding(
            call,
            bug=f"{quoted(check.test)} is checked on a read of `{write.table}` that nothing locks until the write",
            trigger=f"two calls of {place_of(call)} at once: both pass the check, then both write, and {outcome}",
            remedy=remedy,
            subject=write.label,
            related=[(check.read.site, "read here")],
            severity=Severity.LOW if write.kind == "insert" and not is_in_full_sight(repo, call) else None,
        )


def _decremented(repo: Repo, guarded: GuardedWrite) -> str | None:
    for column, value in values_of(repo, guarded.write).items():
        if column in guarded.tested and _TAKES_AWAY.search(value.text) and _is_left_to_database(value, column):
            return None if column in compared_by(repo, guarded.write) else column
    return None


def _is_left_to_database(value: ir.Node, column: str) -> bool:
    """Arithmetic in memory is a lost update, which has its own rule."""
    is_sql = type(value) is ir.Node or bool(value.find(ir.Template))
    return (is_sql and column in value.text) or any(mark in value.text for mark in ("F(", "decrement", "raw("))


def _asks_if_several(test: ir.Node) -> bool:
    """`count > 1` and `count == 1` tell one row from many, and cap nothing."""
    return isinstance(test, ir.Op) and test.operator in (">", "<=", "==", "!=") and test.operands[-1].text == "1"
