from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import Statement, sql_statements

_NULL_OPERAND = Pattern(r"[=>(,]\s*null\b|\bnull\s*[=<!]")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def null_comparison(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """SQL compares a value with NULL by `=`, `<>` or `IN`.

    Why it breaks: such a comparison is never true, not even for a NULL value. Only `IS NULL` finds one.

    Fires on: `column = NULL`, `column <> NULL`, and a NULL in an `IN` or `NOT IN` list.

    Quiet on: `SET column = NULL`; `IN (NULL)` alone, which is a way to write an empty list; and
    `WHEN column = NULL THEN NULL`, where the other branches mostly give NULL too.
    """
    if not _NULL_OPERAND.search(statement.text):
        return
    for test in statement.exprs:
        is_listed = test.op == "not in" or (test.op == "in" and len(test.args) > 2)
        if not (test.op in ("=", "!=") or is_listed) or not any(operand.op == "null" for operand in test.args):
            continue
        branch = test.parent
        if branch and branch.parent and branch.parent.op == "case" and branch.args[-1].op == "null":
            continue
        value = next((statement.quoted(operand) for operand in test.args if operand.op != "null"), "`NULL`")
        is_negated = test.op in ("!=", "not in")
        yield Finding(
            statement.at(test),
            bug=f"{value} is compared with NULL by `{test.op.upper()}`, which is never true",
            trigger=f"a row in which {value} is {'set' if is_negated else 'NULL'}: the condition does not match it",
            remedy=f"test {value} with `IS {'NOT ' * is_negated}NULL`",
            subject=statement.subject(value),
        )
