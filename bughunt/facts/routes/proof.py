"""What turns a departure from the siblings' habit into a proven fault. Without it, a finding is low."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, feeding, hands_over_request, is_from_context
from bughunt.concepts.routes.denials import DENIAL, denies
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import Level, level_by_name
from bughunt.concepts.routes.guards import guards_in, is_evident, is_named_login
from bughunt.concepts.routes.route import Route
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.routes.changes import changes_in, only_reads
from bughunt.facts.routes.effective import guards_of, is_open_by_design, own_guards, strongest
from bughunt.facts.routes.inherited import router_guards
from bughunt.facts.routes.lacking import missing_guard
from bughunt.facts.routes.objects import (
    Reach,
    is_storing,
    only_stores_id,
    reaches_of,
    related_ids,
    stems_from,
    ties_of,
    working_calls,
)
from bughunt.facts.routes.scoping import Untied, outer_permissions, untied_id
from bughunt.facts.routes.siblings import Habit, neighbours, siblings_of
from bughunt.facts.routes.weaker_writes import guard_of_read_alone, only_submits
from bughunt.facts.sight import is_in_full_sight
from bughunt.facts.summaries import effects_of
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.shapes import dotted, root_of

_NEARLY_ALL = 0.95
_MOST = 0.8
_SEVERAL = 3
_RIGHTS = Pattern(r"admin|staff|role|perm|owner|member|\bcan|allowed|current_?user")
_NAMES_RIGHT = Pattern(r"permission|role|^can(?-i:[_A-Z])")
_TENANT = Pattern(r"organi[sz]ation|org_?id|tenant|workspace|team")
_BY_ID = Pattern(r"(find|get|delete|update)\w*by_?(id|pk)")
_LETTERS = Pattern(r"[a-z]+")
_SETTINGS = frozenset({"settings", "config", "env", "environ"})
_STAGES = frozenset({"debug", "dev", "development", "test", "testing", "production"})
_WHO_CONNECTS = Pattern(r"user|session|token|auth")
_HANGS_UP = ("close", "disconnect", "terminate")
_ADMIN_PLACE = Pattern(r"(^|/)admin(/\w+)?\.\w+ | .*/admin\b")


def is_exposed_by_siblings(repo: Repo, route: Route) -> bool:
    """Whether its siblings alone prove that it lacks a check, whatever it was before the change."""
    habit, untied = missing_guard(repo, route), untied_id(repo, route)
    is_omitted = habit is not None and is_plain_omission(repo, route, habit)
    _, of_read = guard_of_read_alone(repo, route) or (None, None)
    is_excused = of_read is None or (of_read.level > Level.LOGIN and only_submits(repo, route))
    is_weaker = not is_excused and is_in_full_sight(repo, route.node)
    return is_omitted or is_weaker or bool(untied and is_plainly_untied(repo, route, untied))


def is_plain_omission(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether all its siblings check the caller, nothing in it may do so instead, and it has something to protect."""
    level, guards = habit.guard.level, own_guards(repo, route)
    if len(habit.keepers) < habit.total * _NEARLY_ALL or not is_evident(repo, habit.guard):
        return False
    if _is_for_development(route) or _follows_refusal(route):
        return False
    if level is Level.ADMIN and _ADMIN_PLACE.search(f"{route.node.module.path} {route.path}"):
        is_testing = any(_RIGHTS.search(each.test.text) for each in route.handler.find(ir.If, deep=True))
        return not (is_testing or DENIAL.search(route.handler.text))
    if not (route.is_socket or _alters_chosen_row(repo, route, habit) or is_in_full_sight(repo, route.node)):
        return False  # In a grown project, most such routes are open by design, or checked out of sight.
    if _has_own_way(repo, route, habit):
        return False
    is_aware = works_for_caller(repo, route)
    if _is_seen_harmless(repo, route, habit) or (is_aware and (guards or level is not Level.LOGIN)):
        return False
    return not (is_aware or only_reads(repo, route)) or _is_universal(repo, route, habit.guard)


def _is_for_development(route: Route) -> bool:
    """Whether a setting that tells development from production decides if it does anything."""
    for first in route.handler.body.find(ir.If)[:1]:
        said = set(words(" ".join(_LETTERS.regex.findall(first.test.text))))
        is_gate = first.parent is route.handler.body and (always_exits(first.then) or always_exits(first.otherwise))
        return is_gate and bool(said & _SETTINGS and said & _STAGES)
    return False


def _follows_refusal(route: Route) -> bool:
    """Whether a socket's listener is added only after a test of who connects that closes the connection."""
    tests = (each for each in route.node.scope.find(ir.If) if each.end <= route.node.start) if route.is_socket else ()
    refusals = (each.then for each in tests if _WHO_CONNECTS.search(each.test.text) and always_exits(each.then))
    return any(call.name in _HANGS_UP for refusal in refusals for call in refusal.find(ir.Call))


def _alters_chosen_row(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether it changes what a client's id picks, heedless of who calls, where each of several siblings is guarded."""
    if len(habit.keepers) < max(habit.total, _SEVERAL) or not reaches_of(repo, route):
        return False
    if router_guards(repo, route) and any(
        each.router is not route.router for each, _ in habit.keepers if each.handler.owner
    ):
        return False  # Its class states a policy of its own.
    if any(dotted(call.callee) == "self.get_object" for call in route.handler.find(ir.Call)):
        return False  # The view's own lookup applies its scope and its object permissions.
    if habit.guard.level is Level.LOGIN and _wrapper_reads_caller(repo, route):
        return False  # It fails for a stranger.
    is_altering = any(change.kind != "insert" for change in changes_in(repo, route.handler))
    return is_altering and not route.is_read and not caller_in(repo, route.handler.body)


def _wrapper_reads_caller(repo: Repo, route: Route) -> bool:
    wrappers = (definition_of(repo, each) for each in route.wrappers)
    return any(isinstance(each, ir.Function) and caller_in(repo, each.body) for each in wrappers)


def _has_own_way(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether it refuses, or is guarded, in a way that its siblings are not; or is public as another write is."""
    guards = own_guards(repo, route)
    if DENIAL.search(route.handler.text) and not any(guard.is_inline for guard in guards):
        return True
    shared = {guard.name for each, _ in habit.keepers for guard in own_guards(repo, each)}
    if any(
        each.level and not each.is_inline and each.name not in shared and not is_named_login(each) for each in guards
    ):
        return True
    name, check = route.handler.name, definition_of(repo, habit.guard.node).text
    if name and "redirect(" in check and any(f"{name}{quote}" in check for quote in "\"'"):
        return True  # The guard sends those whom it turns away to this very page.
    twins = (each for each in siblings_of(repo, route) if each.is_write and _is_marked_public(repo, each))
    return _is_marked_public(repo, route) and any(twins)


def _is_seen_harmless(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether what it calls can be read and touches no stored data. A few siblings that do not either prove nothing."""
    calls = working_calls(repo, route.handler)
    callees = list(filter(None, (callee_of(repo, each) for call in calls for each in call.find(ir.Call))))
    if (calls and not callees) or _has_stake(repo, route):
        return False
    return (bool(callees) and len(habit.keepers) > _SEVERAL) or any(_has_stake(repo, each) for each, _ in habit.keepers)


def works_for_caller(repo: Repo, route: Route) -> bool:
    """Whether what it calls is told who calls, and so may keep to that caller's data."""
    calls = working_calls(repo, route.handler)
    is_handed = not route.is_socket and any(hands_over_request(each) for call in calls for each in call.find(ir.Call))
    return is_handed or any(caller_in(repo, each) for call in calls for each in _choosing_parts(repo, call))


def passes_on_rights(repo: Repo, route: Route) -> bool:
    """Whether it gives a call one of the caller's roles or permissions, which is of use only to a check."""
    members = (each for call in working_calls(repo, route.handler) for each in call.find(ir.Member))
    return any(_NAMES_RIGHT.search(each.name) and caller_in(repo, each) for each in members)


def _choosing_parts(repo: Repo, call: ir.Call) -> Sequence[ir.Node]:
    """What decides which rows it touches: an update that only records who made it is not kept to their rows."""
    query = query_of(repo, call)
    return query.conditions if query and query.kind == "update" and query.conditions else [call]


def _has_stake(repo: Repo, route: Route) -> bool:
    """Whether it is seen to change stored data or, if it is a read, to fetch some."""
    is_plain_question = not route.client_params and words(route.name)[:1] in (("get",), ("list",))
    if (route.is_socket and not is_plain_question) or route.method in ("PUT", "PATCH", "DELETE") or not route.is_seen:
        return True
    is_assigning = any(isinstance(each.target, ir.Member | ir.Index) for each in route.handler.find(ir.Assign))
    if changes_in(repo, route.handler) or (route.is_write and is_assigning):
        return True
    calls = (each for call in working_calls(repo, route.handler) for each in call.find(ir.Call))
    return not route.is_write and any(effects_of(repo, call, query_of, 2) for call in calls)


def _is_marked_public(repo: Repo, route: Route) -> bool:
    return any(guard.level is Level.PUBLIC for guard in own_guards(repo, route))


def _is_universal(repo: Repo, route: Route, guard: Guard) -> bool:
    """Where nearby files put the guard on some routes only, leaving it off is a choice."""
    near = [each for each in neighbours(repo, route.node.module, guard.name) if not is_open_by_design(repo, each)]
    bare = (each for each in near if all(strongest(of(repo, each)) < guard.level for of in (own_guards, guards_of)))
    allowed = int(len(near) * (1 - _NEARLY_ALL))
    return next(islice(bare, allowed, None), None) is None


def is_plainly_untied(repo: Repo, route: Route, untied: Untied) -> bool:
    """Whether the object is shown to have an owner, and the id to reach it with nothing unseen in between."""
    reach, habit, basis = untied
    if basis == "any" and not any(change.call in reach.uses for change in changes_in(repo, route.handler)):
        return False  # The object may be shared by all.
    if basis != "any" and len(habit.keepers) < habit.total * _MOST:
        return False
    proofs = [(each, tie) for each, tie in habit.keepers if not is_storing(tie.node)]
    if len(proofs) < _SEVERAL and not any(_knows_caller(repo, *each) for each in proofs):
        return False
    if not is_in_plain_sight(repo, route, reach) or only_stores_id(repo, route, reach):
        return False
    if is_in_full_sight(repo, route.node):
        return True
    if basis != "access" and (_checks_another_object(repo, route, reach) or _has_role_instead(repo, route, habit)):
        return False
    checks = [tie for each, tie in habit.keepers if tie.is_inline or tie in guards_in(repo, each.handler, 0)]
    is_checked_by_habit = route.is_write and len(checks) > _SEVERAL
    if basis == "subject" and len(checks) >= max(_SEVERAL, habit.total) and not route.is_socket:
        is_checked_by_habit = is_checked_by_habit or not caller_in(repo, route.handler.body)
    return is_checked_by_habit and (basis == "access" or _fetches_private_row(repo, route, reach))


def _has_role_instead(repo: Repo, route: Route, habit: Habit) -> bool:
    """Whether it asks for a right, such as a moderator's, which the routes that check the object do not ask for.

    Where they check its tenant, a right is held within one tenant, and says nothing of another's objects.
    """
    if _TENANT.search(habit.guard.node.text):
        return False
    shared = Counter(guard.node.text for each, _ in habit.keepers for guard in outer_permissions(repo, each))
    return any(shared[guard.node.text] < 2 for guard in outer_permissions(repo, route))


def _checks_another_object(repo: Repo, route: Route, reach: Reach) -> bool:
    """Whether the id is used together with an object that is checked, of which it then most often names a detail."""
    return any(ties_of(repo, route, other).checks for other in related_ids(repo, route, reach)[1:])


def _fetches_private_row(repo: Repo, route: Route, reach: Reach) -> bool:
    """Whether the id is seen to reach a query, behind a login, with no other id beside it that a guard may vet."""
    use = reach.uses[0]
    if reach.subject == "user" and strongest(router_guards(repo, route)) > Level.LOGIN:
        return False  # A role that manages accounts.
    if not any(_BY_ID.fullmatch(call.name) or effects_of(repo, call, query_of, 2) for call in use.find(ir.Call)):
        return False
    given = {each.id for each in use.find(ir.Name)}
    added = (each for each in route.handler.find(ir.Assign) if isinstance(each.target, ir.Member) and each.value)
    if any(dotted(root_of(each.target)) in given and caller_in(repo, each) for each in added):
        return False  # It is handed a record to which the caller was added.
    company = [other for other in reaches_of(repo, route) if other is not reach and use in other.uses]
    if company and strongest(router_guards(repo, route)) > Level.LOGIN:
        return False
    checks = [call for call in route.handler.find(ir.Call) if level_by_name(repo, call)] if company else []
    if any(stems_from(repo, check, other) for check in checks for other in company):
        return False  # It is looked up within the object that was checked.
    return bool(strongest(guards_of(repo, route)) or caller_in(repo, route.handler.body))


def _knows_caller(repo: Repo, route: Route, tie: Guard) -> bool:
    return caller_in(repo, tie.node) is not None or any(is_evident(repo, each) for each in own_guards(repo, route))


def is_in_plain_sight(repo: Repo, route: Route, reach: Reach) -> bool:
    """Whether nothing could be keeping the id to the caller's objects in a way that is not understood.

    That is: a wrapper that names admins, a refusal that the handler expects from what it calls, a per-request
    client that it passes on, or a comparison of what it fetched.
    """
    handler, use = route.handler, reach.uses[0]
    if any("admin" in each.text.lower() for each in route.wrappers if not each.contains(handler)):
        return False
    if any(DENIAL.search(kind.text) for each in handler.find(ir.Catch, deep=True) for kind in each.types):
        return False
    given = (*use.args, *(field.value for field in use.keywords))
    if not caller_in(repo, use) and any(is_from_context(repo, each) for each in given):
        return False
    tests = (each.test for each in handler.find(ir.If, deep=True) if denies(each.then) or always_exits(each.then))
    return not any(_compares_fetched(op, use) for test in tests for op in test.find(ir.Op))


def _compares_fetched(op: ir.Op, lookup: ir.Call) -> bool:
    if op.operator not in ("==", "!=", "in", "not in") or any(isinstance(each, ir.Literal) for each in op.operands):
        return False
    return any(each.contains(lookup) for each in feeding(op))
