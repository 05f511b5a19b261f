"""Checks that turn a caller away, recognised by a model, by their name, or by what they do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, feeding, hands_over_request
from bughunt.concepts.routes.declared import applied_name, injected_by_alias
from bughunt.concepts.routes.denials import has_denial, refusing_test, turns_away
from bughunt.concepts.routes.finder import route_around
from bughunt.concepts.routes.guard_names import (
    ENFORCES,
    NO_GUARD,
    OPEN,
    Level,
    declared_levels,
    is_question,
    level_by_name,
    level_named,
    may_check,
    phrase_of,
)
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_discarded, is_null, quoted, root_of, string_of


class Guard(NamedTuple):
    name: str
    node: Node
    """The middleware, decorator, base class or call; for a check that is written out, its test."""
    level: Level
    is_inline: bool = False

    @property
    def label(self) -> str:
        return f"`{self.name}`"


_SAYS_OPEN = Pattern(r"optional\W+true|required\W+false")
_WHO_IN = Pattern(r"user|session|member|role|auth|login|\.can(?!cel|d|o[nr])")
_CREDENTIAL = Pattern(r"authorization|bearer|api.?key")
_DECIDER = Pattern(r"\b(authori[sz]e|authori[sz]ation|authz|acl|permissions?)_?(r|service)?$")
_DEPTH = 2
_WHO = Pattern(r"(user|session|auth\w*)(_?id|\.id)?\W*(is None|=+ *(null|undefined))?$")


@memoised
def wrapper_guards(repo: Repo, node: Node) -> list[Guard]:
    """What a middleware, decorator, dependency, mixin or base procedure checks."""
    if isinstance(node, ir.Spread | ir.List):
        listed = definition_of(repo, node.value) if isinstance(node, ir.Spread) else node
        return (
            [guard for each in listed.children() if each for guard in wrapper_guards(repo, each)]
            if isinstance(listed, ir.List)
            else []
        )
    if isinstance(node, ir.Field):
        if (level := declared_levels(repo, node.module.language).get(applied_name(node.value))) is None:
            level = Level.PERMISSION
        return [Guard(quoted(node).strip("`"), node, level)]
    if isinstance(node, ir.TypeRef) and (injected := injected_by_alias(repo, node)):
        return [guard for each in injected for guard in wrapper_guards(repo, each)] or _named_guards(repo, node)
    if isinstance(node, ir.Call) and node.name == "bind" and node.receiver:
        return wrapper_guards(repo, node.receiver)
    name = _name_of(node)
    if name.lower().endswith(("router", "routes")):
        return []
    if isinstance(node, ir.Call) and name == "permission_classes" and node.args:
        return field_guards(repo, name, node.args[0])
    if isinstance(node, ir.Call) and name in ("Depends", "Security", "UseGuards", "method_decorator"):
        inner = [guard for each in node.args for guard in wrapper_guards(repo, each)]
        unknown = [each for each in map(applied_name, node.args) if not NO_GUARD.search(phrase_of(each))]
        is_guarding = name not in ("Depends", "method_decorator") and unknown
        return inner or ([Guard(unknown[0], node, Level.PERMISSION)] if is_guarding else [])
    return _named_guards(repo, node)


def _named_guards(repo: Repo, node: Node) -> list[Guard]:
    """By a model, by its name or, failing those, by its code."""
    name = _name_of(node)
    level, phrase = declared_levels(repo, node.module.language).get(name), phrase_of(name)
    if level is None and not NO_GUARD.search(phrase):
        level = level_named(phrase)
        is_configured_open = isinstance(node, ir.Call) and level and _SAYS_OPEN.search(_settings_of(node))
        if OPEN.search(phrase) or is_configured_open:
            level = Level.PUBLIC
        elif level is None:
            level = _level_of_wrapper(repo, node, _DEPTH)
        elif level is Level.LOGIN and isinstance(node, ir.Call):
            level = max(level, level_named(phrase_of(_settings_of(node))) or level)
    return [] if level is None else [Guard(name or "middleware", node, level)]


def field_guards(repo: Repo, name: str, value: Node | None) -> list[Guard]:
    """What a field such as `permission_classes` lists. Under such a name, what is not recognised is a guard too."""
    if isinstance(value, ir.List) and not value.items and name == "permission_classes":
        return [Guard(f"{name} = {value.text}", value, Level.PUBLIC)]
    found = []
    for item in value.items if isinstance(value, ir.List) else filter(None, [value]):
        found += wrapper_guards(repo, item) or ([Guard(item.text, item, Level.PERMISSION)] * ("permission" in name))
    return found


def _settings_of(call: ir.Call) -> str:
    written = (each for each in (*call.args, *call.keywords) if not isinstance(each, ir.Function | ir.Call | ir.Name))
    return " ".join(each.text for each in written if not isinstance(each, ir.Member) or each.text[0].isupper())


def _level_of_wrapper(repo: Repo, node: Node, depth: int) -> Level | None:
    definition = definition_of(repo, node.callee if isinstance(node, ir.Call) else node)
    levels: list[Level | None] = []
    if isinstance(definition, ir.Function):
        functions = [definition, *definition.find(ir.Function, deep=True)]
        levels += [_level_of_function(repo, each, 1) for each in functions]
        if definition.is_python and depth:
            injected = [call for param in definition.params for call in param.find(ir.Call) if call.args]
            levels += [_level_of_wrapper(repo, call.args[0], depth - 1) for call in injected]
    elif isinstance(definition, ir.Call | ir.List) and depth:
        # A middleware that a factory made, a procedure built on another, or a list of middleware.
        calls = definition.find(ir.Call)
        parts = [
            *(each for call in calls for each in (*call.args, call.receiver or call.callee)),
            *(() if calls else definition.children()),
        ]
        for part in parts:
            if isinstance(part, ir.Name | ir.Member | ir.Function):
                levels.append(level_named(phrase_of(applied_name(part))) or _level_of_wrapper(repo, part, depth - 1))
    return max(filter(None, levels), default=None)


@memoised
def guards_in(repo: Repo, function: ir.Function, depth: int) -> list[Guard]:
    """The checks in a function's body, in source order. Helpers are read to `depth`; at 0, only those in its file."""
    found = [guard for branch in function.find(ir.If, deep=True) if (guard := _tested(repo, branch))]
    parts: list[Node] = [*function.find(ir.Op, deep=True), *function.find(ir.Call, deep=True)]
    found += [_demanded(test) for test in map(refusing_test, parts) if test and caller_in(repo, test)]
    tests = [guard.node for guard in found]
    for call in function.find(ir.Call, deep=True):
        if (level := _enforced(repo, call, depth)) and not any(test.contains(call) for test in tests):
            found.append(Guard(call.name, call, level))
    own = [guard for guard in found if not _is_in_inner_route(repo, guard.node, function)]
    return sorted(own, key=lambda guard: guard.node.start)


def is_evident(repo: Repo, guard: Guard) -> bool:
    """Whether it is shown to be about who calls. A 403 alone may be a feature switch, a quota or a bad secret."""
    node = guard.node
    if guard.is_inline:
        return _tests_caller(repo, node)
    if guard.name in declared_levels(repo, node.module.language) or level_named(phrase_of(guard.name)):
        return True
    if isinstance(node, ir.Call) and node.name in ("Depends", "Security") and node.args:
        node = node.args[0]
    definition = definition_of(repo, node.callee if isinstance(node, ir.Call) else node)
    if not isinstance(definition, ir.Function):
        return True  # A permission class, or what a factory built from guards.
    is_given = isinstance(node, ir.Call) and caller_in(repo, node) is not None
    return is_given or bool(caller_in(repo, definition.body) or _CREDENTIAL.search(definition.text))


def is_named_login(guard: Guard) -> bool:
    return level_named(phrase_of(guard.name)) is Level.LOGIN


def _tests_caller(repo: Repo, test: Node) -> bool:
    """It asks a check, compares with the caller, looks at the caller itself, or at a row that was fetched for them."""
    calls = [call for each in feeding(test) for call in each.find(ir.Call)]
    if any(level_by_name(repo, call) for call in calls):
        return True
    caller = caller_in(repo, test)
    if caller is None or level_named(phrase_of(test.text)):
        return caller is not None
    if _is_identity(test, caller):
        return bool(_WHO_IN.search(caller.text)) or any(op.operator in ("==", "!=") for op in test.find(ir.Op))
    return any(query_of(repo, call) for call in calls)


def is_given_continuation(call: ir.Call) -> bool:
    """Whether the check itself decides if the request goes on, by calling `next` or a callback."""
    return any(isinstance(each, ir.Function) or dotted(each) in ("next", "callback", "cb") for each in call.args)


def is_check(repo: Repo, call: ir.Call) -> bool:
    """Whether the call decides who may go on, by its name or because its callee refuses callers."""
    if level := level_by_name(repo, call):
        return level is not Level.LOGIN or not call.args or hands_over_request(call) or bool(caller_in(repo, call))
    is_about_caller = ENFORCES.match(phrase_of(call.name)) and (hands_over_request(call) or caller_in(repo, call))
    return bool(is_about_caller and _enforced(repo, call, 1))


def _enforced(repo: Repo, call: ir.Call, depth: int) -> Level | None:
    if level := level_by_name(repo, call):
        return None if is_question(call) or _SAYS_OPEN.search(_settings_of(call)) else level
    if call.receiver and dotted(call.receiver).endswith("auth") and hands_over_request(call):
        return Level.LOGIN
    if _DECIDER.search(dotted(call.receiver)) and ENFORCES.match(phrase_of(call.name)):
        return Level.PERMISSION
    if depth < 0 or not (depth or _is_local(call) or (is_discarded(call) and ENFORCES.match(phrase_of(call.name)))):
        return None
    callee = None if call.enclosing(ir.Catch) else callee_of(repo, call)  # There it translates an error.
    if callee is None or (callee.contains(call) and callee.module is call.module):
        return None
    decorating = (phrase_of(applied_name(each)) for each in callee.decorators)
    levels = [level_named(each) for each in decorating if not NO_GUARD.search(each) and not OPEN.search(each)]
    return max(filter(None, [*levels, _level_of_function(repo, callee, depth - 1)]), default=None)


def _is_local(call: ir.Call) -> bool:
    if call.receiver:
        return dotted(call.receiver) in ("self", "this", "cls")
    variable = variable_of(call.callee)
    return variable is not None and not isinstance(variable.own[0].site, ir.Import) and not variable.own[0].keys


def _tested(repo: Repo, branch: ir.If) -> Guard | None:
    test, is_denial = branch.test, has_denial(branch)
    if not is_denial and not turns_away(branch.then if _is_negative(test) else branch.otherwise):
        return None
    calls = [call for each in feeding(test) for call in each.find(ir.Call) if is_question(call) or test.contains(call)]
    for call in calls:
        if (level := level_by_name(repo, call)) and (is_denial or caller_in(repo, call) or hands_over_request(call)):
            return Guard(call.name, test, level, True)
    level, caller = level_named(phrase_of(test.text)), caller_in(repo, test)
    is_login = caller is not None and _is_absence(test, caller) and _is_identity(test, caller)
    if is_denial and level is None:
        is_about_rights = not is_login and (caller is not None or any(map(hands_over_request, calls)))
        level = Level.PERMISSION if is_about_rights else Level.LOGIN
    elif not is_denial:
        level = (level or (Level.LOGIN if is_login else None)) if caller and _is_identity(test, caller) else None
    if level is Level.LOGIN and caller and _compares_caller(repo, test):
        level = Level.PERMISSION  # `post.author_id != current_user.id` asks more than who calls.
    if level is Level.ADMIN and isinstance(test, ir.Op) and test.operator == "and":
        level = Level.PERMISSION  # Being an admin is only one way through.
    return Guard(quoted(test).strip("`"), test, level, True) if level else None


def _compares_caller(repo: Repo, test: Node) -> bool:
    comparisons = (op for op in test.find(ir.Op) if op.operator in ("==", "!="))
    open_ones = (op for op in comparisons if not any(isinstance(each, ir.Literal) for each in op.operands))
    return any(level_named(phrase_of(each.text)) and caller_in(repo, each) for op in open_ones for each in op.operands)


def _demanded(test: Node) -> Guard:
    level = level_named(phrase_of(test.text)) or (Level.LOGIN if _WHO.search(test.text) else Level.PERMISSION)
    return Guard(quoted(test).strip("`"), test, level, True)


def _is_absence(test: Node, caller: Node) -> bool:
    """`not user`, `!req.session.userId`, `user is None`, `"user" not in session`, `user.is_anonymous`."""
    if not isinstance(test, ir.Op):
        return _asks_if_anonymous(test)
    if test.operator == "or":
        return all(_is_absence(each, caller) for each in test.operands)
    is_negated = test.operator in ("not", "not in") or (test.operator == "==" and is_null(test.operands[-1]))
    is_held = isinstance(test.operands[0], ir.Name) and isinstance(caller, ir.Call) and not caller.args
    return is_negated and bool(_WHO.search(test.text) or (is_held and caller.statement is feeding(test)[-1].statement))


def _asks_if_anonymous(test: Node) -> bool:
    return dotted(test).endswith((".is_anonymous", ".is_anonymous()"))


def _is_in_inner_route(repo: Repo, node: Node, function: ir.Function) -> bool:
    route = route_around(repo, node) if node.scope is not function else None
    return route is not None and route.handler is not function and function.contains(route.handler)


def _is_identity(test: Node, caller: Node) -> bool:
    """Whether the test is of the caller itself, and not of something that was looked up for the caller."""
    lookups = (
        call for each in feeding(test) for call in each.find(ir.Call) if call.contains(caller) and call is not caller
    )
    return test.contains(caller) or not any(call.args or call.keywords for call in lookups)


@found_at(ir.Call)
def check_calls(repo: Repo, call: ir.Call) -> Iterator[ir.Call]:
    """The calls that are checks by their name, or by what a callee named like one does."""
    if (may_check(call.name) or call.name in declared_levels(repo, call.module.language)) and is_check(repo, call):
        yield call


def _level_of_function(repo: Repo, function: ir.Function, depth: int) -> Level | None:
    """An admin check on only some paths does not make the whole function one."""
    guards = guards_in(repo, function, depth)
    is_partial = (each.node.statement.enclosing(ir.If) is not None for each in guards)
    levels = (
        min(each.level, Level.PERMISSION) if partial else each.level
        for each, partial in zip(guards, is_partial, strict=True)
    )
    return max(levels, default=None)


def loaded_source(node: Node) -> str | None:
    """What is loaded on the spot by `require("./x")` or `(await import("./x")).default`."""
    start = root_of(node)
    is_loader = isinstance(start, ir.Name) and start.id in ("require", "import")
    return string_of(start.parent.argument(0)) if is_loader and isinstance(start.parent, ir.Call) else None


def _name_of(node: Node) -> str:
    if isinstance(node, ir.TypeRef | ir.Function):
        return node.name
    name, source = applied_name(node), loaded_source(node)
    return source.rpartition("/")[2].partition(".")[0] if source and name in ("default", "require") else name


def _is_negative(test: Node) -> bool:
    """Whether it holds for a caller who lacks something. `if admin: return` is a short cut, and refuses nobody."""
    if isinstance(test, ir.Op) and test.operator in ("and", "or"):
        return any(map(_is_negative, test.operands))
    if isinstance(test, ir.Op):
        return test.operator in ("not", "!=", "not in") or (test.operator == "==" and is_null(test.operands[-1]))
    return (isinstance(test, ir.Call) and test.name == "cannot") or _asks_if_anonymous(test)
