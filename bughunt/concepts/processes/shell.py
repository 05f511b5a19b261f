"""The values that end up in a shell's command line."""

from __future__ import annotations

from bughunt.concepts.processes.spawns import shell_text_of, spawn_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_QUOTING = Pattern(r"quote|escape|shlex\.join|saniti[sz]e|base64|encode|'\\\\''|^(int|Number|parseInt)\(")
_RUNS = Pattern(r"exec|spawn|run|system|popen|call|output|command|shell")
_MAX_DEPTH = 4


def shell_parts(repo: Repo, call: ir.Call) -> list[Node]:
    """The unquoted expressions, at this call, that a shell will read: here, or in the helper that it calls."""
    if spawn := spawn_of(repo, call):
        return [part for text in shell_text_of(repo, spawn) for part in _unquoted(repo, text)]
    callee = callee_of(repo, call) if call.args or call.keywords else None
    params = _shell_params(repo, callee) if callee else None
    given = (
        [value for param, value in arguments_by_param(call, callee).items() if param in params]
        if callee and params
        else []
    )
    return [part for value in given for part in _unquoted(repo, value)]


@memoised_cyclic
def _shell_params(repo: Repo, function: ir.Function) -> list[ir.Param] | None:
    """Those that the function puts into a command with no test of its own."""
    calls = (call for call in function.find(ir.Call, deep=True) if _RUNS.search(call.name))
    names = [part for call in calls for part in shell_parts(repo, call) if isinstance(part, ir.Name)]
    untested = [name for name in names if not _is_tested(name)]
    sites = {binding.site for name in untested for binding in reaching(name)}
    return [param for param in function.params if param in sites]


def _is_tested(name: ir.Name) -> bool:
    return any(f"({name.id})" in test.text or f"{name.id} not in" in test.text for test, _ in conditions_at(name))


def _unquoted(repo: Repo, node: Node, depth: int = 0) -> list[Node]:
    found: list[Node] = []
    for hole in text_of(repo, node).holes:
        value = definition_of(repo, hole)
        if isinstance(value, ir.Op) and value.operator == "?:" and depth < _MAX_DEPTH:
            found += [part for arm in value.operands[1:] for part in _unquoted(repo, arm, depth + 1)]
        elif not (
            isinstance(value, ir.Call)
            and _QUOTING.search(f"{dotted(value.callee)}({value.args and value.args[-1].text}")
        ):
            found.append(hole)
    return found
