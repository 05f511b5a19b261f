"""Asks the query to load the relation along with its rows."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, dotted, ir
from bughunt.api.schema import RowPass, assumed_model, model_of_query, relation_of
from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.fixes.expressions import python_import, string, with_arguments, wrapped
from bughunt.fixes.python import BODY


def fix(repo: Repo, finding: Finding, rows: RowPass) -> Iterator[Edit]:
    query, name = rows.query, finding.subject.rpartition(".")[2]
    table = model_of_query(repo, query) or assumed_model(rows)
    relation = relation_of(repo, table, name) if table else None
    first = query.steps[0].call
    if relation is None or query.has_step("defer"):
        raise Declined("the query picks its columns, and which of them to load is for the author to say")
    if query.library == "django":
        method = "prefetch_related" if relation.is_many else "select_related"
        if earlier := next((step.call for step in query.steps if step.call.name == method), None):
            yield with_arguments(earlier, string(name, earlier))
        else:
            yield _with_step(first, f"{method}({string(name, first)})")
    elif query.library == "sqlalchemy" and query.model is not None:
        loader, imports = python_import(first, "sqlalchemy.orm", "selectinload" if relation.is_many else "joinedload")
        yield from imports
        yield _with_step(first, f"options({loader}({query.model.text}.{name}))")


def _with_step(first: ir.Call, step: str) -> Edit:
    """After the call that starts the query; before it where it is `Model.query.all()` or `Model.objects.all()`."""
    receiver = first.receiver
    if receiver is not None and dotted(receiver).endswith((".objects", ".query")) and first.name != "using":
        is_whole = first.name == "all" and dotted(receiver).endswith(".objects")
        return replaced(first, f"{receiver.text}.{step}") if is_whole else wrapped(receiver, f"{BODY}.{step}")
    return wrapped(first, f"{BODY}.{step}")
