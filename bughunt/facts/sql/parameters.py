"""The ways in which a call's values can fail to fit its SQL's placeholders."""

from __future__ import annotations

from bughunt.concepts.queries.bindings import Bound, bound_by
from bughunt.concepts.queries.languages import is_other_language
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model
from bughunt.core.naming import counted, did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.calls import imported_packages, libraries
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import next_call, quoted
from bughunt.syntax.sql.outline import HOLE, without_noise
from bughunt.syntax.sql.placeholders import placeholders_in

Fault = tuple[str, str]
_QUOTED = Pattern(r"'%*(%s|\?|\$\d+)%*'")
_CAST_PLACEHOLDER = Pattern(r"(?<![:\w\\]):([a-z_]\w*)::(\w+(?:\[\])?)")
_IN_PLACEHOLDER = Pattern(r"\bin\s+(\$\d+)(?![\d:])(?!\s*\))")
_SECOND_STATEMENT = Pattern(r";\s*(?:select|insert|update|delete|with)\b")
_FORMAT_DOLLARS = ("pg-promise", "sequelize", "massive")
_BINDS_APART = ("psycopg", "asyncpg", "sqlite3", "aiosqlite")


def parameter_fault(repo: Repo, query: Query) -> Fault | None:
    """What is wrong and what to change, for the first misfit."""
    if query.sql is None or query.sql_node is None or not query.sql.is_certain or query.kind == "other":
        return None
    sql, bound = query.sql.filled(HOLE), bound_by(repo, query)
    fault = _wrong_style(repo, query, sql) or _unknown_name(query.sql_node, sql) or _missing_name(sql, bound)
    fault = fault or _wrong_count(repo, query, sql, bound) or _misplaced(repo, query, sql, bound)
    return None if fault is None or _is_abridged(sql, bound) or is_other_language(repo, query) else fault


def _is_abridged(sql: str, bound: Bound) -> bool:
    """In a sketch, `...` stands for any number of placeholders or values."""
    return "..." in without_noise(sql) or any(each.text == "..." for each in bound.listed or ())


def _wrong_style(repo: Repo, query: Query, sql: str) -> Fault | None:
    model = sender_model(repo, query)
    styles = (
        model.library.data.get("placeholders") if model and model.on and origin_of(repo, query.node.callee) else None
    )
    used = [each.style for each in placeholders_in(sql)]
    if model and styles and used and query.params and set(used).isdisjoint(styles):
        return f"{model.library.name} does not know the placeholder `{used[0]}`", f"write it as `{styles[0]}`"
    return None


def _unknown_name(text: ir.Node, sql: str) -> Fault | None:
    """Unlike `execute`, SQLAlchemy's `bindparams` refuses a surplus name."""
    binder = next_call(text.parent) if text.parent and HOLE not in sql else None
    names = {each.name for each in placeholders_in(sql)}
    given = [field.key for field in binder.keywords if field.key] if binder and binder.name == "bindparams" else []
    surplus = next((name for name in given if name not in names), None)
    return (
        (f"`{surplus}` is bound, but the SQL has no `:{surplus}`", f"use `:{surplus}`, or do not bind it")
        if surplus
        else None
    )


def _misplaced(repo: Repo, query: Query, sql: str, bound: Bound) -> Fault | None:
    """A placeholder where the library does not see it, or where PostgreSQL takes none."""
    text, holder = without_noise(sql), query.sql_node.parent if query.sql_node else None
    if cast := _CAST_PLACEHOLDER.search(text):
        is_text = isinstance(holder, ir.Call) and holder.name == "text"
        if is_text and "sqlalchemy" in imported_packages(repo, query.node.module):
            return f"SQLAlchemy does not bind `:{cast[1]}` before `::`", f"write `CAST(:{cast[1]} AS {cast[2]})`"
    if "$1" not in text or not bound.listed or not _binds_on_server(repo, query):
        return None
    if listed := _IN_PLACEHOLDER.search(text):
        return f"`{listed[0]}` is a syntax error, whatever the value", f"write `= ANY({listed[1]})`"
    if _SECOND_STATEMENT.search(text) and "$$" not in text:
        return "a query with values can hold only one statement", "send each statement on its own, in a transaction"
    return None


def _binds_on_server(repo: Repo, query: Query) -> bool:
    """pg-promise writes the values into the text itself."""
    path = query.node.module.path
    if query.node.is_python:
        return depends_on(repo, "asyncpg", path)
    return (
        query.node.name == "query"
        and depends_on(repo, "pg", path)
        and not any(depends_on(repo, each, path) for each in _FORMAT_DOLLARS)
    )


def _missing_name(sql: str, bound: Bound) -> Fault | None:
    named = [each for each in placeholders_in(sql) if each.style in ("$name", ":name", "%(name)s")]
    keys = {key.lstrip("$:@") for key in bound.named.values} if bound.named else set()
    is_known = bound.named.is_complete if bound.named else bound.listed == [] and bound.is_certain
    missing = next((each.name for each in named if each.name not in keys), None) if is_known else None
    if missing is None:
        return None
    spare = next((key for key in sorted(keys - {each.name for each in named}) if did_you_mean(missing, [key])), None)
    remedy = f"rename the key `{spare}` to `{missing}`" if spare else f"pass a value under the key `{missing}`"
    return f"no value is passed for the placeholder `{missing}`", remedy


def _formats_values(repo: Repo, query: Query) -> bool:
    """Whether the driver may write the values into the text itself, as psycopg2 does, and so inside quotes too."""
    return not any(package in imported_packages(repo, query.node.module) for package in _BINDS_APART)


def _ignores_surplus(repo: Repo, query: Query, sql: str) -> bool:
    """A client that the project wraps is taken to be any driver that it declares."""
    call, model = query.node, sender_model(repo, query)
    if call.is_python:
        return False
    if model and model.on and origin_of(repo, call.callee):
        return call.name in model.library.data.get("ignores_surplus", ())
    if "$1" in sql:
        return any(depends_on(repo, each, call.module.path) for each in _FORMAT_DOLLARS)
    lenient = (each for each in libraries(repo, "queries") if call.name in each.data.get("ignores_surplus", ()))
    return any(depends_on(repo, package, call.module.path) for each in lenient for package in each.packages)


def _wrong_count(repo: Repo, query: Query, sql: str, bound: Bound) -> Fault | None:
    marks = placeholders_in(sql)
    if (
        HOLE in sql
        or "{" in without_noise(sql)
        or any(each.style not in ("?", "%s", "$1") for each in marks)
        or len({each.style for each in marks}) > 1
    ):
        return None
    wanted = max((int(each.name) for each in marks if each.name), default=len(marks))
    if bound.is_bare_text and wanted:
        return f"{quoted(bound.node)} is one value, where a tuple of values is needed", f"pass `({bound.node.text},)`"
    if bound.listed is None or len(bound.listed) == wanted or not bound.is_certain:
        return None
    if any(isinstance(each, ir.List) and len(each.items) == wanted > 1 for each in bound.listed):
        return None  # A list of rows.
    if len(bound.listed) > wanted and (inside := _QUOTED.search(sql)):
        if inside[0] == "'%s'" and not is_in_full_sight(repo, query.node):
            return None  # Drivers that format the values in fill it, and that works for a number.
        return f"the placeholder in `{inside[0]}` is inside quotes", "leave it unquoted, and add any `%` to the value"
    if query.node.is_python and sql.replace("%%", "").count("%s") == len(bound.listed) and _formats_values(repo, query):
        return None  # As in `interval '%s days'`.
    if len(bound.listed) > wanted and _ignores_surplus(repo, query, sql):
        return None
    counts = f"the SQL has {counted(wanted, 'placeholder')}, but is given {counted(len(bound.listed), 'value')}"
    return counts, "pass one value for each placeholder, in order"
