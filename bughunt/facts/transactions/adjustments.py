"""Updates that compute a column's new value, in memory, from the value that they read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.transactions.writes import WRITE_VERBS, Write, is_same_table, values_of, write_of, writes
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.transactions.guards import compared_by
from bughunt.facts.transactions.reads import Read, reads_behind
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, string_of

_VERSIONS = frozenset({"version", "revision", "lock_version", "updated_at", "updatedAt"})
_SELECTED = Pattern(r"(?s)^\s*select\s(.*?)\bfrom\b.*")
_STORES = WRITE_VERBS | {"set", "store", "write"}
_MAX_STEPS = 4


class Adjustment(NamedTuple):
    node: Node
    column: str
    read: Read


@memoised
def adjustments(repo: Repo, module: ir.Module) -> list[Adjustment]:
    found = [each for write in writes(repo, module) if write.kind != "insert" for each in _of_write(repo, write)]
    found += [each for call in module.find(ir.Call, deep=True) for each in _through_helper(repo, call)]
    for assign in module.find(ir.Assign, deep=True) if module.is_python else ():
        # A session writes a loaded row back by itself.
        if isinstance(assign.target, ir.Member) and (each := _adjusted(repo, assign.target.name, assign)):
            is_same_row = each.read in reads_behind(repo, assign.target.base)
            if each.read.query.library == "sqlalchemy" and is_same_row and not _moves_related_rows(assign):
                found.append(each)
    return list({(each.node.scope, each.read): each for each in reversed(found)}.values())[::-1]


def _moves_related_rows(assign: ir.Assign) -> bool:
    """`new.items += old.items` extends a relationship, which is saved row by row."""
    name = dotted(assign.target).rpartition(".")[2]
    return name.endswith("s") and isinstance(assign.value, ir.Member) and assign.value.name == name


def _of_write(repo: Repo, write: Write) -> Iterator[Adjustment]:
    query = write.query
    if (
        query
        and query.sql
        and not any(any(operands_of(repo, value)) for each in query.params for value in _values_in(each))
    ):
        return  # Spares parsing the SQL.
    values = values_of(repo, write)
    if any(isinstance(key := values.get(name), ir.Assign) and is_null(key.value) for name in ("pk", "id")):
        return  # With its key cleared, the row is saved as a copy.
    yield from _extensions(repo, write)
    for column, value in values.items():
        if (adjustment := _adjusted(repo, column, value)) and _overwrites(repo, write, adjustment):
            yield adjustment if isinstance(value, ir.Assign) else adjustment._replace(node=write.node)


def _through_helper(repo: Repo, call: ir.Call) -> Iterator[Adjustment]:
    """`set_balance(account, balance + amount)`, where the helper writes its parameter as it comes."""
    if _STORES.isdisjoint(words(call.name)[:1]) or call.function is None:
        return
    given = (*call.args, *(field.value for field in call.keywords))
    if not any(reads_behind(repo, term) for value in given for term in operands_of(repo, value)):
        return
    helper = callee_of(repo, call)
    if helper is None:
        return
    arguments = arguments_by_param(call, helper)
    for write in filter(None, (write_of(repo, each) for each in helper.find(ir.Call))):
        for column, value in values_of(repo, write).items() if write.kind == "update" else ():
            stored = value.value if isinstance(value, ir.Assign) and value.operator == "=" else value
            sites = [each.site for each in reaching(stored)] if isinstance(stored, ir.Name) else []
            argument = next((each for param, each in arguments.items() if sites == [param]), None)
            if argument and (adjustment := _adjusted(repo, column, argument)) and _overwrites(repo, write, adjustment):
                yield adjustment._replace(node=call)


def _overwrites(repo: Repo, write: Write, adjustment: Adjustment) -> bool:
    """Whether it goes to the table that was read, and tests neither the old value nor a version."""
    if write.table and not is_same_table(adjustment.read.query.table, write.table):
        return False
    return compared_by(repo, write).isdisjoint({adjustment.column, *_VERSIONS})


def _extensions(repo: Repo, write: Write) -> Iterator[Adjustment]:
    """Lists of the row that grow in place before its own `save` writes them back whole."""
    is_saved_whole = write.node.is_python and write.row is write.node.receiver
    for call in write.node.scope.find(ir.Call) if is_saved_whole else ():
        column = call.receiver
        is_growth = call.name in ("append", "extend") and call.end <= write.node.start
        if is_growth and isinstance(column, ir.Member) and dotted(column.base) == dotted(write.row):
            yield from (Adjustment(call, column.name, read) for read in reads_behind(repo, column.base)[:1])


def _values_in(argument: Node) -> list[Node]:
    if isinstance(argument, ir.Record):
        return [field.value for field in argument.fields]
    return argument.items if isinstance(argument, ir.List) else [argument]


def _is_set_afresh(change: ir.Assign) -> bool:
    """Whether the function has already replaced what it read, as one that recomputes a total does."""
    same = (each for each in change.scope.find(ir.Assign) if dotted(each.target) == dotted(change.target))
    fresh = (each for each in same if each.operator == "=" and each.value and change.target.text not in each.value.text)
    return any(always_before(each, change) for each in fresh)


def _adjusted(repo: Repo, column: str, value: Node) -> Adjustment | None:
    if isinstance(value, ir.Assign) and _is_set_afresh(value):
        return None
    for operand in operands_of(repo, value):
        for read in reads_behind(repo, operand):
            if _is_column(operand, column, read):
                return Adjustment(value, column, read)
    return None


def operands_of(repo: Repo, value: Node, steps: int = _MAX_STEPS) -> Iterator[Node]:
    """The terms of a sum, difference, product or extended list, through variables and defaults."""
    if isinstance(value, ir.Assign) and value.value:
        yield from [value.target] if value.operator in ("+=", "-=", "*=") else operands_of(repo, value.value, steps)
    elif isinstance(value, ir.Name) and steps:
        for binding in reaching(value)[-2:]:
            if isinstance(binding.site, ir.Assign) and not binding.keys and binding.site.function:
                yield from operands_of(repo, binding.site, steps - 1)
    elif isinstance(value, ir.Op) and value.operator in ("+", "-", "*"):
        yield from value.operands
        yield from (term for operand in value.operands for term in operands_of(repo, operand, 0))
    elif isinstance(value, ir.List):
        yield from (item.value for item in value.items if isinstance(item, ir.Spread))
    elif isinstance(value, ir.Op) and value.operator in ("?:", "or", "??"):
        yield from (term for operand in value.operands for term in operands_of(repo, operand, steps))


def _is_column(operand: Node, column: str, read: Read, steps: int = _MAX_STEPS) -> bool:
    """Whether the operand is that column of the row: by its name, or by its place in what raw SQL selected."""
    selected = [item.strip(' "`\n') for item in _SELECTED.regex.sub(r"\1", read.text.lower()).split(",")]
    if read.query.sql is not None and column.lower() in selected:
        bindings = reaching(operand) if isinstance(operand, ir.Name) else ()
        places = [
            *(index.key.text for index in operand.find(ir.Index)),
            *(str(key) for b in bindings for key in b.keys),
        ]
        if len(selected) == 1 or str(selected.index(column.lower())) in places[:1]:
            return True
    names = [*(m.name for m in operand.find(ir.Member)), *(string_of(i.key) for i in operand.find(ir.Index))]
    if column in names or dotted(operand) == column:
        return True
    sources = (each.value for name in operand.find(ir.Name) for each in reaching(name)[-1:]) if steps else ()
    return any(
        source and not source.contains(read.site) and _is_column(source, column, read, steps - 1) for source in sources
    )
