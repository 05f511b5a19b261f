"""Names that their file does not bind. A model of the topic "names" lists those that the runtime has `provided`."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable

from bughunt.concepts.forms import is_caught_as
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import libraries
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import bound_by, variable_of
from bughunt.snapshots.kinds import Language, suffix_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_UNCOMPILED = ("py", "js", "mjs", "cjs")
_RUNS_ELSEWHERE = Pattern(r"eval|script|waitForFunction|mapReduce")
"""Calls that send a function off to a browser or a database."""
_EXCUSE = Pattern(r"noqa(?!: ?[A-EG-Z])|undefined-var|no-undef|type: ignore|used-before|\bE060\d")


def scopes(repo: Repo, module: ir.Module) -> list[ir.Scope]:
    """Those of a file that no compiler checks."""
    return [module, *module.find(ir.Function, deep=True)] if suffix_of(module.path) in _UNCOMPILED else []


def first_mentions(names: Iterable[ir.Name]) -> list[ir.Name]:
    return sorted({name.id: name for name in reversed(list(names))}.values(), key=lambda name: name.start)


@memoised
def unbound_in(repo: Repo, scope: ir.Scope) -> list[ir.Name]:
    provided = _provided(repo, scope.home.language)
    return first_mentions(
        name
        for name in scope.find(ir.Name)
        if not (name.id in provided or name.id.startswith("__") or variable_of(name))
        if not (name.id in _bound_otherwise(repo, scope.home) or is_allowed_for(name))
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


def is_allowed_for(name: ir.Name) -> bool:
    """By a linter's comment or a handler of the error; or it is not read as part of the code around it."""
    if _EXCUSE.search(name.module.line_text(name.line).partition("#" if name.is_python else "//")[2]):
        return True
    return is_caught_as(name, "NameError", "UnboundLocalError") or any(
        _shields(each, name) for each in name.ancestors()
    )


def _shields(holder: Node, name: ir.Name) -> bool:
    match holder:
        case ir.Assign(parent=ir.Block(parent=ir.Class())):
            return holder.target.contains(name)
        case ir.Loop(parent=ir.Block(parent=ir.Class())) | ir.With(parent=ir.Block(parent=ir.Class())):
            return name.scope is holder.scope
        case ir.Block():
            exits = (each for each in holder.statements if isinstance(each, ir.Return | ir.Raise))
            return any(each.end <= name.start and each.scope is name.scope for each in exits)
        case ir.If(test=ir.Literal(value=False) | ir.Op(operator="and", operands=[ir.Literal(value=False), *_])):
            return holder.then.contains(name)
        case ir.Case(test=Node() as pattern):
            return name.is_python and pattern.contains(name)
        case ir.Function(parent=ir.Call() as call):
            return not name.is_python and bool(_RUNS_ELSEWHERE.search(call.name))
    return isinstance(holder, ir.Param | ir.TypeRef | ir.Element)
