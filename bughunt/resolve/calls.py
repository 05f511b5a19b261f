"""Which function a call runs, with which arguments, and what the models say of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import KeysView, Sequence

from bughunt.models.library import CallModel, Library, built_in, by_package, read_library
from bughunt.resolve.imports import package_of
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, Instance, member_of, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of


def callee_of(repo: Repo, call: ir.Call) -> ir.Function | None:
    """The repository's own function that the call runs; for a class, its constructor."""
    callee = resolve(repo, call.callee)
    is_unknown = callee is None or (isinstance(callee, External) and callee.name.endswith(f"[].{call.name}"))
    if is_unknown and isinstance(call.receiver, ir.Name):
        callee = member_of(repo, _namesake(repo, call.receiver.id, call.module.path.rpartition(".")[2]), call.name)
    if isinstance(callee, ir.Class):
        callee = member_of(repo, callee, "__init__" if callee.is_python else "constructor")
    return callee if isinstance(callee, ir.Function) else None


@memoised
def _namesake(repo: Repo, variable: str, suffix: str) -> Instance | None:
    """Untyped JavaScript's `monitor` is taken for a `Monitor`, if just one file of that name defines such a class."""
    paths = (
        repo.named(f"{variable}.{suffix}") + repo.named(f"{variable.capitalize()}.{suffix}") if suffix == "js" else []
    )
    module = repo.module(paths[0]) if len(paths) == 1 else None
    classes = [each for each in module.find(ir.Class) if each.name.lower() == variable.lower()] if module else []
    return Instance(classes[0]) if classes else None


def explicit_params(function: ir.Function) -> list[ir.Param]:
    """The parameters that callers fill: all but Python's `self` or `cls`."""
    params = function.params
    return (
        params[1:] if function.is_python and function.owner and params and params[0].name in ("self", "cls") else params
    )


def arguments_by_param(call: ir.Call, function: ir.Function) -> dict[ir.Param, Node]:
    """The argument for each parameter, as far as spreads leave it certain."""
    params = explicit_params(function)
    bound: dict[ir.Param, Node] = {}
    for param, argument in zip(params, call.args, strict=False):
        if isinstance(argument, ir.Spread) or param.kind != "positional":
            break
        bound[param] = argument
    by_name = {param.name: param for param in params if param.kind in ("positional", "keyword")}
    return bound | {by_name[field.key]: field.value for field in call.keywords if field.key in by_name}


@memoised
def libraries(repo: Repo, topic: str) -> list[Library]:
    """The project's own models for a topic, then the built-in ones."""
    return [library for library in own_libraries(repo) if library.topic == topic] + built_in(topic)


@memoised
def names_listed(repo: Repo, topic: str, key: str) -> KeysView[str]:
    """What a topic's models list under one key, in their order."""
    return dict.fromkeys(name for library in libraries(repo, topic) for name in library.data.get(key, ())).keys()


@memoised
def own_libraries(repo: Repo) -> list[Library]:
    return [read_library(path, text) for path, text in repo.settings.models.items()]


@memoised
def imported_packages(repo: Repo, module: ir.Module) -> dict[str, Node]:
    """Each package that the file imports or requires anywhere, with the first place that does."""
    sources: list[tuple[str | None, Node]] = [(each.source, each) for each in module.find(ir.Import, deep=True)]
    if module.holds(b"require("):
        sources += [(string_of(c.argument(0)), c) for c in module.find(ir.Call, deep=True) if c.name == "require"]
    return {
        package_of(source, module.language): node for source, node in reversed(sources) if source and source[0] != "."
    }


def model_of(repo: Repo, call: ir.Call, topic: str) -> CallModel | None:
    """The first `[[calls]]` entry of the topic that fits."""
    models = models_of(repo, call, topic)
    return models[0] if models else None


def models_of(repo: Repo, call: ir.Call, topic: str) -> Sequence[CallModel]:
    """Every entry that fits, those by origin first. Nothing is resolved unless a method name fits."""
    callee, index = call.callee, models_by_method(repo, topic, call.scope.home.language)
    if type(callee) is ir.Member:
        if callee.name not in index:
            return ()
    elif type(callee) is not ir.Name or (callee.id not in index and _imported_name(callee) not in index):
        return ()
    return _matching_models(repo, call, topic)


@memoised
def _matching_models(repo: Repo, call: ir.Call, topic: str) -> list[CallModel]:
    module = call.module
    index = models_by_method(repo, topic, module.language)
    origin = origin_of(repo, call.callee)
    receiver, _, method = origin.rpartition(".")
    found = [model for model in index.get(method, ()) if model.on and model.on.fullmatch(receiver)]
    package = package_of(origin.partition(".")[0].partition("(")[0], module.language)
    is_foreign = (module.language, package) in by_package()
    written = dotted(call.receiver) if call.receiver else ""
    return found + [
        model
        for model in index.get(call.name, ())
        if model not in found and model.written and model.written.fullmatch(written)
        if not is_foreign or package in model.library.packages
        if not model.get("needs_package") or uses_library(repo, module, model.library)
    ]


@memoised
def uses_library(repo: Repo, module: ir.Module, library: Library) -> bool:
    """Whether the file imports one of the library's packages, or its manifest declares one."""
    imported = imported_packages(repo, module)
    return any(package in imported or depends_on(repo, package, module.path) for package in library.packages)


def _imported_name(name: ir.Name) -> str:
    """What a renamed or default import is called at its source."""
    variable = variable_of(name)
    if variable is None:
        return ""
    site, _, keys = variable.own[0]
    if isinstance(site, ir.Import):
        return site.source.removeprefix("node:") if site.member in (None, "default") else str(site.member)
    if isinstance(site, ir.Assign) and isinstance(site.value, ir.Call) and site.value.name == "require":
        return str(keys[-1] if keys else string_of(site.value.argument(0)))
    return site.value.name if isinstance(site, ir.Assign) and isinstance(site.value, ir.Member) else ""


@memoised
def models_by_method(repo: Repo, topic: str, language: Language) -> dict[str, list[CallModel]]:
    index = defaultdict(list)
    for library in libraries(repo, topic):
        for model in library.calls if library.language is language else ():
            for method in model.methods:
                index[method].append(model)
    return dict(index)
