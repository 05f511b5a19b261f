"""An async predicate called on an object of unknown type, found among the classes that the file knows."""

from __future__ import annotations

from bughunt.core.naming import words
from bughunt.resolve.imports import imported_path
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

_PREDICATES = frozenset({"is", "has", "can", "should"})
_MAX_FILES = 20


def async_method_named(repo: Repo, call: ir.Call) -> ir.Function | None:
    """The method for `row.isActive()`, if every one of that name in this file and its imported classes is async."""
    name = words(call.name)
    variable = variable_of(call.receiver) if call.receiver else None
    if len(name) < 2 or name[0] not in _PREDICATES or variable is None or variable.own[0].site.function is None:
        return None
    if variable.own[0].annotation:
        return None  # Its type is known, and is not one of these classes.
    paths = [path for path in _class_files(repo, call.module) if f" {call.name}(" in repo.text(path)]
    methods = [
        function
        for module in filter(None, map(repo.module, paths))
        for function in module.find(ir.Function)
        if function.name == call.name and function.owner and "static" not in function.modifiers
    ]
    return methods[0] if methods and all(method.is_async and not method.decorators for method in methods) else None


@memoised
def _class_files(repo: Repo, module: ir.Module) -> list[str]:
    sources = [each.source for each in module.find(ir.Import) if _is_class_name(each.local)]
    for assign in module.find(ir.Assign):
        is_required = isinstance(assign.value, ir.Call) and assign.value.name == "require"
        if is_required and any(_is_class_name(name.id) for name in assign.target.find(ir.Name)):
            sources += filter(None, (string_of(each) for each in assign.find(ir.Literal)))
    paths = (imported_path(repo, module, source) for source in dict.fromkeys(sources))
    return [module.path, *filter(None, paths)][:_MAX_FILES]


def _is_class_name(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()
