"""Calls that build an error, or an error response.

A model of the topic "errors" gives the role "error" or "response" to calls whose names do not give them away.
Its `returnable` lists the modules whose errors are responses as well.
"""

from __future__ import annotations

from bughunt.resolve.calls import model_of, names_listed
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import External, lineage, origin_of, resolve
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import always_exits

_SUFFIXES = ("Error", "Exception")
_OTHER_NAMES = ("Denied", "NotFound", "Forbidden", "Unauthorized", "DoesNotExist", "404", "BadRequest", "Invalid")


def builds_error(repo: Repo, call: ir.Call) -> bool:
    name = call.name
    if model := model_of(repo, call, "errors"):
        return model.role == "error"
    if not name[:1].isupper() or not (name.endswith(_SUFFIXES) or any(each in name for each in _OTHER_NAMES)):
        return False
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


def is_also_response(repo: Repo, error: ir.Call) -> bool:
    """Whether a framework sends the error as a response when a handler returns it."""
    packages = names_listed(repo, "errors", "returnable")
    return origin_of(repo, error.callee).startswith(tuple(packages))


def builds_response(repo: Repo, call: ir.Call) -> bool:
    """Whether the call makes a response that has no effect unless it is returned."""
    model = model_of(repo, call, "errors")
    return model is not None and model.role == "response"
