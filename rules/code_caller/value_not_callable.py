from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, definition_of, ir, place_of, quoted, rule
from bughunt.api.contracts import Target, holds_for_all, is_expected, is_property, rating_of_failure

_DATA_TYPES = ("bool", "str", "int", "float", "list", "dict", "set", "List", "Dict", "datetime", "Decimal")
_GIVES_DATA = ("not", "==", "!=", "<", "<=", ">", ">=", "in", "not in", "+", "-", "%")


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Call, is_local=True)
def value_not_callable(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """One of the project's Python modules, or a property that gives plain data, is called like a function.

    Why it breaks: the call raises a TypeError every time.

    Fires on: calling an imported module, or a property whose result is a text, number, truth value or container.

    Quiet on: a property that may give a function, and a package that defines the name of its own submodule.
    """
    if not call.is_python:
        return
    named = definition_of(repo, call.callee)
    if isinstance(named, ir.Module) and not named.holds(b"sys.modules") and not _may_be_reexported(repo, named):
        kind, remedy = "a module", f"call one of the functions of `{named.path}`"
    elif isinstance(call.callee, ir.Member) and holds_for_all(repo, call.callee, _is_data_property):
        kind, remedy = "a property", "leave out the parentheses"
    else:
        return
    if not is_expected(call, "TypeError"):
        yield Finding(
            call,
            bug=f"{quoted(call.callee)} is {kind}, and cannot be called",
            trigger=f"{place_of(call)} reaches {quoted(call)}: it raises a TypeError",
            remedy=remedy,
            subject=call.name,
            severity=rating_of_failure(repo, call),
        )


def _may_be_reexported(repo: Repo, module: ir.Module) -> bool:
    """After `from .render import render`, the package's `render` is the function."""
    folder, _, name = module.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")
    package = repo.text(f"{folder}/__init__.py")
    return name in package or "*" in package


def _is_data_property(target: Target) -> bool:
    if not isinstance(target, ir.Function) or not is_property(target):
        return False
    if target.returns:
        return target.returns.name in _DATA_TYPES
    results = [each.value for each in target.find(ir.Return)]
    return any(
        isinstance(each, ir.Template | ir.List | ir.Record | ir.Comprehension)
        or (isinstance(each, ir.Literal) and each.value is not None)
        or (isinstance(each, ir.Op) and each.operator in _GIVES_DATA)
        or (isinstance(each, ir.Call) and each.name in (*_DATA_TYPES, "all", "any", "len", "format", "join"))
        for each in results
    )
