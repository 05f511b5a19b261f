"""Class views whose `get_queryset` keeps them, or fails to keep them, to their caller's rows."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.concepts.routes.caller import caller_in, hands_over_request
from bughunt.concepts.routes.declared import applied_name
from bughunt.concepts.routes.finder import all_routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level
from bughunt.concepts.routes.route import Route
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.effective import guards_of, is_in_admin_area, own_guards, strongest
from bughunt.facts.routes.lacking import is_in_base_class
from bughunt.facts.routes.scoping import is_exempt
from bughunt.facts.routes.siblings import Habit, habit_among
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, lineage, own_classes
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, quoted, string_of

_HOOK = "get_queryset"
_DEFAULT_FILTERS = "DEFAULT_FILTER_BACKENDS"
_EVERY_ROW = Pattern(r"(?P<model>\w+)(\.objects(\.(all|select_related|prefetch_related|order_by|distinct)\(\))*)?")
_BY_KEY = Pattern(r"Detail|Update|Delete|Retrieve|Destroy|ModelViewSet")
_OTHER_WAYS = ("get_object", "filter_backends", "filter_queryset", "dispatch", "test_func")


def scope_of(repo: Repo, view: ir.Class) -> Guard | None:
    """Where its own `get_queryset` narrows the rows by who calls."""
    hook = _hook_of(view)
    answers = (each.value for each in hook.find(ir.Return) if each.value) if hook else ()
    caller = next(filter(None, (caller_in(repo, part) for each in answers for part in _choosing_parts(each))), None)
    return Guard(quoted(caller).strip("`"), caller, Level.PERMISSION) if caller else None


def _choosing_parts(rows: ir.Node) -> Iterator[ir.Node]:
    """The arguments of a queryset's filters, and where its chain starts. An annotation picks no rows."""
    while isinstance(rows, ir.Call) and rows.receiver:
        if rows.name not in ("annotate", "alias", "prefetch_related", "exclude"):
            yield from (*rows.args, *rows.keywords)
        rows = rows.receiver
    yield rows


def whole_table_of(repo: Repo, route: Route) -> ir.Node | None:
    """Where a view behind a mere login takes all of a model's rows, with nothing else that could narrow them."""
    view = route.router
    if not isinstance(view, ir.Class) or route.framework != "django" or not (sources := _row_sources(view)):
        return None
    if not all(_EVERY_ROW.fullmatch(dotted(each)) for each in sources) or not _is_first_of_view(repo, route):
        return None
    if is_in_admin_area(route) or is_exempt(repo, route) or is_in_base_class(repo, route):
        return None
    if any("OrReadOnly" in each.name for each in own_guards(repo, route)) or _may_narrow_elsewhere(repo, view):
        return None
    return sources[0] if strongest(guards_of(repo, route)) is Level.LOGIN else None


def scoping_habit(repo: Repo, route: Route, rows: ir.Node) -> Habit | None:
    """For a view of one row: two or more other views of the model in its file, if all keep to the caller's rows."""
    view, model = route.router, model_of_rows(rows)
    if not isinstance(view, ir.Class) or not any(_BY_KEY.search(applied_name(each)) for each in view.bases):
        return None
    others = {each.router: each for each in all_routes(repo, view.module) if each.router is not view}
    scopes = [
        (each, scope_of(repo, other))
        for other, each in others.items()
        if isinstance(other, ir.Class) and model in map(model_of_rows, _row_sources(other, every=True))
    ]
    keepers = [(each, scope) for each, scope in scopes if scope]
    return habit_among(keepers, len(scopes)) if len(keepers) >= max(2, len(scopes)) else None


def model_of_rows(rows: ir.Node) -> str:
    return dotted(rows).partition(".")[0]


def _hook_of(view: ir.Class) -> ir.Function | None:
    sites = [each.site for each in declared_members(view).get(_HOOK, ())]
    return sites[-1] if sites and isinstance(sites[-1], ir.Function) else None


def _row_sources(view: ir.Class, *, every: bool = False) -> list[ir.Node]:
    """What its `get_queryset` returns; failing that, or with `every`, its `queryset` and `model`."""
    hook, members = _hook_of(view), declared_members(view)
    answers = [each.value for each in hook.find(ir.Return) if each.value] if hook else []
    if hook and not every:
        return answers if all(".objects" in dotted(each) for each in answers) else []
    fields = (members[name][-1].value for name in ("queryset", "model") if name in members)
    return [*answers, *filter(None, fields)]


def _is_first_of_view(repo: Repo, route: Route) -> bool:
    return next(each for each in all_routes(repo, route.node.module) if each.router is route.router) is route


def _may_narrow_elsewhere(repo: Repo, view: ir.Class) -> bool:
    """By another package's base, a default filter, another hook, or reading the caller but to create a row."""
    outside = (each.name for each in lineage(repo, view) if isinstance(each, External))
    if not all(each.startswith(("django.", "rest_framework.")) for each in outside):
        return True
    if _has_own_default_filter(repo):
        return True
    classes = own_classes(repo, view)
    if any(name in declared_members(each) for each in classes for name in _OTHER_WAYS):
        return True
    methods = (method for each in classes for method in each.find(ir.Function) if method.name != "perform_create")
    return any(caller_in(repo, each.body) or any(map(hands_over_request, each.find(ir.Call))) for each in methods)


@memoised
def _has_own_default_filter(repo: Repo) -> bool:
    modules = filter(None, map(repo.module, repo.mentioning(_DEFAULT_FILTERS, Language.PYTHON)))
    lists = (each.value for module in modules for each in module.find(ir.Field) if each.key == _DEFAULT_FILTERS)
    names = (string_of(item) or "" for each in lists for item in each.find(ir.Literal))
    return not all(name.startswith(("rest_framework.", "django_filters.")) for name in names)
