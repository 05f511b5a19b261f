from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    counted,
    did_you_mean,
    ir,
    quoted,
    rule,
)
from bughunt.api.queries import Query, queries
from bughunt.api.sql import folds_names, may_be_renamed, output_names, row_reads, row_schema_of, statement_of


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries, is_unproven=True)
def unselected_field(query: Query, repo: Repo) -> Iterator[Finding]:
    """Code reads a field that the query's rows do not have.

    Why it breaks: in JavaScript the field is silently `undefined`. In Python, and under a row schema, the read throws.

    Fires on: a name that the select list or RETURNING lacks, also one that PostgreSQL folds to lower case; a position
    past the last column; and a row unpacked into the wrong number of names.

    Quiet on: a select list that is not fully known, fields that the code itself sets, optional schema fields, and,
    in a grown project, `orgId` for `org_id` where the driver or a wrapper may rename columns.
    """
    reads = list(row_reads(repo, query)) if query.sql else []
    statement = statement_of(repo, query) if reads else None
    root = statement.root if statement and statement.is_whole else None
    if statement is None or root is None or not root.outputs:
        return
    width = None if any(output.expr.op == "star" for output in root.outputs) else len(root.outputs)
    for key, node in dict(reversed(reads)).items():
        if isinstance(key, str):
            names = output_names(repo, statement, root)
            is_folded = key.lower() != key and root.output_at(key.lower()) and folds_names(repo, query)
            if not (is_folded or names.lacks(key)) or may_be_renamed(repo, query, key, names.known):
                continue
            bug = f"the query selects no `{key}`" + (f": PostgreSQL names it `{key.lower()}`" if is_folded else "")
            remedy = f"select `{key}`, or read a column that is selected.{did_you_mean(key, sorted(names.known))}"
        elif width is not None and (key != width if isinstance(node, ir.List) else key >= width):
            bug = f"the query selects {counted(width, 'column')}, which does not fit {quoted(node)}"
            remedy = "make the select list and the code that reads it agree"
        else:
            continue
        is_silent = not node.is_python and row_schema_of(repo, query) is None
        yield Finding(
            node if node.module is query.node.module else query.node,
            bug=bug,
            trigger=f"{statement.label} returns a row: {f'`{key}` is undefined' if is_silent else 'reading it throws'}",
            remedy=remedy,
            subject=statement.subject(str(key)),
            related=[(statement.at(root.outputs[0].expr), "the select list")],
        )
