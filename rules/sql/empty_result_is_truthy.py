from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_exits, implied_by, ir, place_of, quoted, rule, user_of
from bughunt.api.queries import Query, queries
from bughunt.api.sql import holders_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def empty_result_is_truthy(query: Query, repo: Repo) -> Iterator[Finding]:
    """A list of rows is tested as if it were missing when no row matches.

    Why it breaks: in JavaScript an empty array is truthy. The check for "not found" or "not allowed" always passes,
    and the one for "exists already" always fails.

    Fires on: an `if` that leaves the function on the truth of an ORM's list, when the list has no other use, or only
    its first row is dereferenced.

    Quiet on: a test of the length or of the first row as well, and a list that is used as a list.
    """
    call = query.node
    is_list = query.steps and query.kind == "select" and query.rows == "many" and "Count" not in call.name
    if call.is_python or not is_list or not isinstance(user_of(call)[0], ir.Await) or query.has_step("relation"):
        return
    uses = holders_of(call)[1:]
    tests = [use for use in uses if _decides_an_exit(use)]
    if tests and all(use in tests or _is_first_row_read(use) for use in uses):
        outcome = (
            "acts as if one had" if len(tests) == len(uses) else "gets past this test, and throws on the first row"
        )
        yield Finding(
            tests[0],
            bug=f"{quoted(tests[0])} is a list of rows, which is truthy even when it is empty",
            trigger=f"no row of `{query.table or 'the query'}` matches: {place_of(call)} {outcome}",
            remedy=f"test `{tests[0].text}.length`, or take the first row and test that",
            subject=query.table or "",
            related=[(call, "the query")],
        )


def _decides_an_exit(use: ir.Node) -> bool:
    branch = use.statement
    if not isinstance(branch, ir.If) or not always_exits(branch.then):
        return False
    return any(test is use for holds in (True, False) for test, _ in implied_by(branch.test, holds))


def _is_first_row_read(use: ir.Node) -> bool:
    row = use.parent
    return isinstance(row, ir.Index) and isinstance(row.parent, ir.Member) and not row.parent.is_optional
