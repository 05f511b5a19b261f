"""Edits of whole statements, in either language. In a template, a tab is one level of indentation."""

from __future__ import annotations

import re
from collections.abc import Sequence

from bughunt.fixes.edits import Declined, Edit, inserted, replaced
from bughunt.fixes.python import BODY, framed
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

_BEFORE = rb"[ \t]*(?:(?:export|const|let|var)\s+|\()*"
_AFTER = rb"[ \t);]*(?:(?:#|//).*|/\*.*\*/\s*)?"


def indent_of(node: Node) -> str:
    text = node.module.line_text(node.line)
    return text[: len(text) - len(text.lstrip())]


def indent_unit(node: Node) -> str:
    """One level, as the code around the node has it."""
    indents = [indent_of(each.statement) for each in (node, *node.ancestors()) if not isinstance(each, ir.Block)]
    outer = next((each for each in indents if len(each) < len(indents[0])), None)
    return ("    " if node.is_python else "  ") if outer is None else indents[0][len(outer) :]


def semicolon(node: Node) -> str:
    """What the file ends a statement with."""
    return ";" if not node.is_python and re.search(rb";[ \t]*$", node.module.source, re.MULTILINE) else ""


def lines_of(first: Node, last: Node | None = None) -> Node:
    """The whole lines of some statements, with the comments right above them."""
    module, last = first.module, last or first
    start, end = module.line_starts[first.line - 1], min(module.line_starts[last.end_line], len(module.source))
    is_alone = re.fullmatch(_BEFORE, module.source[start : first.start])
    if not is_alone or not re.fullmatch(_AFTER, module.source[last.end : end].removesuffix(b"\n")):
        raise Declined("the statement shares its line with other code")
    if not first.is_python and not has_braces(first.parent):
        raise Declined("the statement is in a branch with no braces")
    line, mark = first.line, indent_of(first) + ("#" if first.is_python else "//")
    while line > 2 and module.line_text(line - 1).startswith(mark):
        line -= 1
    return first.spot(module.line_starts[line - 1], end)


def has_braces(block: Node | None) -> bool:
    return block is not None and (isinstance(block.parent, ir.Module | ir.Case) or block.text.startswith("{"))


def rendered(template: str, indent: str, unit: str) -> str:
    lines = (re.sub(r"^\t*", lambda tabs: indent + unit * len(tabs[0]), line) for line in template.split("\n"))
    return "".join(f"{line.rstrip()}\n" for line in lines)


def reshaped(statements: Sequence[Node], template: str, without: Sequence[Node] = ()) -> Edit:
    """The statements, less some that lie within them, take the place of the template's line that reads BODY."""
    first = statements[0]
    if not first.is_python and first.parent and not has_braces(first.parent) and first.line == first.end_line:
        return _braced(first.parent, template)
    lines = lines_of(first, statements[-1])
    gone = {line for each in map(_removable, without) for line in range(each.line, each.end_line + 1)}
    kept = [pair for pair in enumerate(lines.text.removesuffix("\n").split("\n"), lines.line) if pair[0] not in gone]
    while without and not kept[-1][1].strip():
        kept.pop()
    frame = rendered(template, indent_of(first), indent_unit(first))
    if first.is_python:
        text = framed("".join(f"{line}\n" for _, line in kept), frame, indent_of(first))
    else:
        marker = re.search(rf"(?m)^([ \t]*){BODY}\n", frame)
        assert marker is not None
        text = frame[: marker.start()] + _reindented(first, kept, marker[1]) + frame[marker.end() :]
    return replaced(lines, text if lines.text.endswith("\n") else text.removesuffix("\n"))


def _braced(branch: Node, template: str) -> Edit:
    """A JavaScript branch of one statement becomes a block."""
    holder = branch.parent
    if not isinstance(holder, ir.If | ir.Loop) or branch.text.startswith("else"):
        raise Declined("the statement shares its line with other code")
    indent, unit = indent_of(holder), indent_unit(holder)
    inside = rendered(template, indent + unit, unit).replace(BODY, branch.text)
    start = len(branch.module.source[: branch.start].rstrip())
    return Edit(branch.module.path, start, branch.end, f" {{\n{inside}{indent}}}")


def code_of(statement: Node) -> str:
    """A statement with its comments, as part of a template."""
    lines = lines_of(statement)
    if _inside_strings(statement) & set(range(lines.line, lines.end_line + 1)):
        raise Declined("the statement holds a string of several lines")
    own, unit = indent_of(statement), re.escape(indent_unit(statement))
    text = "\n".join(line.removeprefix(own) for line in lines.text.removesuffix("\n").split("\n"))
    return re.sub(rf"(?m)^(?:{unit})+", lambda found: "\t" * len(re.findall(unit, found[0])), text)


def _inside_strings(near: Node) -> set[int]:
    """A line that begins inside a string is part of its value."""
    strings = [*near.scope.find(ir.Template, deep=True), *near.scope.find(ir.Literal, deep=True)]
    return {line for each in strings for line in range(each.line + 1, each.end_line + 1)}


def _reindented(first: Node, lines: list[tuple[int, str]], new: str) -> str:
    old, fixed = indent_of(first), _inside_strings(first)
    return "".join(
        f"{new + line[len(old) :] if line and line.startswith(old) and number not in fixed else line}\n"
        for number, line in lines
    )


def put_before(statement: Node, code: str) -> Edit:
    return reshaped([statement], f"{code}\n{BODY}")


def put_after(statement: Node, code: str) -> Edit:
    return reshaped([statement], f"{BODY}\n{code}")


def guarded(statements: Sequence[Node], test: str) -> Edit:
    return reshaped(statements, f"if {test}:\n\t{BODY}" if statements[0].is_python else f"if ({test}) {{\n\t{BODY}\n}}")


def clause(keyword: str, code: str, near: Node) -> str:
    """A template for `except …`, `catch (…)` or `finally`, to follow `attempted`."""
    body = "\n".join(f"\t{line}" for line in code.split("\n"))
    return f"\n{keyword}:\n{body}" if near.is_python else f" {keyword} {{\n{body}\n}}"


def attempted(statements: Sequence[Node], clauses: str, without: Sequence[Node] = ()) -> Edit:
    opening = f"try:\n\t{BODY}" if statements[0].is_python else f"try {{\n\t{BODY}\n}}"
    return reshaped(statements, opening + clauses, without)


def begun_sooner(attempt: ir.Try, earlier: Sequence[Node]) -> list[Edit]:
    """Moves the statements just before a `try` into it."""
    if not earlier or with_their_users(earlier)[-1].start > attempt.start:
        raise Declined("the `try` cannot simply begin sooner")
    lines = lines_of(earlier[0], earlier[-1])
    gone = Edit(lines.module.path, lines.start, lines_of(attempt).start, "")
    return [gone, put_first(attempt.body, "\n".join(map(code_of, earlier)))]


def with_their_users(statements: Sequence[Node]) -> list[Node]:
    """In JavaScript a new block hides its declarations, so the later statements that use them must join it."""
    held = list(statements)
    for later in [] if held[0].is_python else following(held[-1]):
        declared = [each for each in siblings_of(later) if held[0].start <= each.start and each.end <= held[-1].end]
        sites = (variable.own[0].site for name in later.find(ir.Name, deep=True) if (variable := variable_of(name)))
        if any(site in declared for site in sites):
            held += [each for each in following(held[-1]) if each.start <= later.start]
    return held


def beside(node: Node, block: Node | None) -> Node | None:
    """The statement of a block that holds the node."""
    return next((each for each in (node, *node.ancestors()) if each.parent is block), None)


def with_clause(attempt: ir.Try, clauses: str) -> Edit:
    """Adds a `finally` to a `try`, or a handler after those that it has."""
    last = attempt if clauses.lstrip().startswith("finally") else [attempt.body, *attempt.handlers][-1]
    text = rendered(clauses.strip(), indent_of(attempt), indent_unit(attempt))
    if not attempt.is_python:
        return inserted(attempt, last.end, f" {text.strip()}")
    line_end = attempt.module.line_starts[last.end_line] - 1
    return inserted(attempt, line_end, f"\n{text.rstrip()}")


def put_first(block: ir.Block, code: str) -> Edit:
    """Also into a block that is empty, or holds only `pass`."""
    if block.statements:
        return put_before(block.statements[0], code)
    holder = block.parent or block
    text = rendered(code, indent_of(holder) + indent_unit(holder.statement), indent_unit(holder.statement))
    if not block.is_python:
        inside = block.text[1:-1].rstrip()
        return replaced(block, f"{{{inside}\n{text}{indent_of(holder)}}}")
    placeholder = re.search(rb"(?m)(?:^[ \t]*|[ \t]+(?<=: ))pass\b", block.module.source[holder.start : holder.end])
    if placeholder is None:
        raise Declined("the block has no line to put it on")
    start, end = (holder.start + offset for offset in placeholder.span())
    is_own_line = block.module.source[start - 1 : start] == b"\n"
    return Edit(block.module.path, start, end, "\n" * (not is_own_line) + text.removesuffix("\n"))


def removed(statement: Node) -> Edit:
    lines = _removable(statement)
    # It takes the blank line above it along, unless that line parts the statements on either side.
    is_spare = not lines.module.line_text(lines.line - 1).strip() and (
        not following(statement) or not lines.module.line_text(lines.end_line + 1).strip()
    )
    return Edit(lines.module.path, lines.module.line_starts[lines.line - 1 - is_spare], lines.end, "")


def _removable(statement: Node) -> Node:
    if statement.is_python and len(siblings_of(statement)) == 1:
        raise Declined("it would leave an empty block")
    return lines_of(statement)


def siblings_of(statement: Node) -> list[Node]:
    """The statements of its block, itself among them."""
    return statement.parent.statements if isinstance(statement.parent, ir.Block) else [statement]


def following(statement: Node) -> list[Node]:
    return [each for each in siblings_of(statement) if each.start >= statement.end]
