"""Names that are read where nothing can have bound them.

A model of the topic "names" lists what the runtime `provided`, the names that the `install` of some
`installers` adds to that, and the `injectors`: packages whose users have globals of their own.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from bughunt.concepts.browser import runs_in_browser
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import libraries
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import Variable, bound_by, variable_named, variable_of
from bughunt.snapshots.kinds import Language, suffix_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_UNCOMPILED = ("py", "js", "mjs", "cjs")
_MOST_NAMES = 4
"""A file that lacks more names than this gets them from whatever runs it."""
_OWN_NAMESPACE = Pattern(r"\b(globals|vars)\(\)|(flake8|ruff): ?noqa(?!:)|\bwith ?\(\w+\) ?\{|^\s*eval\(", re.MULTILINE)
_RUNS_ELSEWHERE = Pattern(r"eval|script|waitForFunction|mapReduce")
"""Calls that send a function off to a browser or a database."""
_EXCUSE = Pattern(r"noqa(?!: ?[A-EG-Z])|undefined-var|no-undef|type: ignore|used-before|\bE060\d")


class Undefined(NamedTuple):
    """`local` is the assignment that makes the name a local one, and hides what is meant; None if nothing binds it."""

    use: ir.Name
    error: str
    local: Node | None = None


def scopes(repo: Repo, module: ir.Module) -> list[ir.Scope]:
    """Those of a file that no compiler checks."""
    return [module, *module.find(ir.Function, deep=True)] if suffix_of(module.path) in _UNCOMPILED else []


def undefined_in(repo: Repo, scope: ir.Scope) -> Iterator[Undefined]:
    """The first read of each such name among the scope's own statements."""
    for use in _unbound(repo, scope):
        if not (_has_unseen_names(repo, scope.home) or _is_installed(repo, scope.home, use.id)):
            yield Undefined(use, "NameError" if use.is_python else "ReferenceError")
    if scope.is_python and isinstance(scope, ir.Function):
        for use in _first_mentions(scope.find(ir.Name)):
            if (variable := variable_of(use)) and _is_too_early(use, variable) and not _is_allowed_for(use):
                yield Undefined(use, "UnboundLocalError", variable.own[0].site)
                return
        yield from islice(_calls_of_a_throwaway(scope), 1)


def _calls_of_a_throwaway(function: ir.Function) -> Iterator[Undefined]:
    """`row, _ = get_or_create()` and then `_("Saved")`."""
    variable = variable_named("_", function.body)
    if variable and variable.scope is function and all(each.keys for each in variable.bindings):
        called = (use for use in variable.uses if isinstance(use.parent, ir.Call) and use.parent.callee is use)
        yield from (Undefined(use, "TypeError", variable.own[0].site) for use in called)


def _first_mentions(names: Iterable[ir.Name]) -> list[ir.Name]:
    return sorted({name.id: name for name in reversed(list(names))}.values(), key=lambda name: name.start)


@memoised
def _unbound(repo: Repo, scope: ir.Scope) -> list[ir.Name]:
    provided = _provided(repo, scope.home.language)
    return _first_mentions(
        name
        for name in scope.find(ir.Name)
        if not (name.id in provided or name.id.startswith("__") or variable_of(name))
        if not (name.id in _bound_otherwise(repo, scope.home) or _is_allowed_for(name))
    )


@memoised
def _provided(repo: Repo, language: Language) -> frozenset[str]:
    listed = (each.data.get("provided", ()) for each in libraries(repo, "names") if each.language is language)
    own = (name for name in dir(builtins) if name != "_") if language is Language.PYTHON else ()
    return frozenset(own).union(*listed, [""])


@memoised
def _bound_otherwise(repo: Repo, module: ir.Module) -> set[str]:
    """Names that the file binds or tests for in ways that variables do not record."""
    holders: list[Node] = [case.test for case in module.find(ir.Case, deep=True) if case.test and module.is_python]
    holders += [each for each in module.find(ir.Op, deep=True) if each.operator in ("global", "typeof")]
    holders += [each for each in module.find(ir.Opaque, deep=True) if each.kind != "comparisons"]
    names = {name.id for holder in holders for name in holder.find(ir.Name)}
    if module.is_python:
        parameters = re.findall(r"(?:def|class) \w+\[(.*)", module.text)
        return names.union(*(re.findall(r"\w+", each) for each in parameters))
    sites: list[ir.Assign | ir.Loop] = [
        *(each for each in module.find(ir.Assign, deep=True) if _may_leak(each)),
        *(each for each in module.find(ir.Loop, deep=True) if not re.match(r"for[\sawit]*\(\s*(const|let)", each.text)),
    ]
    definitions: list[ir.Function | ir.Class] = [
        *module.find(ir.Function, deep=True),
        *module.find(ir.Class, deep=True),
    ]
    names |= {
        each.name for each in definitions if re.match(rf"(async )?(function|class)\W+{re.escape(each.name)}", each.text)
    }
    names.update(*(re.findall(r"[\w$]+", each) for each in re.findall(r"/\* *globals? ([^*]*)", module.text)))
    return names | {dotted(binding.target) for site in sites for binding in bound_by(site, site.target)}


def _may_leak(assign: ir.Assign) -> bool:
    """An assignment with no declaration makes a global, and a declaration in a `case` serves the later ones."""
    holder = assign.parent.parent if assign.parent else None
    is_undeclared = not assign.declares and assign.operator == "=" and variable_of(assign.target) is None
    return is_undeclared or isinstance(holder, ir.Case)


def _is_allowed_for(name: ir.Name) -> bool:
    """By a linter's comment or a handler of the error; or it is not read as part of the code around it."""
    if _EXCUSE.search(name.module.line_text(name.line).partition("#" if name.is_python else "//")[2]):
        return True
    return any(_shields(holder, name) for holder in name.ancestors())


def _shields(holder: Node, name: ir.Name) -> bool:
    match holder:
        case ir.Assign(parent=ir.Block(parent=ir.Class())):
            return holder.target.contains(name)
        case ir.Loop(parent=ir.Block(parent=ir.Class())) | ir.With(parent=ir.Block(parent=ir.Class())):
            return name.scope is holder.scope
        case ir.Case(test=Node() as pattern):
            return name.is_python and pattern.contains(name)
        case ir.Try():
            caught = {dotted(each) for handler in holder.handlers for each in handler.types}
            return holder.body.contains(name) and not caught.isdisjoint(("NameError", "UnboundLocalError"))
        case ir.Function(parent=ir.Call() as call):
            return not name.is_python and bool(_RUNS_ELSEWHERE.search(call.name))
    return isinstance(holder, ir.Param | ir.TypeRef | ir.Element)


@memoised
def _has_unseen_names(repo: Repo, module: ir.Module) -> bool:
    if module.problem or _OWN_NAMESPACE.search(module.text):
        return True
    if any(each.local == "*" and not each.is_reexport for each in module.find(ir.Import, deep=True)):
        return True
    if module.is_python and any(dotted(call.callee) in ("exec", "execfile") for call in module.find(ir.Call)):
        return True
    if not module.is_python:
        injectors = (package for each in libraries(repo, "names") for package in each.data.get("injectors", ()))
        if runs_in_browser(repo, module) or any(depends_on(repo, each, module.path) for each in injectors):
            return True
    return len({name.id for scope in scopes(repo, module) for name in _unbound(repo, scope)}) > _MOST_NAMES


@memoised
def _is_installed(repo: Repo, module: ir.Module, name: str) -> bool:
    """Whether some file of the project puts the name among the globals."""
    spelled, holders = re.escape(name), ["builtins", "__builtin__", "__builtins__"]
    if not module.is_python:
        holders = ["global", "globalThis", "window"]
    holder = "|".join(holders)
    setting = Pattern(rf"""\b({holder})(\.__dict__)?(\.|\[["']|, ?["']){spelled}(?![\w$])|assign\(({holder}),""")
    paths = (path for each in holders for path in repo.mentioning(each, module.language))
    if any(setting.search(repo.text(path)) for path in paths):
        return True
    installers = (each.data.get("installers", {}) for each in libraries(repo, "names"))
    packages = (package for each in installers for package, names in each.items() if name in names)
    return any(".install(" in repo.text(path) for each in packages for path in repo.mentioning(each, module.language))


def _is_too_early(use: ir.Name, variable: Variable) -> bool:
    """Python makes a name local to the whole function that assigns it, whatever the module calls by that name."""
    first = variable.own[0]
    if variable.region is not use.scope or (use.start > first.site.end or isinstance(first.site, ir.Param)):
        return False
    site = first.site
    is_own_input = isinstance(site, ir.Assign) and (
        site.operator != "=" if use is first.target else site.value is not None and site.value.contains(use)
    )
    if not (is_own_input or use.end <= site.start) or variable.foreign or use.enclosing(ir.Comprehension):
        return False
    if any(each.site.statement is use.statement and each.site is not use.statement for each in variable.own):
        return False  # A walrus can run before what is written ahead of it.
    loops = [each for each in use.ancestors() if isinstance(each, ir.Loop) and each.scope is use.scope]
    others = [each for each in variable.own if not (is_own_input and each is first)]
    return not any(loop.contains(each.site) for loop in loops for each in others)


def is_a_module(repo: Repo, module: ir.Module) -> bool:
    """Whether the file imports what it needs, as opposed to a fragment that is run inside something else."""
    if not (module.find(ir.Import) or module.holds(b"require(")):
        return False
    return all(name.enclosing(ir.Class) or name.enclosing(ir.Catch) for name in _unbound(repo, module))
