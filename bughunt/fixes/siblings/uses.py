"""Uses of functions, fields, columns and tables, each with the precautions that it takes."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api import Repo, callee_of, conditions_at, dotted, ir, is_null, next_call, user_of, variable_of
from bughunt.api.failures import is_logging
from bughunt.api.queries import query_of
from bughunt.api.sql import Statement, sql_statements
from bughunt.syntax.ir import Node

_OPTION_DEPTH = 2


class Use(NamedTuple):
    """Uses of one thing have one `label`. `word` finds the files that can hold more. A trait reads after "lacks"."""

    label: str
    word: str
    node: Node
    traits: frozenset[str]


def uses_in(repo: Repo, module: ir.Module, word: str | None = None) -> Iterator[Use]:
    """All of them, or those with this `word`."""
    for call in module.find(ir.Call, deep=True):
        if call.name and word in (None, call.name) and (label := _function_label(repo, call)):
            yield Use(
                label, call.name, call, frozenset((*_of_arguments(call), *_of_value(call), *_of_chain(repo, call)))
            )
    for member in module.find(ir.Member, deep=True):
        is_read = not (isinstance(member.parent, ir.Assign) and member.parent.target is member)
        is_called = isinstance(member.parent, ir.Call) and member.parent.callee is member
        if (
            word in (None, member.name)
            and is_read
            and not is_called
            and member.name not in ("length", "size")
            and not _is_tested(member)
        ):
            label = f"`{'.'.join(dotted(member).split('.')[-2:])}`"
            yield Use(label, member.name, member, frozenset(_of_value(member)))
    for statement in sql_statements(repo, module):
        if word is None or word.lower() in statement.text.lower():
            yield from (use for use in _in_sql(statement) if word in (None, use.word))


def _function_label(repo: Repo, call: ir.Call) -> str:
    """Built-ins, logging and raw queries are too common for one use to say anything of the others."""
    query = query_of(repo, call)
    is_built_in = (
        call.receiver is None and call.is_python and variable_of(call.callee) is None and hasattr(builtins, call.name)
    )
    if is_built_in or is_logging(call) or (query and query.sql):
        return ""
    return f"`{'.'.join(dotted(call.callee).split('.')[-3:]).removeprefix('self.').removeprefix('this.')}`"


def _of_arguments(call: ir.Call) -> Iterator[str]:
    yield from (f"`{field.key}=`" for field in call.keywords if field.key)
    for position, argument in enumerate(call.args, 1):
        yield f"argument {position}"
        yield from (f"`{key}`" for key in _keys(argument, _OPTION_DEPTH))
    for position, argument in enumerate([*call.args, *(field.value for field in call.keywords)], 1):
        if isinstance(argument, ir.Call) and argument.name:
            yield f"`{argument.name}(…)` on argument {position}"
        if isinstance(argument, ir.Name | ir.Member) and _is_checked_at(call, dotted(argument)):
            yield f"a check of argument {position}"


def _keys(node: Node, depth: int) -> Iterator[str]:
    for field in node.fields if isinstance(node, ir.Record) and depth else ():
        if field.key:
            yield field.key
            yield from (f"{field.key}.{key}" for key in _keys(field.value, depth - 1))


def _of_value(node: Node) -> Iterator[str]:
    value, user = user_of(node)
    holder = variable_of(user.target) if isinstance(user, ir.Assign) and user.value is value else None
    has_default = isinstance(user, ir.Op) and user.operator in ("or", "??") and user.operands[0] is value
    is_optional = isinstance(user, ir.Member | ir.Index) and user.is_optional
    is_checked = _is_tested(value) or (isinstance(node, ir.Member) and _is_checked_at(node, dotted(node)))
    if has_default or is_optional or is_checked or (holder and any(map(_is_tested, holder.uses))):
        yield "a check of its value"
    if value is not node:
        yield "`await`"
    if isinstance(user, ir.Call) and value in user.args[:1] and len(user.args) == 1 and not is_logging(user):
        yield f"`{user.name}(…)` around it"
    if isinstance(node, ir.Call):
        if (attempt := node.enclosing(ir.Try)) and attempt.handlers and attempt.body.contains(node):
            yield "a `try` around it"
        if block := node.enclosing(ir.With):
            yield f"`with {dotted(block.value)}`" if block.body.contains(node) else "`with`"


def _of_chain(repo: Repo, call: ir.Call) -> Iterator[str]:
    """The steps after a library's builder, such as a schema's, describe one thing and are no precaution."""
    value = user_of(call)[0]
    is_builder = next_call(value) is not None and not (
        callee_of(repo, call) or dotted(call.receiver).endswith(("objects", "query"))
    )
    while follower := next_call(value):
        if not is_builder or follower.name == "catch":
            yield f"`.{follower.name}(…)`"
        value = follower


def _is_tested(node: Node) -> bool:
    parent = node.parent
    if isinstance(parent, ir.Op):
        is_null_test = parent.operator in ("==", "!=") and any(map(is_null, parent.operands))
        return (
            is_null_test
            or parent.operator == "not"
            or (parent.operator in ("?:", "and") and parent.operands[0] is node)
        )
    return isinstance(parent, ir.If) and parent.test is node


def _is_checked_at(node: Node, spelling: str) -> bool:
    tests = (each.test for each in conditions_at(node))
    return any(dotted(part) == spelling for test in tests for part in test.find(ir.Node))


def _in_sql(statement: Statement) -> Iterator[Use]:
    for select in statement.selects:
        for source in (each for each in select.sources if each.table):
            own = [
                each
                for each in select.exprs
                if each.op == "column" and (each.qualifier == source.name or len(select.sources) == 1)
            ]
            tested = {f"a condition on `{each.name}`" for each in own if each.clause in ("where", "on")}
            sorted_by = {f"`{each.name}` in its order" for each in own if each.clause == "order"}
            table = source.table or ""
            if select.kind != "insert":
                yield Use(f"the table `{table}`", table, statement.at(source), frozenset(tested | sorted_by))
            for column in own:
                calls = {f"`{each.name.upper()}(…)`" for each in column.ancestors() if each.op == "call"}
                label = f"the column `{table}.{column.name}`"
                yield Use(label, column.name, statement.at(column), frozenset(calls))
