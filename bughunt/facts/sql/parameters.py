"""The ways in which a call's values can fail to fit its SQL's placeholders."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.bindings import Bound, bound_by
from bughunt.concepts.queries.drivers import driver_may, driver_surely, drivers_of, known_driver, may_ignore_surplus
from bughunt.concepts.queries.languages import is_other_language
from bughunt.concepts.queries.query import Query
from bughunt.core.naming import counted, did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.calls import imported_packages
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import next_call, quoted
from bughunt.syntax.sql.outline import HOLE, without_noise
from bughunt.syntax.sql.placeholders import placeholders_in

_QUOTED = Pattern(r"'%*(%s|\?|\$\d+)%*'")
_TAKES_ROWS = Pattern(r"(?s)\s*insert\b.*\bvalues[\s;]*$")
_CAST_PLACEHOLDER = Pattern(r"(?<![:\w\\]):([a-z_]\w*)::(\w+(?:\[\])?)")
_IN_PLACEHOLDER = Pattern(r"\bin\s+(\$\d+)(?![\d:])(?!\s*\))")
_SECOND_STATEMENT = Pattern(r";\s*(?:select|insert|update|delete|with)\b")
_LOST = "is rejected, or runs without the value"


class Fault(NamedTuple):
    """`outcome` ends the sentence that begins with the query."""

    bug: str
    remedy: str
    outcome: str = "is rejected"


def parameter_fault(repo: Repo, query: Query) -> Fault | None:
    """The first misfit."""
    if query.sql is None or query.sql_node is None or not query.sql.is_certain or query.kind == "other":
        return None
    sql, bound = query.sql.filled(HOLE), bound_by(repo, query)
    fault = (
        _wrong_style(repo, query, sql) or _unknown_name(query.sql_node, sql) or _missing_name(repo, query, sql, bound)
    )
    fault = fault or _wrong_count(repo, query, sql, bound) or _misplaced(repo, query, sql, bound)
    if fault is None or _TAKES_ROWS.match(without_noise(sql)):
        return None
    return None if _is_abridged(sql, bound) or is_other_language(repo, query) else fault


def _is_abridged(sql: str, bound: Bound) -> bool:
    """In a sketch, `...` stands for any number of placeholders or values."""
    return "..." in without_noise(sql) or any(each.text == "..." for each in bound.listed or ())


def _wrong_style(repo: Repo, query: Query, sql: str) -> Fault | None:
    used = [each.style for each in placeholders_in(sql)]
    driver = known_driver(repo, query) if used and query.params else None
    if driver and (styles := driver.data.get("placeholders")) and set(used).isdisjoint(styles):
        return Fault(f"{driver.packages[0]} does not know the placeholder `{used[0]}`", f"write it as `{styles[0]}`")
    return None


def _unknown_name(text: ir.Node, sql: str) -> Fault | None:
    """Unlike `execute`, SQLAlchemy's `bindparams` refuses a surplus name."""
    binder = next_call(text.parent) if text.parent and HOLE not in sql else None
    names = {each.name for each in placeholders_in(sql)}
    given = [field.key for field in binder.keywords if field.key] if binder and binder.name == "bindparams" else []
    surplus = next((name for name in given if name not in names), None)
    if surplus is None:
        return None
    return Fault(f"`{surplus}` is bound, but the SQL has no `:{surplus}`", f"use `:{surplus}`, or do not bind it")


def _misplaced(repo: Repo, query: Query, sql: str, bound: Bound) -> Fault | None:
    """A placeholder where the library does not see it, or where PostgreSQL takes none."""
    text, holder = without_noise(sql), query.sql_node.parent if query.sql_node else None
    if cast := _CAST_PLACEHOLDER.search(text):
        is_text = isinstance(holder, ir.Call) and holder.name == "text"
        if is_text and "sqlalchemy" in imported_packages(repo, query.node.module):
            remedy = f"write `CAST(:{cast[1]} AS {cast[2]})`"
            return Fault(f"SQLAlchemy does not bind `:{cast[1]}` before `::`", remedy)
    numbers = {int(each.name) for each in placeholders_in(sql) if each.style == "$1"}
    if not (numbers and bound.listed and driver_surely(repo, query, "on_server")):
        return None
    if listed := _IN_PLACEHOLDER.search(text):
        return Fault(f"`{listed[0]}` is a syntax error, whatever the value", f"write `= ANY({listed[1]})`")
    if _SECOND_STATEMENT.search(text) and "$$" not in text:
        return Fault("a query with values can hold only one statement", "send each on its own, in a transaction")
    skipped = next((number for number in range(1, len(bound.listed)) if number not in numbers), None)
    if skipped and max(numbers) == len(bound.listed) and HOLE not in sql and "{" not in text:
        bug = f"the SQL skips `${skipped}`, so PostgreSQL cannot tell that value's type"
        return Fault(bug, f"use `${skipped}`, or drop its value and renumber the placeholders")
    return None


def _missing_name(repo: Repo, query: Query, sql: str, bound: Bound) -> Fault | None:
    named = [each for each in placeholders_in(sql) if each.style in ("$name", ":name", "%(name)s")]
    keys = {key.lstrip("$:@") for key in bound.named.values} if bound.named else set()
    is_known = bound.named.is_complete if bound.named else bound.listed == [] and bound.is_certain
    missing = next((each.name for each in named if each.name not in keys), None) if is_known else None
    if missing is None:
        return None
    spare = next((key for key in sorted(keys - {each.name for each in named}) if did_you_mean(missing, [key])), None)
    remedy = f"rename the key `{spare}` to `{missing}`" if spare else f"pass a value under the key `{missing}`"
    return Fault(f"no value is passed for the placeholder `{missing}`", remedy, _if_missing(repo, query))


def _if_missing(repo: Repo, query: Query) -> str:
    return "runs with NULL for the missing value" if driver_surely(repo, query, "fills_missing") else "is rejected"


def _wrong_count(repo: Repo, query: Query, sql: str, bound: Bound) -> Fault | None:
    marks = placeholders_in(sql)
    if (
        HOLE in sql
        or "'??" in sql  # Knex fills a name's placeholder even within quotes.
        or "{" in without_noise(sql)
        or any(each.style not in ("?", "%s", "$1") for each in marks)
        or len({each.style for each in marks}) > 1
    ):
        return None
    wanted = max((int(each.name) for each in marks if each.name), default=len(marks))
    if bound.is_bare_text and wanted and not (wanted == 1 and driver_may(repo, query, "takes_lone_value")):
        bug = f"{quoted(bound.node)} is one value, where a tuple of values is needed"
        return Fault(bug, f"pass `({bound.node.text},)`")
    if bound.listed is None or len(bound.listed) == wanted or not bound.is_certain:
        return None
    if any(isinstance(each, ir.List) and len(each.items) == wanted > 1 for each in bound.listed):
        return None  # A list of rows.
    counts = f"the SQL has {counted(wanted, 'placeholder')}, but is given {counted(len(bound.listed), 'value')}"
    fault = Fault(counts, "pass one value for each placeholder, in order")
    if len(bound.listed) < wanted:
        return fault._replace(outcome=_if_missing(repo, query))
    if inside := _QUOTED.search(sql):
        return _quoted_placeholder(repo, query, inside[0])
    if query.node.is_python and sql.replace("%%", "").count("%s") == len(bound.listed):
        # As in `interval '%s days'`.
        is_filled = driver_may(repo, query, "formats") or not drivers_of(repo, query)
        return None if is_filled else fault._replace(outcome=_LOST)
    is_ignored = may_ignore_surplus(repo, query) or (not wanted and driver_may(repo, query, "ignores_unasked"))
    return None if is_ignored else fault


def _quoted_placeholder(repo: Repo, query: Query, written: str) -> Fault | None:
    """A driver that formats the values in fills it, and that works for a number."""
    is_alone = written == "'%s'" or ("%" not in written and driver_may(repo, query, "formats"))
    if is_alone and not is_in_full_sight(repo, query.node):
        return None
    remedy = "leave it unquoted, and add any `%` to the value"
    return Fault(f"the placeholder in `{written}` is inside quotes", remedy, f"{_LOST}, when that is a text")
