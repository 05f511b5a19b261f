from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, place_of, rule
from bughunt.api.transactions import Write, discarded_at, writes_and_edits


@rule(seam=Seam.TRANSACTIONS, severity=Severity.HIGH, on=writes_and_edits)
def uncommitted_write(write: Write, repo: Repo) -> Iterator[Finding]:
    """A write is never committed.

    Why it breaks: Python's drivers and sessions begin a transaction by themselves, and discard it when they close.

    Fires on: a write through a connection or session that its function opens, or a request's session, with no commit
    after it there or in the handlers that call it; a `BEGIN` whose function rolls back or releases but never commits.
    Setting a field of a session's row counts as a write, if the row has no other use.

    Quiet on: autocommit; `with conn:` and `begin()` blocks; a connection that is handed in or passed on; a project
    that commits when each request ends; a dry run; a database in memory; a session class whose `__exit__` commits.
    """
    if end := discarded_at(repo, write):
        what = f"the write to `{write.table}`" if write.table else f"`{dotted(write.node.callee)}`"
        is_edit = write.query is not None and not write.query.is_write
        yield Finding(
            write.row if is_edit and write.row else write.node,
            bug=f"{what} is never committed",
            trigger=f"call {place_of(end)}: it succeeds, and the change is discarded with the open transaction",
            remedy=f"commit after the last write of {place_of(end)}",
            subject=write.table or write.node.name,
            related=[(end, "nothing commits after this")],
        )
