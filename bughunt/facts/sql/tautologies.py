"""Conditions that hold for every row."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from bughunt.concepts.queries.statements import Statement
from bughunt.core.pattern import Pattern
from bughunt.facts.sql.names import source_of_column
from bughunt.resolve.repo import Repo
from bughunt.syntax.sql.model import Expr

_WORD = Pattern(r"(?!'?(?:true|false|t|f)'?$)'?[a-z].*")


class Tautology(NamedTuple):
    reason: str
    remedy: str


def tautology_of(repo: Repo, statement: Statement, test: Expr) -> Tautology | None:
    """Why this very condition, rather than a part of it, is always true."""
    if test.op == "or":
        return _constant_alternative(test) or _exhaustive_alternatives(test)
    if len(test.args) < 2 or test.args[0].op != "column":
        return None
    left, right = test.args[:2]
    if test.op == "=" and right.op == "column" and left.label == right.label:
        remedy = f"compare `{left.label}` with a parameter, or with the other table's column"
        return Tautology("it compares a column with itself", remedy)
    output = right.query.output_at(0) if test.op == "in" and right.query and right.query.sources else None
    if output and output.expr.op == "column" and left.name == output.expr.name:
        source = source_of_column(repo, statement, output.expr)
        if source and source.select is test.select and source is source_of_column(repo, statement, left):
            reason = f"the subquery's `{left.name}` is the outer row's own"
            return Tautology(reason, "select a column of the subquery's own table")
    return None


def _constant_alternative(test: Expr) -> Tautology | None:
    numbers = (each for each in test.args if each.op == "literal" and each.name.isdigit() and int(each.name))
    if bare := next(numbers, None):
        return Tautology(f"`{bare.name}` stands alone after OR", "list the alternatives with IN")
    for each in test.args:
        if each.name == "true" or (each.op == "=" and [side.name for side in each.args] == ["1", "1"]):
            remedy = "remove that alternative, or start the list with `1 = 0`"
            return Tautology("one of its alternatives is a constant", remedy)
    return None


def _exhaustive_alternatives(test: Expr) -> Tautology | None:
    """`x <> 1 OR x <> 2`."""
    unequal = (each.args for each in test.args if each.op == "!=")
    with_literal = (sides for sides in unequal if [side.op for side in sides] == ["column", "literal"])
    for (one, first), (other, second) in pairwise(with_literal):
        if one.label == other.label and first.name != second.name:
            remedy = f"write `{one.label} NOT IN ({first.name}, {second.name})`"
            return Tautology("every value differs from one of the two", remedy)
    return None


def bare_text_in(test: Expr) -> Expr | None:
    """The `'b'` of `x = 'a' OR 'b'`."""
    texts = (each for each in test.args[1:] if each.op == "literal" and _WORD.fullmatch(each.name))
    return next(texts, None) if test.op == "or" else None
