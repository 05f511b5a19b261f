from collections.abc import Iterator
from itertools import pairwise

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule
from bughunt.api.sql import Expr, Statement, source_of_column, sql_statements

_WORD = Pattern(r"(?!'?(?:true|false|t|f)'?$)'?[a-z].*")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def always_true_filter(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """A filter holds for every row.

    Why it breaks: the statement reads or changes all the rows that the filter was written to keep out.

    Fires on: a column compared with itself; `x <> 1 OR x <> 2`; `x = 1 OR 2`; `OR 1 = 1`; and `x IN (SELECT x FROM t)`
    where `t` has no `x`, so that the name means the outer row's own column. Also on `x = 'a' OR 'b'`, the same slip.

    Quiet on: `1 = 1` and `TRUE`, which start generated filters.
    """
    for select in statement.selects:
        for test in select.where.walk() if select.where else ():
            if bare := _bare_text(test):
                yield Finding(
                    statement.at(bare),
                    bug=f"{statement.quoted(bare)} stands alone after OR, so it is compared with nothing",
                    trigger=f"any run of {statement.label}: PostgreSQL rejects it as a boolean, and MySQL and SQLite "
                    f"miss the rows that have {statement.quoted(bare)}",
                    remedy="list the alternatives with IN",
                    subject=statement.subject(bare.name),
                )
            elif reason := _why_always_true(repo, statement, test):
                table = select.sources[0].table or select.sources[0].name if select.sources else "the table"
                verb = {"update": "updated", "delete": "deleted"}.get(select.kind, "returned")
                yield Finding(
                    statement.at(test),
                    bug=f"{statement.quoted(test)} is always true: {reason[0]}",
                    trigger=f"`{table}` has a row that the filter should keep out: {statement.label} has it {verb} too",
                    remedy=reason[1],
                    subject=statement.subject(table, *(column.name for column in test.columns()[:1])),
                    severity=Severity.CRITICAL if select.kind in ("update", "delete") else None,
                )


def _bare_text(test: Expr) -> Expr | None:
    texts = (each for each in test.args[1:] if each.op == "literal" and _WORD.fullmatch(each.name))
    return next(texts, None) if test.op == "or" else None


def _why_always_true(repo: Repo, statement: Statement, test: Expr) -> tuple[str, str] | None:
    left, right = test.args[:2] if len(test.args) > 1 else (test, test)
    if test.op == "=" and left.op == right.op == "column" and left.label == right.label:
        return (
            "it compares a column with itself",
            f"compare `{left.label}` with a parameter, or with the other table's column",
        )
    if test.op == "or":
        if bare := next(
            (each for each in test.args if each.op == "literal" and each.name.isdigit() and int(each.name)), None
        ):
            return f"`{bare.name}` stands alone after OR", "list the alternatives with IN"
        if any(
            each.name == "true" or (each.op == "=" and [side.name for side in each.args] == ["1", "1"])
            for each in test.args
        ):
            return "one of its alternatives is a constant", "remove that alternative, or start the list with `1 = 0`"
        unequal = [
            each.args
            for each in test.args
            if each.op == "!=" and [side.op for side in each.args] == ["column", "literal"]
        ]
        for (one, first), (other, second) in pairwise(unequal):
            if one.label == other.label and first.name != second.name:
                return (
                    "every value differs from one of the two",
                    f"write `{one.label} NOT IN ({first.name}, {second.name})`",
                )
    output = right.query.output_at(0) if test.op == "in" and right.query and right.query.sources else None
    if output and left.op == output.expr.op == "column" and left.name == output.expr.name:
        source = source_of_column(repo, statement, output.expr)
        if source and source.select is test.select and source is source_of_column(repo, statement, left):
            return f"the subquery's `{left.name}` is the outer row's own", "select a column of the subquery's own table"
    return None
