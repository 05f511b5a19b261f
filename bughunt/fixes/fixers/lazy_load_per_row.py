"""Asks the query to load the relation along with its rows."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, dotted, ir, version_of
from bughunt.api.queries import Query
from bughunt.api.schema import RowPass, assumed_model, model_of_query, relation_of
from bughunt.fixes.edits import Declined, Edit, replaced
from bughunt.fixes.expressions import python_import, string, with_arguments, wrapped
from bughunt.fixes.python import BODY


def fix(repo: Repo, finding: Finding, rows: RowPass) -> Iterator[Edit]:
    query, name = rows.query, finding.subject.rpartition(".")[2]
    table = model_of_query(repo, query) or assumed_model(repo, rows)
    relation = relation_of(repo, table, name) if table else None
    first = query.steps[0].call
    if relation is None or query.has_step("defer"):
        raise Declined("the query picks its columns, and which of them to load is for the author to say")
    if query.library == "django":
        # A lock cannot be taken over the outer join that a nullable relation needs.
        method = "prefetch_related" if relation.is_many or query.locks else "select_related"
        yield _added(query, method, string(name, first))
    elif query.library == "sqlalchemy" and query.model is not None:
        # A second query suits any first one, where `joinedload` would break a GROUP BY.
        is_old = (version_of(repo, "sqlalchemy", first.module.path) or (2,)) < (1, 2)
        loader, imports = python_import(first, "sqlalchemy.orm", "subqueryload" if is_old else "selectinload")
        yield from (*imports, _added(query, "options", f"{loader}({query.model.text}.{name})"))


def _added(query: Query, method: str, argument: str) -> Edit:
    earlier = next((step.call for step in query.steps if step.call.name == method), None)
    return with_arguments(earlier, argument) if earlier else _with_step(query.steps[0].call, f"{method}({argument})")


def _with_step(first: ir.Call, step: str) -> Edit:
    """After the call that starts the query; before it where it is `Model.query.all()` or `Model.objects.all()`."""
    receiver = first.receiver
    if receiver is not None and dotted(receiver).endswith((".objects", ".query")) and first.name != "using":
        is_whole = first.name == "all" and dotted(receiver).endswith(".objects")
        return replaced(first, f"{receiver.text}.{step}") if is_whole else wrapped(receiver, f"{BODY}.{step}")
    return wrapped(first, f"{BODY}.{step}")
