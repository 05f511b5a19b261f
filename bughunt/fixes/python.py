"""Rewrites of Python, through libcst. Only the expression or the statements at hand are parsed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import libcst as cst
from libcst import matchers

from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.syntax.ir import Node

BODY = "__body__"
_FRAME = "if 1:\n"
_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def parsed(code: str) -> cst.BaseExpression:
    """An expression may run over several lines inside parentheses that are not its own."""
    try:
        expression = cst.parse_expression(f"({code})")
    except cst.ParserSyntaxError:
        raise Declined("libcst cannot read the expression") from None
    return expression.with_changes(lpar=expression.lpar[1:], rpar=expression.rpar[:-1])


def is_spoiled(before: str, after: str) -> bool:
    """Stricter than tree-sitter, which forgives wrong indentation. A Python 2 file is left to tree-sitter."""
    return not _is_valid(after) and _is_valid(before)


def _is_valid(text: str) -> bool:
    try:
        cst.parse_module(text)
    except cst.ParserSyntaxError:
        return False
    return True


def code_of(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def rewritten(node: Node, change: Callable[[cst.BaseExpression], cst.BaseExpression]) -> Edit:
    return replaced(node, code_of(change(parsed(node.text))))


def substituted(node: Node, template: str) -> Edit:
    """The expression takes the place of BODY in another."""
    return rewritten(node, lambda old: _expression(matchers.replace(parsed(template), matchers.Name(BODY), old)))


def _expression(node: object) -> cst.BaseExpression:
    assert isinstance(node, cst.BaseExpression)
    return node


def with_argument(call: cst.BaseExpression, code: str, keyword: str = "") -> cst.BaseExpression:
    """A positional argument goes before the keywords, and a keyword before any `**`. One of that name is replaced."""
    call = cst.ensure_type(call, cst.Call)
    args = list(call.args)
    if len(args) == 1 and isinstance(args[0].value, cst.GeneratorExp) and not args[0].value.lpar:
        raise Declined("the call's only argument is a generator")
    for index, each in enumerate(args):
        if keyword and each.keyword and each.keyword.value == keyword:
            args[index] = each.with_changes(value=parsed(code))
            return call.with_changes(args=args)
    added = cst.Arg(parsed(code), cst.Name(keyword), _TIGHT) if keyword else cst.Arg(parsed(code))
    position = sum(each.star != "**" and (bool(keyword) or each.keyword is None) for each in args)
    return call.with_changes(args=_spliced(args, position, added, call.whitespace_before_args))


def with_item(listed: cst.BaseExpression, added: tuple[int, str]) -> cst.BaseExpression:
    if not isinstance(listed, cst.List | cst.Tuple):
        raise Declined("the values are not written out in a list")
    brackets = [listed.lbracket] if isinstance(listed, cst.List) else listed.lpar[-1:]
    opening = brackets[0].whitespace_after if brackets else cst.SimpleWhitespace("")
    items = list(listed.elements)
    if isinstance(listed, cst.Tuple) and len(items) == 1 and isinstance(opening, cst.SimpleWhitespace):
        items = [items[0].with_changes(comma=cst.MaybeSentinel.DEFAULT)]
    return listed.with_changes(elements=_spliced(items, added[0], cst.Element(parsed(added[1])), opening))


def with_entry(record: cst.BaseExpression, code: str) -> cst.BaseExpression:
    record, [added] = cst.ensure_type(record, cst.Dict), cst.ensure_type(parsed(f"{{{code}}}"), cst.Dict).elements
    items = list(record.elements)
    return record.with_changes(elements=_spliced(items, len(items), added, record.lbrace.whitespace_after))


def _spliced(items: list[Any], position: int, added: Any, opening: cst.BaseParenthesizableWhitespace) -> list[Any]:
    """Arguments or elements keep their layout: on one line or each on its own, with or without a trailing comma."""
    gaps = [each.comma.whitespace_after for each in items[:-1] if isinstance(each.comma, cst.Comma)] or [opening]
    gap: cst.BaseParenthesizableWhitespace = cst.SimpleWhitespace(" ")
    last = items[-1] if items else None
    is_exploded = len(items) > 1 or (
        last is not None and (isinstance(last.comma, cst.Comma) or "\n" in code_of(last.value))
    )
    if isinstance(gaps[-1], cst.ParenthesizedWhitespace) and is_exploded:
        gap = gaps[-1].with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    if last is None or position < len(items):
        comma = cst.Comma(whitespace_after=gap) if items else cst.MaybeSentinel.DEFAULT
        return [*items[:position], added.with_changes(comma=comma), *items[position:]]
    closing = last.comma.whitespace_after if isinstance(last.comma, cst.Comma) else None
    if isinstance(closing, cst.ParenthesizedWhitespace) and isinstance(gap, cst.ParenthesizedWhitespace):
        # A comment after the last item stays beside it.
        gap, closing = gap.with_changes(first_line=closing.first_line), closing.with_changes(first_line=gap.first_line)
    if closing is not None:
        added = added.with_changes(comma=cst.Comma(whitespace_after=closing))
    if isinstance(last, cst.Arg):
        added = added.with_changes(whitespace_after_arg=last.whitespace_after_arg)
        last = last.with_changes(whitespace_after_arg=cst.SimpleWhitespace(""))
    return [*items[:-1], last.with_changes(comma=cst.Comma(whitespace_after=gap)), added]


def framed(lines: str, template: str, indent: str) -> str:
    """Whole lines of statements take the place of BODY, and are indented to suit. Strings keep their text."""
    frame = _FRAME if indent else ""
    try:
        old, new = cst.parse_module(frame + lines), cst.parse_module(frame + template)
    except cst.ParserSyntaxError:
        raise Declined("libcst cannot read the statements") from None
    statements = _statements(old, is_framed=bool(indent))
    if not indent:
        new = new.with_changes(default_indent=old.default_indent)
        statements[0] = statements[0].with_changes(leading_lines=old.header)

    class Filler(cst.CSTTransformer):
        def leave_SimpleStatementLine(  # noqa: N802
            self, original_node: cst.SimpleStatementLine, updated_node: cst.SimpleStatementLine
        ) -> cst.BaseStatement | cst.FlattenSentinel[cst.BaseStatement]:
            return cst.FlattenSentinel(statements) if code_of(updated_node).strip() == BODY else updated_node

    return new.visit(Filler()).code.removeprefix(frame)


def _statements(module: cst.Module, *, is_framed: bool) -> list[cst.BaseStatement]:
    body: Sequence[cst.BaseStatement] = module.body
    if is_framed:
        body = cst.ensure_type(cst.ensure_type(module.body[0], cst.If).body, cst.IndentedBlock).body
    return list(body)
