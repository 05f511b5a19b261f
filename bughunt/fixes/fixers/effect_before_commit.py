"""Hands the send to the library's after-commit hook, or moves it below the commit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile

from bughunt.api import Finding, Repo, dotted, ir, is_discarded, user_of, variable_of
from bughunt.api.transactions import Transaction, controls_in, sent_by, writing_calls_in
from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.fixes.expressions import python_import, require_async, wrapped
from bughunt.fixes.python import BODY
from bughunt.fixes.statements import code_of, indent_of, lines_of, put_after, removed, semicolon, siblings_of
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, transaction: Transaction) -> Iterator[Edit]:
    call = finding.node
    assert isinstance(call, ir.Call)
    if not is_discarded(call):
        raise Declined(f"the result of `{dotted(call.callee)}` is used inside the transaction")
    if not sent_by(repo, call)[0].is_direct and call in writing_calls_in(repo, transaction):
        raise Declined(f"`{dotted(call.callee)}` also writes, and that part must stay in the transaction")
    library, handle = transaction.manner.library, transaction.handle
    if library == "django":
        yield from _on_commit(call)
    elif library == "sequelize" and isinstance(handle, ir.Name) and transaction.form == "callback":
        sent = user_of(call)[0]
        yield wrapped(sent, f"{handle.id}.afterCommit({'async ' * (sent is not call)}() => {BODY})")
    elif transaction.form in ("block", "callback"):
        yield from _moved(call, transaction.opener.statement)
    elif transaction.form in ("implicit", "statements"):
        commits = [each for each in controls_in(repo, call.scope, "commit") if each.start > call.end]
        yield from _moved(call, commits[0].statement) if commits else ()


def _on_commit(call: ir.Call) -> Iterator[Edit]:
    """`partial` takes the arguments' values now, where a lambda would read them after a loop has moved on."""
    transaction, imports = python_import(call, "django.db", "transaction")
    partial, more = python_import(call, "functools", "partial")
    yield from (*more, *imports)
    arguments = call.text[len(call.callee.text) + 1 : -1]
    lead = arguments[: len(arguments) - len(arguments.lstrip())]
    bound = f"{partial}({lead}{call.callee.text},{lead or ' '}{arguments.lstrip()})" if arguments else call.callee.text
    yield replaced(call, f"{transaction}.on_commit({bound})")


def _moved(call: ir.Call, end: Node) -> Iterator[Edit]:
    """`end` is the statement that commits."""
    unit = call.statement
    while isinstance(holder := unit.parent and unit.parent.parent, ir.If | ir.Loop) and _holds_only(holder, unit):
        unit = holder
    around = list(takewhile(lambda each: each is not end.parent, unit.ancestors()))
    if end.parent not in list(unit.ancestors()) or any(isinstance(each, ir.If | ir.Loop | ir.Try) for each in around):
        raise Declined("the send is in a branch or a loop of the transaction")
    exits = [each for each in unit.scope.find(ir.Return) if each.start < end.end and (around or each.start > unit.end)]
    if unit.scope is not end.scope:
        yield from _out_of_callback(unit, end, exits)
        return
    variables = filter(None, map(variable_of, unit.find(ir.Name)))
    is_reset = any(unit.end <= each.site.start < end.end for variable in variables for each in variable.own)
    if is_reset or any(each.start > unit.end for each in exits):
        raise Declined("the code between the send and the commit returns, or changes what is sent")
    yield from (removed(unit), put_after(end, code_of(unit)))


def _holds_only(holder: ir.If | ir.Loop, unit: Node) -> bool:
    return holder.otherwise is None and len(siblings_of(unit)) == 1


def _out_of_callback(unit: Node, end: Node, exits: list[ir.Return]) -> Iterator[Edit]:
    """One of the callback's own variables can come along, as its result."""
    last, stop = siblings_of(unit)[-1], semicolon(unit)
    variables = filter(None, map(variable_of, unit.find(ir.Name, deep=True)))
    own = {each.name for each in variables if each.scope is unit.scope and not unit.contains(each.own[0].site)}
    result = dotted(last.value) if isinstance(last, ir.Return) else None
    names = own | ({result} if result and isinstance(end, ir.Return) else set())
    is_taken = any(each.id in own and not end.contains(each) for each in end.scope.find(ir.Name))
    is_kept = isinstance(end, ir.Assign) and own <= {end.target.text} & {result}
    is_free = not isinstance(end, ir.Assign) and not is_taken and len(names) < 2 and own <= {result or "".join(own)}
    if any(each is not last for each in exits) or unit.is_python or not (is_kept or is_free) or "?" in names:
        raise Declined("the send needs values that only the transaction's callback has")
    if not all(name.isidentifier() for name in names):
        raise Declined("the transaction's result has no name to keep it under")
    require_async(end)
    name = "" if is_kept else "".join(names)
    if name and result is None and last is unit:
        yield replaced(lines_of(unit), f"{indent_of(unit)}return {name}{stop}\n")
    else:
        yield from (removed(unit), *([put_after(last, f"return {name}{stop}")] if name and result is None else []))
    opening = re.match(r"(return\s+)?(await\s+)?", end.text)
    if opening and not isinstance(end, ir.Assign):
        yield Edit(end.module.path, end.start, end.start + opening.end(), f"const {name} = " * bool(name) + "await ")
    yield put_after(end, code_of(unit) + f"\nreturn {name}{stop}" * (isinstance(end, ir.Return) and bool(name)))
