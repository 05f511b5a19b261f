from collections.abc import Iterator
from itertools import pairwise

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, rule, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.sql import Expr, Statement, sql_statements

_OR = Pattern(r"(?s)\band\b.*\bor\b|\bor\b.*\band\b")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=sql_statements)
def and_or_precedence(statement: Statement, repo: Repo) -> Iterator[Finding]:
    """An OR without parentheses escapes the conditions before or after it.

    Why it breaks: AND binds tighter, so `a AND b OR c` means `(a AND b) OR c`. Rows that match `c` skip `a`, which is
    often the owner, tenant or state filter.

    Fires on: a lone test joined by OR to a run of ANDs on other columns. It is high when the OR's two neighbours test
    the same thing, or an id filter is escaped, and else medium. In a grown project the second kind is low, and so is
    an OR that has parentheses around its whole, whose author has thought about precedence.

    Quiet on: parentheses on either reading, ranges, the `a > x OR a = x AND …` of cursor paging,
    and lists of cases in which several alternatives are runs of ANDs.
    """
    for either in statement.exprs if _OR.search(statement.text) else ():
        if either.op != "or" or sum(each.op == "and" for each in either.args) > 1:
            continue
        for before, after in pairwise(either.args):
            chain, lone = (before, after) if before.op == "and" else (after, before)
            if chain.op != "and" or chain.is_grouped or lone.op == "and":
                continue
            near, *rest = chain.args[::-1] if chain is before else chain.args
            escaped = next((each for each in rest if _operands(each) and not _operands(each) & _operands(lone)), None)
            is_cursor = lone.op in ("<", ">") and near.op == "="
            is_range = is_cursor or any(_operands(each) & _operands(near) for each in rest)
            if escaped and not is_range:
                is_plain = _operands(near) & _operands(lone) or _is_scope(escaped)
                yield Finding(
                    statement.at(lone),
                    bug=f"{statement.quoted(lone)} is joined by OR with no parentheses, so it escapes "
                    f"{statement.quoted(escaped)}",
                    trigger=f"a row matches {statement.quoted(lone)} but not {statement.quoted(escaped)}: "
                    f"it is included",
                    remedy=f"put one pair of parentheses around {statement.quoted(near)} and {statement.quoted(lone)}, "
                    f"so that {statement.quoted(escaped)} applies to both",
                    subject=statement.subject(*sorted(_operands(lone))),
                    severity=_severity(repo, statement, either, is_plain=bool(is_plain)),
                )
                break


def _severity(repo: Repo, statement: Statement, either: Expr, *, is_plain: bool) -> Severity:
    if (either.is_grouped or not is_plain) and not is_in_full_sight(repo, statement.node):
        return Severity.LOW
    return Severity.HIGH if is_plain else Severity.MEDIUM


def _operands(test: Expr) -> set[str]:
    """What makes two tests alternatives of one kind: their columns, their named parameters, or both being searches."""
    names = {each.label for each in test.walk() if each.op in ("column", "param") and each.name}
    return names | ({"LIKE"} if test.op == "like" else set())


def _is_scope(test: Expr) -> bool:
    """A test such as `tenant_id = ?`, which is meant for every row."""
    return (
        test.op == "="
        and any(side.op in ("param", "hole") for side in test.args)
        and any(side.op == "column" and words(side.name)[1:][-1:] == ("id",) for side in test.args)
    )
