from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, is_null, place_of, rule
from bughunt.api.schema import table_of
from bughunt.api.sql import clauses_of
from bughunt.api.transactions import (
    Check,
    Write,
    can_interleave,
    checks_before,
    is_same_table,
    transaction_at,
    values_of,
    writes,
)

_HANDLES_DUPLICATE = Pattern(
    r"IntegrityError|UniqueViolation|UniqueConstraint|P2002|23505|ER_DUP|ignore_conflicts|skipDuplicates"
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=writes)
def check_then_insert(write: Write, repo: Repo) -> Iterator[Finding]:
    """A row is inserted because a look-up did not find it.

    Why it breaks: two requests both find nothing, and both insert. A transaction alone does not prevent that.

    Fires on: an insert that runs only when a read of the same table and key came back empty. Where the key is unique,
    only a get-or-create, whose second caller fails although the row it wants is there.

    Quiet on: a lock or strict isolation; an upsert; a handler for the duplicate; a check that merely words the refusal
    that a unique constraint would also give; a look-up by `id`, or in a save hook; migrations, seeds and scripts.
    """
    if write.kind != "insert" or _HANDLES_DUPLICATE.search(write.node.scope.text):
        return
    for check in checks_before(repo, write.node):
        read = check.read.query
        if check.found != "nothing" or not is_same_table(read.table, write.table):
            continue
        filters, written = clauses_of(repo, read).filters, values_of(repo, write)
        key = [each.column for each in filters if each.operator == "=" and not is_null(each.value)]
        is_whole_key = all(each.operator in ("=", "is null") for each in filters) and "id" not in key
        key = [column for column in key if not written or _bare(column) in map(_bare, written)] if is_whole_key else []
        if not key or ((around := transaction_at(repo, write.node)) and around.form == "hook"):
            continue
        table = table_of(repo, read)
        is_unique = table.is_unique(key, partly=True) if table else False
        if (is_unique is not False and _refuses(check)) or not can_interleave(repo, check.read, write.node):
            continue
        columns = ", ".join(f"`{column}`" for column in key)
        outcome = "the second insert breaks the unique key" if is_unique else "both insert it"
        yield Finding(
            write.node,
            bug=f"a `{write.table}` row is inserted because a look-up found none, with no lock or conflict clause",
            trigger=f"two calls of {place_of(write.node)} with the same {columns}: both find no row, then {outcome}",
            remedy=("" if is_unique else f"make {columns} unique, and ")
            + "upsert, or catch the duplicate and read again",
            subject=write.table or "",
            related=[(check.read.site, "the look-up")],
        )
        return


def _bare(column: str) -> str:
    """Django names one column `user`, `user_id` or `user__id`, and may add a look-up such as `__iexact`."""
    return column.partition("__")[0].removesuffix("_id")


def _refuses(check: Check) -> bool:
    """Whether finding the row is an error, as opposed to the row being used."""
    branch = check.test.statement
    if not isinstance(branch, ir.If):
        return False
    found_names = {name.id for name in check.test.find(ir.Name)}
    exits = [each for each in branch.find(ir.Return) if each.value]
    is_answered = bool(exits) and not any(name.id in found_names for each in exits for name in each.find(ir.Name))
    return bool(branch.find(ir.Raise)) or is_answered or any(call.name == "abort" for call in branch.find(ir.Call))
