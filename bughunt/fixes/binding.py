"""How a driver takes bound values, and the edits that pass more of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bughunt.api import Language, Repo, definition_of, dotted, ir
from bughunt.api.queries import Query, queries
from bughunt.api.schema import dialect_of
from bughunt.api.sql import placeholders_in, sender_model
from bughunt.fixes.edits import Declined, Edit, inserted
from bughunt.fixes.expressions import string, with_arguments, with_fields, with_items, with_option


class Style(NamedTuple):
    """`carrier` is "list", "spread", "record", "replacements" or "bindparams".

    `quoting` is the JavaScript function that quotes a name, or the Python package whose `sql` module does.
    """

    placeholder: str
    carrier: str
    quoting: str = ""


class Value(NamedTuple):
    """`position` counts the placeholders that were already before it."""

    position: int
    name: str
    code: str


def style_of(repo: Repo, query: Query) -> Style:
    """By the query's own placeholders, its driver, the file's other queries, and last the repository's driver."""
    call, model = query.node, sender_model(repo, query)
    receiver, dialect = dotted(call.receiver), dialect_of(repo, call.module.path)
    texts = (each.sql.filled("x") for each in (query, *queries(repo, call.module)) if each.sql)
    used = next((found[0].style for text in texts if (found := placeholders_in(text))), "")
    own = placeholders_in(query.sql.filled("x")) if query.sql else ()
    driver = model.library.name if model else ""
    is_named = bool(own) and "name" in own[0].style
    if call.is_python:
        if call.name == "text":
            return Style(":name", "bindparams")
        if query.kind == "other" and call.name not in ("execute", "raw"):
            raise Declined(f"how `{call.name}` takes bound values is not known")
        if isinstance(text := definition_of(repo, call.args[0]), ir.Call) and text.name == "text":
            return Style(":name", "record")
        if driver == "asyncpg" or (not model and (used == "$1" or call.name.startswith("fetch"))):
            return Style("$1", "spread")
        usual = model.library.data["placeholders"][0] if model else "?" if dialect == "sqlite" else "%s"
        placeholder = own[0].style if own else used if not model and used in ("?", "%s") else usual
        return Style(placeholder, "record" if is_named else "list", _composer(repo, call, driver, placeholder, dialect))
    if "sequelize" in receiver.lower() or call.name == "literal":
        return Style(":name", "replacements")
    if call.name.endswith(("raw", "Raw")) and receiver not in ("sql", "Prisma") and not call.name.startswith("$"):
        return Style("?", "list")
    numbered = "?" if dialect in ("mysql", "sqlite") else "$1"
    if call.name.endswith("RawUnsafe"):
        return Style(numbered, "spread")
    if call.name not in ("query", "execute", "unsafe", "get", "all", "run"):
        raise Declined(f"how `{call.name}` takes bound values is not known")
    placeholder = own[0].style if own else model.library.data["placeholders"][0] if model else used or numbered
    is_client = placeholder == "$1" and driver in ("node-postgres", "") and "client" in receiver.lower()
    quoting = f"{receiver}.escapeId" if driver == "mysql2" else f"{receiver}.escapeIdentifier" if is_client else ""
    return Style(placeholder, "record" if "name" in placeholder else "list", quoting or _pg_quoting(call))


def _pg_quoting(call: ir.Call) -> str:
    whole = (each for each in call.module.find(ir.Import) if each.source == "pg" and each.member in (None, "default"))
    return next((f"{each.local}.escapeIdentifier" for each in whole), "")


def _composer(repo: Repo, call: ir.Call, driver: str, placeholder: str, dialect: str | None) -> str:
    if not placeholder.startswith("%") or dialect not in (None, "postgres"):
        return ""
    packages = ("psycopg2", "psycopg")
    return driver if driver in packages else next((p for p in packages if repo.mentioning(p, Language.PYTHON)), "")


def passed(repo: Repo, query: Query, style: Style, values: Sequence[Value]) -> Iterator[Edit]:
    if not values:
        return
    call, codes = query.node, [each.code for each in values]
    given = [each for each in query.params if not isinstance(each, ir.Function)]
    key = (lambda name: string(name, call)) if call.is_python else str
    fields = [v.name if v.name == v.code and not call.is_python else f"{key(v.name)}: {v.code}" for v in values]
    record = f"{{{', '.join(fields)}}}" if call.is_python else f"{{ {', '.join(fields)} }}"
    held = given[0] if given else None
    if style.carrier == "bindparams":
        yield inserted(call, call.end, f".bindparams({', '.join(f'{v.name}={v.code}' for v in values)})")
        return
    if call.name == "literal":
        call = _finder_around(call)
        given, held = call.args[-1:], call.args[-1]
    if style.carrier == "replacements":
        held = held.get("replacements") if isinstance(held, ir.Record) else held
        if held is None:
            yield with_option(call, 1 if call is query.node else len(call.args) - 1, f"replacements: {record}")
            return
    if style.carrier == "spread" and (style.placeholder == "$1" or not given):
        yield with_arguments(call, *codes)
    elif held is None:
        listed = f"({', '.join(codes)}{',' * (len(codes) == 1)})" if call.is_python else f"[{', '.join(codes)}]"
        packed = listed if style.carrier == "list" else record
        yield inserted(call, query.params[0].start, f"{packed}, ") if query.params else with_arguments(call, packed)
    elif isinstance(held, ir.Record) and style.carrier != "list":
        yield with_fields(held, *fields)
    elif isinstance(held, ir.List) and style.carrier == "list" and not held.find(ir.Spread):
        is_numbered = style.placeholder == "$1"
        yield from with_items(held, [(len(held.items) if is_numbered else v.position, v.code) for v in values])
    else:
        raise Declined("the query's other values are not written out in the call")


def _finder_around(literal: ir.Call) -> ir.Call:
    """The Sequelize call among whose options a literal stands."""
    holder = next((each for each in literal.ancestors() if not isinstance(each, ir.Field | ir.Record | ir.List)), None)
    if not isinstance(holder, ir.Call) or not holder.name.startswith(("find", "count")):
        raise Declined("the query that takes this piece of SQL is elsewhere, and must be given the value")
    return holder
