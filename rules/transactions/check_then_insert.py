from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, rule, words
from bughunt.api.failures import is_contained
from bughunt.api.migrations import migration_folders
from bughunt.api.schema import dialect_of, table_of
from bughunt.api.transactions import (
    GuardedWrite,
    can_interleave,
    guarded_writes,
    has_no_callers,
    key_of,
    refuses,
    serves_requests,
    transaction_at,
)

_HANDLES_DUPLICATE = Pattern(
    r"IntegrityError|UniqueViolation|UniqueConstraint|P2002|23505|ER_DUP|ignore_conflicts|skipDuplicates"
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=guarded_writes, is_unproven=True)
def check_then_insert(guarded: GuardedWrite, repo: Repo) -> Iterator[Finding]:
    """A row is inserted because a look-up did not find it.

    Why it breaks: two requests both find nothing, and both insert. A transaction alone does not prevent that.

    Fires on: an insert that runs only when a read of the same table and key came back empty. Where the key is unique,
    only a get-or-create, whose second caller fails although the row it wants is there.
    It is low in a loop, at start-up, and where a handler takes the second insert's error.

    Quiet on: a lock or strict isolation; an upsert; a handler for the duplicate; a check that merely words the refusal
    that a unique constraint would also give; a look-up by `id`, or in a save hook; migrations, seeds and scripts.
    """
    call, write, check = guarded
    if write.kind != "insert" or check.found != "nothing" or not guarded.is_on_table_read:
        return
    key = key_of(repo, guarded)
    if not key or any(_HANDLES_DUPLICATE.search(each.scope.text) for each in (call, write.node)):
        return
    if [words(column) for column in key] == [("job", "id")] and not serves_requests(repo, call, depth=0):
        return  # A background job's record of its own run, whose id no other run has.
    table, around = table_of(repo, check.read.query), transaction_at(repo, call)
    is_unique = table.is_unique(key, partly=True) if table else None if migration_folders(repo) else False
    has_key = table is not None and any(each.is_unique and not each.is_primary for each in table.indexes)
    may_be_unique = is_unique is not False or (has_key and write.node is not call)  # A helper may derive the key.
    if (may_be_unique and refuses(check)) or (around and around.form == "hook"):
        return
    if can_interleave(repo, check.read, call, if_unknown=write.node is call):
        columns = ", ".join(f"`{column}`" for column in key)
        outcome = "the second insert breaks the unique key" if is_unique else "both insert it"
        yield Finding(
            call,
            bug=f"a row of `{write.table}` is inserted because a look-up found none, with no lock or conflict clause",
            trigger=f"two calls of {place_of(call)} with the same {columns}: both find no row, then {outcome}",
            remedy=("" if is_unique else f"make {columns} unique, and ")
            + f"upsert into `{write.table}` on {columns}, or catch the duplicate in {place_of(call)}",
            subject=write.label,
            related=[(check.read.site, "the look-up")],
            severity=None if _is_harmful(repo, call, bool(is_unique)) else Severity.LOW,
        )


def _is_harmful(repo: Repo, call: ir.Call, is_unique: bool) -> bool:
    if call.enclosing(ir.Loop) or (is_unique and is_contained(call)):
        return False  # An import or a sync, or a handler that takes the second insert's error.
    if transaction_at(repo, call) and not call.is_python and dialect_of(repo, call.module.path) == "sqlite":
        return False  # SQLite lets only one such transaction write.
    return serves_requests(repo, call) or has_no_callers(repo, call)
