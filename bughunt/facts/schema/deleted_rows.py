"""Reads that are meant to find a soft-deleted row."""

from __future__ import annotations

from bughunt.concepts.queries.query import Query
from bughunt.concepts.tables.table import Table
from bughunt.core.naming import words
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import quoted, string_of

_RANGES = ("<", "<=", ">", ">=", "lt", "lte", "gt", "gte", "between")
_REMOVALS = ("destroy", "delete", "softDelete", "softRemove", "remove")


def may_seek_deleted_row(query: Query) -> bool:
    """A test of the text alone, which spares finding the model of most reads."""
    text = query.node.scope.text.lower()
    is_hinted = "restore" in text or "recover" in text or ("event" in text and "delete" in text)
    return is_hinted or any("delete" in each.column.lower() for each in query.filters)


def when_deleted_row_is_sought(query: Query, table: Table) -> str | None:
    """When the read filters for a deletion, or loads the row to restore it or for its deletion event."""
    for each in query.filters:
        names_null = each.value is None or each.value.text in ("null", "IsNull()")
        if (
            each.column == table.deleted_mark
            and each.is_required
            and (each.operator == "!=" if names_null else each.operator in _RANGES)
        ):
            return f"a row matches {quoted(each.node)}"
    holder = query.node.statement
    variable = holder.target.text if isinstance(holder, ir.Assign) else None
    later = [
        call
        for call in query.node.scope.find(ir.Call)
        if call.start > holder.end
        and variable
        and variable in (call.receiver and call.receiver.text, *(each.text for each in call.args))
    ]
    if any(call.name in ("restore", "recover") for call in later):
        return f"a deleted `{table.model}` is to be restored"
    keys = [each.value for each in query.filters if each.column == "id" and isinstance(each.value, ir.Member)]
    is_subject = (
        keys
        and keys[0].name.lower() in ("id", "modelid", f"{table.model.lower()}id")
        and "event" in keys[0].text.lower()
    )
    if is_subject and not any(call.name in _REMOVALS for call in later):
        return next(
            (f'the event "{name}" arrives' for name in _events_at(query.node) if _is_deletion(name, table)), None
        )
    return None


def _events_at(node: ir.Node) -> list[str]:
    """The names under which a `case`, with those that fall through to it, or an `if` leads here."""
    labels: list[ir.Node | None] = []
    if (case := node.enclosing(ir.Case)) and isinstance(case.parent, ir.Switch):
        for each in case.parent.cases[: case.parent.cases.index(case)]:
            labels = [] if each.body.statements else [*labels, each.test]
        labels.append(case.test)
    tests = (test for test, holds in conditions_at(node) if holds and isinstance(test, ir.Op) and test.operator == "==")
    return list(filter(None, map(string_of, [*labels, *(test.operands[1] for test in tests)])))


def _is_deletion(event: str, table: Table) -> bool:
    *subject, verb = words(event) or ("",)
    return verb in ("delete", "deleted") and "".join(subject).removesuffix("s") == table.model.lower().removesuffix("s")
