"""Calls that build an error, or an error response.

A model of the topic "errors" gives the role "error" or "response" to calls whose names do not give them away.
Its `returnable` lists the modules whose errors are responses as well.
"""

from __future__ import annotations

import re

from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import model_of, names_listed
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import External, lineage, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits
from bughunt.syntax.shapes import dotted, is_null

_MAKES_ERRORS = frozenset(
    {"error", "errors", "err", "exception", "exc", "failure", "map", "convert", "translate", "wrap", "normalize", "to"}
    | {"resolve"}  # GraphQL raises what a resolver returns.
)
_RETURNS_IN_A_HABIT = 4
_SUFFIXES = ("Error", "Exception")
_OTHER_NAMES = ("Denied", "NotFound", "Forbidden", "Unauthorized", "DoesNotExist", "404", "BadRequest", "Invalid")


def builds_error(repo: Repo, call: ir.Call) -> bool:
    name = call.name
    if model := model_of(repo, call, "errors"):
        return model.role == "error"
    if not name[:1].isupper() or not (name.endswith(_SUFFIXES) or any(each in name for each in _OTHER_NAMES)):
        return False
    if name in _SUFFIXES and "log" in dotted(call.receiver).lower():
        return False  # A logger's method in the wrong case.
    built = resolve(repo, call.callee)
    if isinstance(built, ir.Class):
        return any(isinstance(base, External) and _is_error_class(base.name) for base in lineage(repo, built))
    if isinstance(built, ir.Function):
        results = [each.value for each in built.find(ir.Return)]
        return bool(results) and all(
            isinstance(each, ir.Call) and each.name.endswith((*_SUFFIXES, "Errors")) for each in results
        )
    return (
        isinstance(built, External)
        and _is_error_class(built.name)
        and (call.is_python or call.is_new or name == "Error")
    )


def _is_error_class(origin: str) -> bool:
    return origin.endswith(_SUFFIXES) or ".exceptions." in origin


def is_forgotten(call: ir.Call) -> bool:
    """Whether a branch that goes on keeps the value in a local variable, and at most sets its fields."""
    holder = call.parent
    if not (isinstance(holder, ir.Assign) and call.name.endswith(_SUFFIXES) and call.enclosing(ir.If)):
        return False
    variable = variable_of(holder.target)
    if variable is None or variable.scope is not call.function or holder.parent is None or always_exits(holder.parent):
        return False
    fields = (use.parent for use in variable.uses)
    return all(isinstance(f, ir.Member) and isinstance(f.parent, ir.Assign) and f.parent.target is f for f in fields)


def _is_also_response(repo: Repo, error: ir.Call) -> bool:
    """Whether a framework sends the error as a response when a handler returns it."""
    packages = names_listed(repo, "errors", "returnable")
    return origin_of(repo, error.callee).startswith(tuple(packages))


def builds_response(repo: Repo, call: ir.Call) -> bool:
    """Whether the call makes a response that has no effect unless it is returned."""
    model = model_of(repo, call, "errors")
    return model is not None and model.role == "response"


def is_returned_by_mistake(repo: Repo, call: ir.Call) -> bool:
    """Whether it builds an error that its function returns, where other paths give ordinary results."""
    function = call.function
    if not (isinstance(call.parent, ir.Return) and function and builds_error(repo, call)):
        return False
    if not _gives_results(repo, function) or "type: ignore" in call.module.line_text(call.line):
        return False
    return not (
        _is_also_response(repo, call) or _is_a_known_result(repo, call) or _is_raised_by_callers(repo, function)
    )


def _is_raised_by_callers(repo: Repo, function: ir.Function) -> bool:
    raised = Pattern(rf"\b(raise|throw) (await )?[\w.]*\b{re.escape(function.name)}\(")
    return any(raised.search(repo.text(path)) for path in repo.mentioning(function.name, function.module.language))


def _is_a_known_result(repo: Repo, error: ir.Call) -> bool:
    """Whether the project's own error class is returned by design: code tests its values for that class."""
    if not isinstance(resolve(repo, error.callee), ir.Class):
        return _is_one_of_several_outcomes(error)
    tested = Pattern(rf"(isinstance\([^()]*\b|instanceof |\btype\(.*\) (==|!=|is|is not) ){re.escape(error.name)}\b")
    paths = repo.mentioning(error.function.name, error.module.language) if error.function else []
    return any(tested.search(repo.text(path)) for path in paths)


def _is_one_of_several_outcomes(error: ir.Call) -> bool:
    """As `Status.Error(…)` is in a file that also returns `Status.Success(…)`."""
    return error.receiver is not None and any(
        dotted(each.receiver) == dotted(error.receiver) and not {"success", "ok"}.isdisjoint(words(each.name))
        for each in error.module.find(ir.Call, deep=True)
    )


def _gives_results(repo: Repo, function: ir.Function) -> bool:
    declared = function.returns.text if function.returns else ""
    owner = " ".join(words(function.owner.name)[-1:]) if function.owner else ""
    if not function.name or not _MAKES_ERRORS.isdisjoint(words(f"{function.name} {declared} {owner}")):
        return False
    if any(not _MAKES_ERRORS.isdisjoint(words(param.name)[-1:]) for param in function.params):
        return False
    values = [each.value for each in function.find(ir.Return) if each.value]
    errors = [each for each in values if isinstance(each, ir.Call) and builds_error(repo, each)]
    if len(errors) >= _RETURNS_IN_A_HABIT and not function.find(ir.Raise):
        return False
    results = [each for each in values if each not in errors and (each.is_python or not isinstance(each, ir.Literal))]
    results = [each for each in results if not is_null(each)]
    return (
        bool(function.find(ir.Raise))
        or words(function.name)[:1] == ("assert",)
        or bool(results)
        or not isinstance(function.body.statements[-1], ir.Return | ir.If)
    )
