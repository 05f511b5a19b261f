from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
    tries_around,
)
from bughunt.api.schema import (
    absence_test_after,
    catches_unrelated_model,
    is_overridden,
    queried_by,
)


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def missing_row_not_caught(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Code prepares for Django's `get` to find no row, but in a way that never takes effect.

    Why it breaks: `get` raises its own model's `DoesNotExist`. That passes a handler for another model's, and skips a
    test for None, so the request fails in just the case that was meant to be handled.

    Fires on: a `try` that catches only the `DoesNotExist` of a model which nothing in it looks up; and a `get` with
    no handler whose result is at once tested, to refuse the request if it is absent (medium).

    Quiet on: a handler for the model, its parent or any error; a `try` that also reaches the other model or calls the
    project's own code; and managers with their own `get`.
    """
    if call.name not in ("get", "aget") or not call.is_python or not call.keywords:
        return
    guards = list(tries_around(call))
    caught = [kind for each in guards for handler in each.handlers for kind in handler.types or [handler]]
    missing = [kind for kind in caught if isinstance(kind, ir.Member) and kind.name == "DoesNotExist"]
    test = None if guards or call.enclosing(ir.With) else absence_test_after(call)
    if not (test or missing) or any(dotted(kind).endswith(("Exception", "ObjectDoesNotExist", "?")) for kind in caught):
        return
    rows = queried_by(repo, call)
    if rows is None or is_overridden(repo, rows.table, call.name):
        return
    if not all(catches_unrelated_model(repo, kind, rows.table, guards[0], call) for kind in missing):
        return
    model = rows.table.model
    yield Finding(
        test or missing[0],
        bug=f"`{call.name}` raises `{model}.DoesNotExist`, "
        + (f"so {quoted(test)} never sees a missing row" if test else f"but {quoted(missing[0])} is caught"),
        trigger=f"no `{model}` matches in {place_of(call)}: the error escapes, and the code for that case never runs",
        remedy=f"catch `{model}.DoesNotExist`" + (", or use `filter(…).first()`" if test else ""),
        subject=model,
        related=[(call, "the lookup")],
        severity=Severity.MEDIUM if test else None,
    )
