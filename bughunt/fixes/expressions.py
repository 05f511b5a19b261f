"""Edits of expressions, in either language."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial, reduce

from bughunt.api import Repo, references_to, variable_of
from bughunt.fixes import python
from bughunt.fixes.edits import Declined, Edit, inserted, replaced
from bughunt.fixes.python import BODY
from bughunt.fixes.statements import indent_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import place_of


def wrapped(node: Node, template: str) -> Edit:
    """The expression takes the place of BODY in another."""
    return python.substituted(node, template) if node.is_python else replaced(node, template.replace(BODY, node.text))


def awaited(node: Node, template: str = BODY) -> Edit:
    require_async(node)
    return _awaited(node, template)


def awaited_anyhow(repo: Repo, node: Node) -> Iterator[Edit]:
    """Also makes a JavaScript function async, where all its callers await it as it is."""
    function = node.function
    if function and not (function.is_python or function.modifiers or function.returns or function.owner):
        calls = [each.parent for each in references_to(repo, function) or ()]
        if calls and all(isinstance(each, ir.Call) and isinstance(each.parent, ir.Await) for each in calls):
            yield from (inserted(function, function.start, "async "), _awaited(node, BODY))
            return
    yield awaited(node)


def _awaited(node: Node, template: str) -> Edit:
    parent = node.parent
    binds_tighter = isinstance(parent, ir.Member | ir.Index | ir.Call) and parent.children()[0] is node
    is_negated = isinstance(parent, ir.Op) and parent.operator == "not" and not node.is_python
    return wrapped(node, f"(await {template})" if binds_tighter or is_negated else f"await {template}")


def require_async(node: Node) -> None:
    if node.function is None or not node.function.is_async:
        raise Declined(f"{place_of(node)} is not async, and making it so changes what its callers get")
    comprehension = node.enclosing(ir.Comprehension)
    if comprehension and comprehension.kind == "generator":
        raise Declined("an `await` would make the generator asynchronous")


def with_arguments(call: ir.Call, *codes: str, keyword: str = "") -> Edit:
    if not call.is_python:
        return _appended(call, call.args, ", ".join(codes))
    return python.rewritten(call, lambda old: reduce(partial(python.with_argument, keyword=keyword), codes, old))


def with_items(listed: ir.List, added: Sequence[tuple[int, str]]) -> list[Edit]:
    """Each new item comes with the number of old ones that precede it."""
    if listed.is_python:
        return [python.rewritten(listed, lambda old: reduce(python.with_item, reversed(added), old))]
    count = len(listed.items)
    last = ", ".join(code for position, code in added if position >= count)
    edits = [inserted(listed, listed.items[at].start, f"{code}, ") for at, code in added if at < count]
    return edits + ([_appended(listed, listed.items, last)] if last else [])


def with_item(listed: ir.List, code: str) -> Edit:
    return with_items(listed, [(len(listed.items), code)])[0]


def with_fields(record: ir.Record, *codes: str) -> Edit:
    if record.is_python:
        return python.rewritten(record, lambda old: reduce(python.with_entry, codes, old))
    code = ", ".join(codes)
    return _appended(record, record.fields, code) if record.fields else replaced(record, f"{{ {code} }}")


def with_option(call: ir.Call, position: int, field: str) -> Edit:
    """Adds a field to the record of options that a JavaScript call takes at `position`."""
    options = call.argument(position)
    if isinstance(options, ir.Record):
        return with_fields(options, field)
    if isinstance(options, ir.Function):
        return inserted(call, options.start, f"{{ {field} }}, ")
    if options is not None:
        return wrapped(options, f"{{ ...{BODY}, {field} }}")
    return with_arguments(call, "undefined, " * (position - len(call.args)) + f"{{ {field} }}")


def _appended(holder: Node, items: Sequence[Node], code: str) -> Edit:
    """Before the closing bracket of JavaScript, in the layout of the items that are there."""
    if not items:
        return inserted(holder, holder.end - 1, code)
    last = items[-1]
    # The item's own span leaves out casts and parentheses.
    rest = holder.module.source[last.end : holder.end - 1]
    tail = re.search(rb"(,?)([ \t]*//[^\n]*)?(?:\s|//[^\n]*|/\*.*?\*/)*\Z", rest, re.DOTALL)
    assert tail is not None
    is_on_own_line = holder.module.line_text(last.line).lstrip().startswith(last.text.partition("\n")[0])
    gap = f"\n{indent_of(last)}" if is_on_own_line and last.line > holder.line else " "
    if tail[1]:
        return inserted(holder, last.end + max(tail.end(1), tail.end(2) if gap != " " else 0), f"{gap}{code},")
    return inserted(holder, last.end + tail.start(), f",{gap}{code}")


def quote_of(node: Node) -> str:
    """The quote that the file prefers."""
    texts = [each.text[:1] for each in node.scope.find(ir.Literal) or node.module.find(ir.Literal, deep=True)]
    return "'" if texts.count("'") > texts.count('"') else '"'


def string(value: str, near: Node) -> str:
    """A literal for text that holds no backslash."""
    quote = quote_of(near)
    return f"{quote}{value.replace(quote, chr(92) + quote)}{quote}"


def is_taken(name: str, near: Node) -> bool:
    names = (each for scope in (near.scope, near.module) for each in scope.find(ir.Name) if each.id == name)
    return any(map(variable_of, names)) or any(each.local == name for each in near.module.find(ir.Import))


def python_import(near: Node, source: str, member: str | None = None) -> tuple[str, list[Edit]]:
    """What the module calls `import source` or `from source import member`, and the edit that adds it if need be."""
    module = near.module
    imports = [each for each in module.find(ir.Import) if each.parent is module.body and each.start < near.start]
    for each in imports:
        if (each.source, each.member) == (source, member):
            return each.local, []
    name = member or source
    clashes = is_taken(name, near)
    local = f"{source.partition('.')[0]}_{name}" if clashes else name
    line = (f"from {source} import {member}" if member else f"import {source}") + f" as {local}" * clashes
    return local, [_among_imports(module, imports, source, line)]


def _among_imports(module: ir.Module, imports: list[ir.Import], source: str, line: str) -> Edit:
    """After the imports of its own package, or else of its own group: the standard library's, or the rest."""
    package = source.partition(".")[0]
    is_standard = package in sys.stdlib_module_names
    group = [each for each in imports if (each.source.partition(".")[0] in sys.stdlib_module_names) == is_standard]
    own = [each for each in imports if each.source.partition(".")[0] == package]
    if earlier := own or group or ([] if is_standard else imports):
        closing = re.compile(rb"[\s,]*(?:#.*\s*)*\).*\n|.*\n").match(module.source, earlier[-1].end)
        assert closing is not None
        return inserted(module.body, closing.end(), f"{line}\n")
    first = next(each for each in module.body.statements if not isinstance(each, ir.Literal))
    if isinstance(first, ir.Import):
        opening = max(module.source.rfind(word, 0, first.start) for word in (b"\nfrom ", b"\nimport "))
        return inserted(first, opening + 1, f"{line}\n\n")
    decorators = first.decorators if isinstance(first, ir.Function | ir.Class) else ()
    return inserted(first, module.line_starts[(decorators or [first])[0].line - 1], f"{line}\n\n\n")
