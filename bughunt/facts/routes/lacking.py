"""The guard that a route lacks, by the evidence of its siblings."""

from __future__ import annotations

from collections.abc import Callable

from bughunt.concepts.routes.caller import caller_in, chain_from, hands_over_request
from bughunt.concepts.routes.denials import DENIAL
from bughunt.concepts.routes.finder import routes
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level, is_named_as_guard, level_by_name
from bughunt.concepts.routes.route import Route
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import changes_in, only_reads
from bughunt.facts.routes.effective import (
    guards_of,
    is_in_admin_area,
    is_in_body,
    is_open_by_design,
    own_guards,
    strongest,
    unmounted_guards,
    unreached_guards,
    unread_wrappers,
)
from bughunt.facts.routes.objects import delegates_of, reaches_of, reads_only_published, working_calls
from bughunt.facts.routes.siblings import Habit, family_of, file_mates, habit_among, neighbours, siblings_of
from bughunt.facts.sight import is_small
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import lineage
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_FEW = 4
_ABSTRACT = frozenset({"base", "abstract", "mixin"})
_OFTEN_PUBLIC = Pattern(
    r"\b(search|help|docs?|error|img|images?|avatars?|logo|icon|badges?|preview|feed|rss|embed|share[ds]?)\b"
)
_USES = Pattern(r"run|execute|join|leave|like|vote|follow|star|favou?rites?|comments?|report|view|read|copy|clone")
_ADMIN_PATH = Pattern(r"(/api)?/admin/")
_PROVES_PASSWORD = Pattern(r"^[\w.]*(hash|bcrypt|argon2|set_?password|check_?password|create_user)[^\n]*password")
_RIGHTS = Pattern(r"role|perm|admin|staff|\bcan|allowed")
_HAS_PARAMETER = Pattern(r"[:<{\[]")


@memoised
def missing_guard(repo: Repo, route: Route) -> Habit | None:
    """The check that nearly all of a route's siblings make, if the route has none as strong."""
    held = strongest(own_guards(repo, route))
    if held is Level.ADMIN or route.is_alias or route.method == "CONNECT" or _is_field_resolver(route):
        return None
    if route.is_procedure and is_named_as_guard(route.name):
        return None  # A helper that a file of server actions exports.
    if is_open_by_design(repo, route) or unreached_guards(repo, route):
        return None
    if is_in_base_class(repo, route):
        return None
    peers = siblings_of(repo, route)
    if not held and len(peers) < _FEW:
        peers = [*peers, *_peers_elsewhere(repo, route)]
    peers = [each for each in peers if each.method != "CONNECT" and not is_open_by_design(repo, each)]
    for level in (Level.ADMIN, Level.PERMISSION, Level.LOGIN):
        habit = _habit_at(repo, route, peers, level) if level > held else None
        if habit and _lacks(repo, route, habit, level):
            return habit
    return None


def is_in_base_class(repo: Repo, route: Route) -> bool:
    """Whether it is there to be inherited, by classes that may add the check."""
    view = route.router
    if not isinstance(view, ir.Class):
        return False
    is_named = view.name.startswith("_") or not _ABSTRACT.isdisjoint(words(view.name))
    return is_named or view.name in _extended_in(repo, view.module)


@memoised
def _extended_in(repo: Repo, module: ir.Module) -> set[str]:
    return {dotted(base) for each in module.find(ir.Class) for base in each.bases}


def _peers_elsewhere(repo: Repo, route: Route) -> list[Route]:
    """A socket's events, classes under a home-grown base and Next.js routes are in files that no mount tells apart."""
    module = route.node.module
    if route.method == "EVENT" and route.router and not module.is_python:
        near = neighbours(repo, module, f"{dotted(route.router)}.on(")
    elif route.is_home_grown and not siblings_of(repo, route):
        folder = module.path.rpartition("/")[0]
        near = neighbours(repo, module, family_of(route)[1])
        near = [each for each in near if each.node.module.path.rpartition("/")[0] == folder]
    elif isinstance(route.router, ir.Class) and is_small(repo) and not siblings_of(repo, route):
        # It may extend the library's class where the others extend the project's guarded one.
        return [each for each in file_mates(repo, route) if _is_heir_of(repo, each, family_of(route)[1])]
    elif route.framework == "next" and is_small(repo):
        others = (each for each in map(repo.module, repo.paths(module.language)) if each and each is not module)
        near = [each for other in others for each in routes(repo, other)]
    else:
        return []
    return [each for each in near if family_of(each) == family_of(route)]


def _is_heir_of(repo: Repo, route: Route, base: str) -> bool:
    ancestors = lineage(repo, route.router)[1:] if isinstance(route.router, ir.Class) else []
    return any(base in map(dotted, each.bases) for each in ancestors if isinstance(each, ir.Class))


def _habit_at(repo: Repo, route: Route, peers: list[Route], level: Level) -> Habit | None:
    keepers = [(each, guard) for each in peers if (guard := _settled_guard(repo, each, level))]
    is_for_admins = level is Level.ADMIN and all(_ADMIN_PATH.match(each.path or "") for each in (route, *peers))
    if len(keepers) < (1 if is_for_admins and not own_guards(repo, route) else 2):
        return None
    kept = {each for each, _ in keepers}
    others = [each for each in peers if each not in kept]
    if level is Level.PERMISSION and _names_object(repo, route):
        others = [each for each in others if _names_object(repo, each)]
    writers = [each for each in others if not each.is_read] if sum(not each.is_read for each in kept) >= 2 else others
    if len(keepers) < len(writers) * (4 if level is Level.LOGIN else 6):
        return None
    if not only_reads(repo, route):
        return habit_among(keepers, len(keepers) + len(writers), of_writes=route.is_write)
    # Open reads beside guarded writes, or beside other open reads, are a design.
    is_alone = not others and any(not each.is_write for each in kept)
    return habit_among(keepers, len(keepers)) if is_alone else None


def _lacks(repo: Repo, route: Route, habit: Habit, level: Level) -> bool:
    if unread_wrappers(repo, route) - {name for each, _ in habit.keepers for name in unread_wrappers(repo, each)}:
        return False
    if adapts_to_caller(repo, route, level) or _shows_nothing_private(repo, route) or _is_about_own_socket(route):
        return False
    if habit.guard.level is Level.LOGIN and _is_way_in(route):
        return False
    if habit.guard.name.endswith("OrReadOnly") and (route.is_read or _is_read_only_view(route)):
        return False  # The guard would let all of its requests through.
    if _is_constant(repo, route, habit) or _leaves_it_to_helper(repo, route):
        return False
    if not route.is_seen and any(is_in_body(each, guard) for each, guard in habit.keepers):
        return False  # Its handler may make the check as theirs do.
    return not any(_suffices(repo, route, habit, level, lookup) for lookup in (unmounted_guards, guards_of))


def _suffices(
    repo: Repo, route: Route, habit: Habit, level: Level, lookup: Callable[[Repo, Route], list[Guard]]
) -> bool:
    guards = lookup(repo, route)
    if level is Level.LOGIN < habit.guard.level and _relies_on_login(repo, route):
        return True  # The siblings check more than a login, so the login is asked for where none of them shows it.
    is_known = strongest(guards) or caller_in(repo, route.handler.body)
    if is_known and level > Level.LOGIN and _needs_login_only(repo, route, habit):
        return True
    # A weaker guard that the siblings have as well cannot stand in for their check; one of the route's own can.
    shared = {guard.name for guard in lookup(repo, habit.keepers[0][0])}
    needed = min(level, Level.PERMISSION)
    return any(guard.level >= (level if guard.name in shared else needed) for guard in guards)


def _is_read_only_view(route: Route) -> bool:
    view = route.router
    return isinstance(view, ir.Class) and not route.is_seen and any("ReadOnly" in each.text for each in view.bases)


def _is_way_in(route: Route) -> bool:
    """A POST to a collection that hashes or verifies a password: it signs up or logs in, whatever its path."""
    is_collection = (
        route.method == "POST" and not _HAS_PARAMETER.search(route.path or "") and not is_in_admin_area(route)
    )
    return is_collection and any(_PROVES_PASSWORD.search(call.text) for call in route.handler.find(ir.Call, deep=True))


def _is_constant(repo: Repo, route: Route, habit: Habit) -> bool:
    """It only answers with what is written in it, while its siblings all do real work."""
    if not route.is_seen or route.method not in ("GET", "POST") or working_calls(repo, route.handler):
        return False
    shared = (
        each for each in route.handler.body.find(ir.Name) if (found := variable_of(each)) and found.scope is each.module
    )
    if any(not isinstance(each.parent, ir.Call) or each.parent.callee is not each for each in map(chain_from, shared)):
        return False
    return sum(bool(working_calls(repo, each.handler)) for each, _ in habit.keepers) * 2 > len(habit.keepers) >= _FEW


def _leaves_it_to_helper(repo: Repo, route: Route) -> bool:
    """It hands the whole exchange to code out of sight, or calls a helper that branches on the caller's rights."""
    if None in delegates_of(repo, route):
        return True
    helpers = filter(None, (callee_of(repo, call) for call in working_calls(repo, route.handler)))
    tests = (each.test for helper in helpers for each in helper.body.statements[:1] if isinstance(each, ir.If))
    return any(_RIGHTS.search(test.text) and caller_in(repo, test) for test in tests)


def _relies_on_login(repo: Repo, route: Route) -> bool:
    """Whether it reads its caller, or hands the whole request to code that may."""
    handler = route.handler
    return bool(caller_in(repo, handler.body)) or any(map(hands_over_request, working_calls(repo, handler)))


def adapts_to_caller(repo: Repo, route: Route, level: Level) -> bool:
    """Whether it asks the siblings' question in its own way, perhaps to answer with less instead of refusing."""
    handler = route.handler
    if any((level_by_name(repo, call) or Level.PUBLIC) >= level for call in handler.find(ir.Call, deep=True)):
        return True
    if level is Level.LOGIN and DENIAL.search(handler.text):
        return True
    tests = [each.test for each in handler.find(ir.If, deep=True)]
    tests += [op for op in handler.find(ir.Op, deep=True) if op.operator in ("?:", "not")]
    return level is Level.LOGIN and any((found := caller_in(repo, test)) and test.contains(found) for test in tests)


def _needs_login_only(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether a route that does ask for a login has a reason to ask for no more."""
    is_for_admins, is_aimed = habit.guard.level is Level.ADMIN, _names_object(repo, route)
    if is_for_admins and is_in_admin_area(route):
        calls = working_calls(repo, route.handler)
        is_own = bool(calls) and all(call.args and all(caller_in(repo, each) for each in call.args) for call in calls)
        return is_own and not is_aimed
    if strongest(own_guards(repo, route)) >= Level.PERMISSION:
        return True
    if caller_in(repo, route.handler.body) and not (is_for_admins and is_aimed):
        return True  # It serves the caller's own data.
    if _is_action(route) and not any(_is_action(each) for each, _ in habit.keepers):
        return True  # Using a thing may well take fewer rights than managing it.
    if not is_aimed:
        is_about_objects = all(_names_object(repo, each) for each, _ in habit.keepers)
        return only_reads(repo, route) or (not is_for_admins and (is_about_objects or is_in_body(*habit.keepers[0])))
    checked = {reach.subject for each, _ in habit.keepers for reach in reaches_of(repo, each)}
    is_other_object = bool(checked) and checked.isdisjoint(reach.subject for reach in reaches_of(repo, route))
    return not is_for_admins and is_other_object


@memoised
def _settled_guard(repo: Repo, route: Route, level: Level) -> Guard | None:
    """Its strongest guard of at least a level, but for one that applies only in some cases."""
    guards = (each for each in own_guards(repo, route) if each.level >= level and not _is_occasional(route, each))
    return max(guards, key=lambda guard: guard.level, default=None)


def _is_occasional(route: Route, guard: Guard) -> bool:
    return is_in_body(route, guard) and guard.node.statement.enclosing(ir.If) is not None and guard.is_inline


def _is_action(route: Route) -> bool:
    """`POST /workflows/{id}/run`."""
    *parents, last = (route.path or "").rstrip("/").split("/")
    return route.method == "POST" and bool(_USES.fullmatch(last)) and any(map(_HAS_PARAMETER.search, parents))


def _names_object(repo: Repo, route: Route) -> bool:
    return bool(_HAS_PARAMETER.search(route.path or "") or reaches_of(repo, route))


def _shows_nothing_private(repo: Repo, route: Route) -> bool:
    """A read of published rows or of a kind that is often public, a page that is only a template, or a redirect."""
    if is_in_admin_area(route) or not only_reads(repo, route):
        return False
    handler = route.handler
    name = " ".join(words(f"{route.name} {handler.name}"))
    renders = [call for call in handler.find(ir.Call) if call.name.startswith(("render", "Template"))]
    is_plain_page = bool(renders) and not working_calls(repo, handler) and not caller_in(repo, handler.body)
    answers = [each.value.name.lower() for each in handler.find(ir.Return) if isinstance(each.value, ir.Call)]
    is_short_link = bool(answers) and all("redirect" in each for each in answers) and not changes_in(repo, handler)
    return is_plain_page or is_short_link or bool(_OFTEN_PUBLIC.search(name)) or reads_only_published(repo, handler)


def _is_about_own_socket(route: Route) -> bool:
    """An event that takes nothing from the client, and names the connection in all that it does."""
    calls, own_id = route.handler.find(ir.Call), f"{dotted(route.router)}.id"
    is_own = bool(calls) and all(own_id in map(dotted, call.args) for call in calls)
    return route.method == "EVENT" and not route.client_params and is_own


def _is_field_resolver(route: Route) -> bool:
    """A field of a GraphQL type, which only a query that is already let in can reach."""
    return route.is_read and route.framework == "graphene" and "Quer" not in family_of(route)[1]
