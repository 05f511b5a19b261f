from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, conditions_at, ir, quoted, rule, string_of, words
from bughunt.api.queries import Query, queries
from bughunt.api.schema import Table, model_of_query

_RANGES = ("<", "<=", ">", ">=", "lt", "lte", "gt", "gte", "between")
_REMOVALS = ("destroy", "delete", "softDelete", "softRemove", "remove")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=queries)
def deleted_row_hidden(query: Query, repo: Repo) -> Iterator[Finding]:
    """A soft-deleted row is looked for through the scope that hides it.

    Why it breaks: a paranoid model adds `deletedAt IS NULL` to every read, so the row is never found.

    Fires on: such a read that filters for a deletion time, that loads the row to restore it, or that loads the subject
    of the model's own deletion event.

    Quiet on: `paranoid: false` and `withDeleted`, and a handler that goes on to delete the row itself.
    """
    if query.sql or query.kind != "select" or query.node.is_python or query.row or not query.is_whole:
        return
    if {"paranoid", "withDeleted"} & query.options.keys() or any(
        step.call.name == "withDeleted" for step in query.steps
    ):
        return
    source = query.node.module.source
    table = model_of_query(repo, query) if b"elete" in source or b"estore" in source else None
    if table and table.hides_deleted and (purpose := _purpose(query, table)) and not _has_own_scope(query, table):
        yield Finding(
            query.node,
            bug=f"a deleted `{table.model}` is looked for through the scope that hides deleted rows",
            trigger=f"{purpose}: the read finds nothing, though the row is there",
            remedy="pass `paranoid: false`" if table.library == "sequelize" else "pass `withDeleted: true`",
            subject=table.model,
        )


def _has_own_scope(query: Query, table: Table) -> bool:
    """A named scope, or the model's own finder, may lift the filter."""
    is_custom = query.has_step("scope") or f" {query.node.name}" in table.node.text
    options = (record for record in table.node.find(ir.Record, deep=True) if record.get("paranoid"))
    return is_custom and any(
        "paranoid: false" in each.text and not (each.get("model") or each.get("association")) for each in options
    )


def _purpose(query: Query, table: Table) -> str | None:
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
