"""Binds the values that are formatted into a query, and has the driver quote the names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo, always_before, definition_of, dotted, ir, quoted, text_of, variable_of
from bughunt.api.queries import Query, query_of
from bughunt.api.sql import Splice, placeholders_in, splices, text_origin
from bughunt.fixes.binding import passed, style_of
from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.fixes.expressions import is_taken, python_import, with_arguments
from bughunt.fixes.marked_sql import Marked, keeps_holes, unconverted
from bughunt.fixes.statements import put_after
from bughunt.syntax.ir import Node

_BEFORE_NAME = r"(?i)\b(?:from|join|into|update|table|(?:order|group)\s+by|select|set)\s+\Z"
_COMPARED = r"(?i)\s*(?:[=<>]|!=|(?:i?like|in|is)\b)"


_IN_PIECES = "the SQL is put together in pieces, and each must bring its own values"


def fix(repo: Repo, finding: Finding, splice: Splice) -> Iterator[Edit]:
    call, holder = splice.call, splice.value.statement
    query = _raw_query(repo, call)
    written = query.sql_node if query else None
    if query is None or query.sql is None or written is None or written.scope is not call.scope:
        raise Declined(_IN_PIECES)
    if (
        isinstance(holder, ir.Assign)
        and holder.operator == "+="
        and holder.value
        and holder.target.text == written.text
    ):
        yield from _in_added_piece(repo, query, holder.value)
        return
    if not call.contains(written) and not _is_used_once(written):
        raise Declined("the SQL's variable is used elsewhere too")
    for joined in (definition_of(repo, hole) for hole in query.sql.holes):
        if isinstance(joined, ir.Call) and joined.name == "join" and joined.scope is call.scope:
            is_at_fault = joined.contains(splice.value) or definition_of(repo, splice.value) is joined
            if is_at_fault and (written.contains(joined) or _is_used_once(joined)):
                yield from _one_for_each_item(repo, query, joined)
                return
    if not written.contains(splice.value):
        raise Declined(_IN_PIECES)
    yield from _in_whole(repo, query, written, splice)


def _in_whole(repo: Repo, query: Query, written: Node, splice: Splice) -> Iterator[Edit]:
    style, own = style_of(repo, query), _splices_in(repo, query, written)
    if keeps_holes(written):
        # Values are bound first, so that a name that cannot be quoted does not hold them back.
        is_of_names = splice.position == "name"
        own = [each for each in own if _is_risky(repo, each) and (is_of_names or each.position != "name")]
    marked = Marked(written, [each.value for each in own])
    names = [each.value for each in own if each.position == "name"]
    for name in names:
        before, after = marked.around(name)
        if not (re.search(_BEFORE_NAME, before) or re.match(_COMPARED, after)):
            raise Declined(f"{quoted(name)} is a piece of SQL, which must be checked against a list")
    if names and not style.quoting:
        raise Declined("the driver cannot quote a name, so it must be checked against a list")
    values = marked.bind(names, style, query)
    if names and written.is_python:
        if query.sql and len(marked.holes) < len(query.sql.holes):
            raise Declined("the other pieces of the SQL would have to be composed too")
        module, imports = python_import(written, style.quoting, "sql")
        pattern = marked.code(lambda name: "{}", for_format=True)
        identifiers = ", ".join(f"{module}.Identifier({each.text})" for each in names)
        yield from (*imports, replaced(written, f"{module}.SQL({pattern}).format({identifiers})"))
    else:
        yield replaced(written, marked.code(lambda name: f"${{{style.quoting}({name.text})}}"))
    yield from passed(repo, query, style, values)


def _in_added_piece(repo: Repo, query: Query, piece: Node) -> Iterator[Edit]:
    """`sql += …` in Python: a list of values grows in step with the text."""
    style, own = style_of(repo, query), _splices_in(repo, query, piece)
    text, whole = text_of(repo, piece).filled(), query.sql.filled() if query.sql else ""
    if not piece.is_python or style.carrier != "list" or any(each.position == "name" for each in own):
        raise Declined(_IN_PIECES)
    if placeholders_in(text.replace("?", "x")) or (not query.params and "%" in whole.replace(text, "")):
        raise Declined(_IN_PIECES)
    marked = Marked(piece, [each.value for each in own])
    values = marked.bind([], style, query)
    listed = query.params[0] if query.params else None
    variable = variable_of(listed or query.node.args[0])
    start = variable.own[0].site if variable else piece
    name = listed.text if listed else "params"
    is_list = isinstance(start, ir.Assign) and isinstance(start.value, ir.List) and start.value.kind == "list"
    if not always_before(start, piece) or (not is_list if listed else is_taken(name, piece)):
        raise Declined(_IN_PIECES)
    if listed is None:
        yield from (put_after(start, f"{name} = []"), with_arguments(query.node, name))
    yield replaced(piece, marked.code(str))
    yield put_after(piece.statement, "\n".join(f"{name}.append({each.code})" for each in values))


def _splices_in(repo: Repo, query: Query, written: Node) -> list[Splice]:
    return [each for each in splices(repo, written.module) if each.call is query.node and written.contains(each.value)]


def _is_risky(repo: Repo, splice: Splice) -> bool:
    """As opposed to a piece of SQL that the code itself has chosen."""
    variable = variable_of(unconverted(splice.value))
    is_given = variable is not None and all(isinstance(each.site, ir.Param) for each in variable.own)
    is_value = splice.position == "quoted" or (splice.position == "value" and is_given)
    return is_value or text_origin(repo, splice.value, splice.position != "name") is not None


def _raw_query(repo: Repo, call: ir.Call) -> Query | None:
    """The call's own query, or one that stands for the fragment that it gives to an ORM."""
    query = query_of(repo, call)
    if (query is None or query.sql is None) and call.args:
        query = Query(call, "", "other")
        query.sql, query.sql_node = text_of(repo, call.args[0]), definition_of(repo, call.args[0])
        query.params = [*call.args[1:], *(each.value for each in call.keywords)]
    return query


def _one_for_each_item(repo: Repo, query: Query, joined: ir.Call) -> Iterator[Edit]:
    """A joined list becomes a row of placeholders, with the list as their values."""
    style, listed = style_of(repo, query), joined.argument(0) if joined.is_python else joined.receiver
    if isinstance(listed, ir.Comprehension) and isinstance(listed.loop.body.statements[0], ir.Op):
        listed = listed.loop.source if _is_item(listed.element, listed.loop.target) else None
    elif isinstance(listed, ir.Call) and listed.name == "map":
        mapper, listed = listed.args[0], listed.args[-1] if listed.is_python else listed.receiver
        is_plain = dotted(mapper) in ("str", "String") or (
            isinstance(mapper, ir.Function)
            and len(mapper.params) == 1
            and all(_is_item(each.value, mapper.params[0].target) for each in mapper.find(ir.Return))
        )
        listed = listed if is_plain else None
    text = query.sql.filled("\0") if query.sql else ""
    is_whole_list = re.search(r"(?i)\bin\s*\(\s*\0\s*\)", text) and "%" not in text
    if not isinstance(listed, ir.Name | ir.Member) or query.params or style.carrier != "list" or not is_whole_list:
        raise Declined("a joined list needs one placeholder for each item, among the query's other values")
    quote = next((each for each in joined.text if each in "'\""), "'")
    comma, mark = f"{quote}, {quote}", f"{quote}{style.placeholder}{quote}"
    if joined.is_python:
        yield replaced(joined, f"{comma}.join([{mark}] * len({listed.text}))")
        yield with_arguments(query.node, f"list({listed.text})")
    else:
        marker = "(_, index) => `$${index + 1}`" if style.placeholder == "$1" else f"() => {mark}"
        yield replaced(joined, f"{listed.text}.map({marker}).join({comma})")
        yield with_arguments(query.node, listed.text)


def _is_item(element: Node | None, item: Node | None) -> bool:
    """Whether an element of the joined list is the item itself, as text or between SQL's quotes."""
    parts = [each for each in element.parts if each not in ("", "'")] if isinstance(element, ir.Template) else [element]
    return len(parts) == 1 and isinstance(parts[0], Node) and unconverted(parts[0]).text == dotted(item)


def _is_used_once(written: Node) -> bool:
    holder = written.statement
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    return variable is not None and len(variable.uses) == 1 and len(variable.bindings) == 1
