from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, depends_on_site, ir, rule
from bughunt.api.queries import PageWalk, Query, is_in_full_sight, is_one_off, page_walks
from bughunt.api.sql import clauses_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=page_walks)
def offset_over_shrinking_rows(walk: PageWalk, repo: Repo) -> Iterator[Finding]:
    """A loop advances its offset while it removes the rows that it has passed.

    Why it breaks: the rows that are left move up, so each step jumps over a page that was never seen.

    Fires on: a paging loop, or a callback given to a paging helper, that deletes from the paged table or sets the
    column that the pages are filtered on. A scan rates it low in a grown project's migrations and scripts.

    Quiet on: a loop that always reads the first page; paging by key; writes to other tables or columns.
    """
    for write, (call, *_) in walk.writes(repo):
        if _is_same_table(walk, write) and (how := _removal(repo, walk.query, write)):
            table = f"`{write.table or walk.query.table}`" if walk.node is walk.query.node else "these"
            is_spent = is_one_off(walk.node.module.path) and not repo.before and not is_in_full_sight(repo, walk.node)
            yield Finding(
                walk.node,
                bug=f"{table} rows are paged by a growing offset while each page is {how}",
                trigger=f"more than one page of {table} rows: after the first is {how}, the second is skipped",
                remedy="always read the first page, or page by the last key seen",
                subject=write.table or "",
                related=[(call, f"rows are {how} here")],
                severity=Severity.LOW if is_spent else None,
            )
            return


def _is_same_table(walk: PageWalk, write: Query) -> bool:
    if isinstance(walk.body, ir.Function):
        rows = write.row and write.row.enclosing(ir.Function, across_functions=True)
        mapped = rows.parent.receiver if rows and isinstance(rows.parent, ir.Call) and rows is not walk.body else None
        source = mapped or write.row
        return source is not None and any(depends_on_site(source, param) for param in walk.body.params[:1])
    return write.table is not None and write.table == walk.query.table


def _removal(repo: Repo, read: Query, write: Query) -> str:
    if write.kind != "update":
        return "deleted" if write.kind == "delete" else ""
    changed = clauses_of(repo, write).written.keys() & {each.column for each in clauses_of(repo, read).filters}
    return f"moved out of the filter on `{min(changed)}`" if changed else ""
