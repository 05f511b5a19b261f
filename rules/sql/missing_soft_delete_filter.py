from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.queries import Query, is_in_full_sight
from bughunt.api.schema import may_lack_mark, may_want_deleted, other_reads, soft_read
from bughunt.api.sql import Statement, sql_and_orm_queries


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=sql_and_orm_queries)
def missing_soft_delete_filter(query: Statement | Query, repo: Repo) -> Iterator[Finding]:
    """A read leaves out the soft-delete filter that the table's other reads have.

    Why it breaks: deleted rows are still in the table, so they are listed, counted, or found in place of the live row.

    Fires on: a read with no test of `deleted_at` or the like, when at least two reads by the same columns test it and
    they are three in four of those; or when at least two of the table's reads test it and no other lacks it. Where
    other code may have ruled deleted rows out, it is low unless it looks one row up by a name that is not unique, four
    reads like it test the mark, the function says nothing of deletion, and it does more than ask if the name is taken.

    Quiet on: reads by a unique key, an ORM or a manager that hides deleted rows itself, and code whose name or path
    says that it wants them, such as `restore` or `admin`. One-off scripts are neither judged nor counted.
    """
    read = soft_read(repo, query) if may_lack_mark(query) else None
    if read is None or read.tests_mark or may_want_deleted(read):
        return
    others = other_reads(repo, read)
    alike = [each for each in others if read.fixed and read.fixed <= each.fixed]
    for peers, share in ((alike, 0.75), (others, 1)):
        testing = [each for each in peers if each.tests_mark]
        if len(testing) >= max(2, share * len(peers)):
            table, mark = read.table.model or read.table.name, read.mark.attribute
            is_lookup = len(testing) >= 4 and read.is_by_name and not read.asks_if_taken
            is_firm = is_lookup or is_in_full_sight(repo, read.node)
            yield Finding(
                read.node,
                bug=f"`{table}` is read with no test of `{mark}`, which {len(testing)} reads like it have",
                trigger=f"a row of `{table}` is soft-deleted: `{read.name or 'this query'}` still gets it",
                remedy=f"leave out the rows whose `{mark}` is set",
                subject=f"{read.name} {table}",
                related=[(each.node, f"tests `{mark}`") for each in testing[:2]],
                severity=None if is_firm else Severity.LOW,
            )
            return
