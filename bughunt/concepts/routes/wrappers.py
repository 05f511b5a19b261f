"""What middleware, decorators, dependencies and a view's fields check."""

from __future__ import annotations

from bughunt.concepts.routes.declared import applied_name, injected_by_alias
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import (
    NO_GUARD,
    OPEN,
    Level,
    declared_levels,
    level_named,
    phrase_of,
)
from bughunt.concepts.routes.guards import is_optional_check, level_of_function, settings_of
from bughunt.resolve.constants import items_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import Instance, definition_of, member_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import quoted, root_of, string_of

_DEPTH = 2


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
    if isinstance(node, ir.Op) and node.operator == "|":  # Any one of them admits a caller.
        levels = [
            max((guard.level for guard in wrapper_guards(repo, each)), default=Level.PERMISSION)
            for each in node.operands
        ]
        return [Guard(node.text, node, min(levels))]
    if isinstance(node, ir.Field):
        if node.key in ("dependencies", "decorators") and (items := items_of(repo, node.value)) is not None:
            return [guard for each in items for guard in wrapper_guards(repo, each)]
        if node.key == "decorators":
            return []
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
        is_configured_open = isinstance(node, ir.Call) and level and is_optional_check(node)
        if OPEN.search(phrase) or is_configured_open:
            level = Level.PUBLIC
        elif level is None:
            level = _level_of_wrapper(repo, node, _DEPTH)
        elif level is Level.LOGIN and isinstance(node, ir.Call):
            level = max(level, level_named(phrase_of(settings_of(node))) or level)
    return [] if level is None else [Guard(name or "middleware", node, level)]


def field_guards(repo: Repo, name: str, value: Node | None) -> list[Guard]:
    """What a field such as `permission_classes` lists. Under such a name, what is not recognised is a guard too."""
    if isinstance(value, ir.List) and not value.items and name == "permission_classes":
        return [Guard(f"{name} = {value.text}", value, Level.PUBLIC)]
    found = []
    for item in value.items if isinstance(value, ir.List) else filter(None, [value]):
        found += wrapper_guards(repo, item) or ([Guard(item.text, item, Level.PERMISSION)] * ("permission" in name))
    return found


def _level_of_wrapper(repo: Repo, node: Node, depth: int) -> Level | None:
    definition = definition_of(repo, node.callee if isinstance(node, ir.Call) else node)
    levels: list[Level | None] = []
    if isinstance(definition, ir.Class | ir.Call) and definition.is_python:
        definition = _call_method(repo, definition) or definition
    if isinstance(definition, ir.Function):
        functions = [definition, *definition.find(ir.Function, deep=True)]
        levels += [level_of_function(repo, each, 1) for each in functions]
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
        levels += [Level.LOGIN for call in calls if call.name == "current_user" and not is_optional_check(call)]
        for part in parts:
            if isinstance(part, ir.Name | ir.Member | ir.Function):
                levels.append(level_named(phrase_of(applied_name(part))) or _level_of_wrapper(repo, part, depth - 1))
    return max(filter(None, levels), default=None)


def _call_method(repo: Repo, made: ir.Class | ir.Call) -> ir.Function | None:
    """The `__call__` of a class whose instances are dependencies or decorators."""
    kind = definition_of(repo, made.callee) if isinstance(made, ir.Call) else made
    method = member_of(repo, Instance(kind), "__call__") if isinstance(kind, ir.Class) else None
    return method if isinstance(method, ir.Function) else None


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
