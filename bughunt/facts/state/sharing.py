"""Whether a value that could be shared between calls really is."""

from __future__ import annotations

import re

from bughunt.concepts.routes.finder import route_of
from bughunt.facts.callers import MAX_FILES, callers_of, is_named_only_in_its_file, mentions_in
from bughunt.facts.liveness.dead import has_no_callers
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of


def is_left_out(repo: Repo, param: ir.Param) -> bool:
    """Whether some call goes without the argument. A client, or a caller that is still to come, may."""
    function = param.function
    if function is None:
        return False
    if function.owner and function.name == "__init__":
        calls = _constructions(repo, function.owner)
        is_unused = not calls and is_in_full_sight(repo, param)
        return is_unused or any(_omits(call, param, function) for call in calls if callee_of(repo, call) is function)
    if any(_omits(call, param, function) for call in callers_of(repo, function) or ()):
        return True
    paths = (string_of(each.argument(0)) or "" for each in function.decorators if isinstance(each, ir.Call))
    is_served = any(path.startswith("/") for path in paths) or route_of(repo, function) is not None
    return is_served or (is_in_full_sight(repo, param) and has_no_callers(repo, param))


def _omits(call: ir.Call, param: ir.Param, function: ir.Function) -> bool:
    is_spread = any(isinstance(each, ir.Spread) for each in call.args) or not all(each.key for each in call.keywords)
    return not is_spread and param not in arguments_by_param(call, function)


def may_be_given(repo: Repo, field: ir.Node, name: str) -> bool:
    """Whether a file that names the field's class gives the field a value, so that its default may never be kept."""
    owner = field.enclosing(ir.Class)
    paths = {field.module.path, *repo.mentioning(owner.name, field.module.language)} if owner else ()
    word = re.escape(name)
    given = re.compile(
        rf"\.{word} = |[(,]\s*{word}=|['\"]{word}['\"](:|\] = )" + rf"|[{{,]\s*{word}:" * (not field.is_python)
    )
    return any(given.search(repo.text(path)) for path in paths)


def is_of_unused_class(repo: Repo, field: ir.Node) -> bool:
    """Whether the field's class is named by no other file, and by no function of its own file."""
    owner = field.enclosing(ir.Class)
    if owner is None or not is_named_only_in_its_file(repo, owner):
        return False
    return not any(each.function for each in mentions_in(field.module, owner.name))


def is_made_once(repo: Repo, definition: ir.Class) -> bool:
    """Whether the class has a single instance, made as its module loads."""
    calls = _constructions(repo, definition)
    return len(calls) == 1 and calls[0].function is None and calls[0].enclosing(ir.Loop) is None


def is_made_per_request(definition: ir.Class) -> bool:
    starts = (each for each in definition.body.statements if isinstance(each, ir.Function) and each.name == "__init__")
    return any(param.name in ("request", "user", "user_id", "tenant") for each in starts for param in each.params)


def _constructions(repo: Repo, definition: ir.Class) -> list[ir.Call]:
    paths = repo.mentioning(definition.name, definition.module.language)[:MAX_FILES]
    names = (each for module in filter(None, map(repo.module, paths)) for each in mentions_in(module, definition.name))
    return [each.parent for each in names if isinstance(each.parent, ir.Call) and each.parent.callee is each]
