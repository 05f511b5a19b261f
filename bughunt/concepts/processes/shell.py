"""The values that end up in a shell's command line."""

from __future__ import annotations

from bughunt.concepts.processes.spawns import shell_text_of, spawn_of
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching, variable_of
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_QUOTING = Pattern(r"quote|escape|shlex\.join|saniti[sz]e|base64|encode|'\\\\''|^(int|Number|parseInt)\(")
_RUNS = Pattern(r"exec|spawn|run|system|popen|call|output|command|shell")
SHELL_WORDS = ("child_process", "shell=True", "os.system(", "execa")
_MAX_DEPTH = 4


def shell_parts(repo: Repo, call: ir.Call) -> list[Node]:
    """The unquoted expressions, at this call, that a shell will read: here, or in the helper that it calls."""
    if spawn := spawn_of(repo, call):
        return [part for text in shell_text_of(repo, spawn) for part in _unquoted(repo, text)]
    callee = callee_of(repo, call) if call.args or call.keywords else None
    params = shell_params(repo, callee) if callee and not _leaves_the_shell_off(call, callee) else None
    given = (
        [value for param, value in arguments_by_param(call, callee).items() if param in params]
        if callee and params
        else []
    )
    return [part for value in given for part in _unquoted(repo, value)]


def _leaves_the_shell_off(call: ir.Call, helper: ir.Function) -> bool:
    """The helper has a switch for it, which is off unless a caller says otherwise."""
    switch = next((each for each in helper.params if each.name == "shell"), None)
    value = arguments_by_param(call, helper).get(switch, switch.default) if switch else None
    return isinstance(value, ir.Literal) and not value.value


@memoised_cyclic
def shell_params(repo: Repo, function: ir.Function) -> list[ir.Param] | None:
    """Those that the function puts into a command with no test of its own."""
    is_runner = function.module.holds(*(each.encode() for each in SHELL_WORDS))
    calls = (
        call for call in function.find(ir.Call, deep=True) if _RUNS.search(call.name) or (is_runner and _is_own(call))
    )
    names = [part for call in calls for part in shell_parts(repo, call) if isinstance(part, ir.Name)]
    untested = [name for name in names if not _is_tested(name)]
    sites = {binding.site for name in untested for binding in reaching(name)}
    return [param for param in function.params if param in sites]


def _is_own(call: ir.Call) -> bool:
    """Of a function in the same file, which costs nothing to look into."""
    variable = variable_of(call.callee)
    return variable is not None and isinstance(variable.own[0].site, ir.Function)


def _is_tested(name: ir.Name) -> bool:
    checks = (f"({name.id})", f"{name.id} not in", f"{name.id}.match(", f"{name.id}.is")
    return any(check in test.text for test, _ in conditions_at(name) for check in checks)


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
