from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule
from bughunt.api.routes import Guard, Route, all_routes, model_of_rows, scope_of, scoping_habit, whole_table_of


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=all_routes, is_unproven=True)
def unscoped_view(route: Route, repo: Repo) -> Iterator[Finding]:
    """A Django or REST framework class view serves every user's rows.

    Why it breaks: a generic view lists, shows, changes and deletes whatever its queryset holds. A login says who the
    caller is, and only `get_queryset` says which rows are theirs.

    Fires on: a view behind a mere login that takes a model's whole table, where its `get_queryset` was narrowed by the
    caller before the change; or where it picks one row, and the file's other views of that model, two or more, are all
    so narrowed.

    Quiet on: a view with a permission check, a filter backend, its own `get_object`, another use of the caller, or a
    base from another package; a queryset that is filtered in any way, or comes from a custom manager; admin views.
    """
    rows, view = whole_table_of(repo, route), route.router
    if rows is None or not isinstance(view, ir.Class):
        return
    model, habit = model_of_rows(rows), scoping_habit(repo, route, rows)
    lost = _earlier_scope(repo, view)
    scope = lost or (habit.guard if habit else None)
    if scope:
        evidence = "it no longer filters" if lost else f"the other views of `{model}` filter"
        yield Finding(
            rows,
            bug=f"`{view.name}` serves every `{model}` row; {evidence} by {scope.label}",
            trigger=f"any logged-in user asks `{view.name}` for another user's `{model}`: it is found",
            remedy=f"filter by {scope.label} in `get_queryset`",
            subject=view.name,
            related=habit.evidence if habit else (),
        )


def _earlier_scope(repo: Repo, view: ir.Class) -> Guard | None:
    before = repo.before
    module = before.module(view.module.path) if before else None
    old = next((each for each in module.find(ir.Class) if each.name == view.name), None) if module else None
    return scope_of(before, old) if before and old else None
