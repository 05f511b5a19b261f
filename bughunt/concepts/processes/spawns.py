"""Calls that start another program. The topic of their models is `processes`.

Roles: `run` waits for the program, `start` gives a handle to it, `remote` runs a command over SSH, and `thread`
runs a script that shares only messages with its host.

Keys of a call: `shell` (the command always goes through a shell), `raises` (a failure is thrown or handed to the
callback), `gives = "status"` (the result is the bare exit status), `timeout = false` (it has no such option),
`promise` (it waits only where its result is awaited or returned),
`spread` (each argument is given on its own), `emitter` (the handle reports through events) and `piped` (its output
streams are pipes by default).

A `programs` table sorts programs, with their subcommand where it matters, into `query` (asks about the machine),
`chore` (ends at once), `verdict` (answers through its exit status) and `open_ended` (its input decides how long it
runs).
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from bughunt.concepts.handles import Handle, field_mentions, handle_of
from bughunt.core.pattern import Pattern
from bughunt.models.library import CallModel
from bughunt.resolve.calls import libraries, model_of
from bughunt.resolve.constants import Options, call_options, constant_of, items_of, options_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.strings import text_of
from bughunt.resolve.values import definition_of, origin_of
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, quoted, string_of

_TOPIC = "processes"
_SIGNS = (
    b"subprocess",
    b"child_process",
    b"spawn",
    b"execa",
    b"os.system",
    b"os.popen",
    b"ssh",
    b"exec_command",
    b"worker_threads",
)
_RUNNER_NAME = Pattern(r"exec|spawn|^(run|sh)(command|cmd|async)?$")
_PROBE = Pattern(r"""["'` ]--?(version|help|list[\w-]*)["'`]$""")
_SHELL_FLAG = Pattern(r"-l?c|/c|-command")
_SHELL = Pattern(r"(.*/)?((ba|z|da)?sh|cmd|powershell|pwsh)(\.exe)?|.*shell.*")


class Spawn(NamedTuple):
    """`argv` is the program and its arguments, as far as they are written out."""

    call: ir.Call
    model: CallModel
    argv: list[Node]
    options: Options
    label: str
    kind: str
    """Its list in the `programs` table, if any."""

    @property
    def waits(self) -> bool:
        is_left_running = self.model.get("promise") and not isinstance(self.call.parent, ir.Await | ir.Return)
        return self.model.role == "run" and not is_left_running

    @property
    def is_emitter(self) -> bool:
        return bool(self.model.get("emitter"))

    @property
    def is_probe(self) -> bool:
        """It only asks about the program or the machine, as `--version` and `ps` do."""
        return self.kind == "query" or any(_PROBE.search(each.text) for each in self.argv)

    @property
    def gives_verdict(self) -> bool:
        """Its exit status is an answer, as that of `grep` or `git diff --quiet` is."""
        given = set(map(string_of, self.argv))
        return self.kind == "verdict" or "--exit-code" in given or {"diff", "--quiet"} <= given

    @property
    def is_instant(self) -> bool:
        return self.is_probe or self.kind == "chore"

    @property
    def is_open_ended(self) -> bool:
        return self.kind == "open_ended" and not self.is_probe

    @property
    def callback(self) -> ir.Function | None:
        return next((each for each in self.call.args if isinstance(each, ir.Function)), None)

    @property
    def region(self) -> Node:
        """The code that manages the child: its class if the child is kept in a field, or else its function."""
        holder = self.call.statement
        owner = self.call.enclosing(ir.Class, across_functions=True)
        kept = (
            field_mentions(each.target) for each in self.call.scope.find(ir.Assign) if owner and owner.contains(each)
        )
        if owner and any(kept):
            return owner
        is_shared = isinstance(holder, ir.Assign) and (variable := variable_of(holder.target)) and variable.scope
        functions = [each for each in self.call.ancestors() if isinstance(each, ir.Function)]
        return functions[-1] if functions and is_shared is not self.call.module else self.call.module

    def child(self, repo: Repo) -> Handle:
        """What is done with the process, or with its result."""
        return handle_of(repo, self.call)

    def is_on(self, option: str) -> bool:
        """Whether the option is given, and is not a falsy literal."""
        value = self.options.values.get(option)
        return value is not None and not (isinstance(value, ir.Literal) and not value.value)


@memoised
def spawns(repo: Repo, module: ir.Module) -> list[Spawn]:
    return [spawn for spawn in spawns_and_threads(repo, module) if spawn.model.role != "thread"]


@memoised
def spawns_and_threads(repo: Repo, module: ir.Module) -> list[Spawn]:
    return [spawn for call in module.find(ir.Call, deep=True) if (spawn := spawn_of(repo, call))]


def spawn_of(repo: Repo, call: ir.Call) -> Spawn | None:
    if (call.receiver or call.is_new) and not _may_spawn(call.module):
        return None
    model = model_of(repo, call, _TOPIC) or _promisified(repo, call)
    command = call.argument(0, "args") if model else None
    if model is None or command is None:
        return None
    rest = [each for each in call.args[1:] if not isinstance(each, ir.Function)]
    if call.is_python:
        argv, options = _listed(repo, command) + (rest if model.get("spread") else []), call_options(repo, call)
    else:
        has_list = bool(rest) and not model.get("shell") and not isinstance(definition_of(repo, rest[0]), ir.Record)
        argv = [command, *(_listed(repo, rest.pop(0)) if has_list else ())]
        options = options_of(repo, rest[0] if rest else None)
    return Spawn(call, model, argv, options, _label(repo, argv[0]), _kind(repo, argv))


@cache
def _may_spawn(module: ir.Module) -> bool:
    """Spares resolving every `.run` and `.exec` in a file that names no way to start a process."""
    return any(word in module.source for word in _SIGNS)


def _listed(repo: Repo, node: Node) -> list[Node]:
    written = definition_of(repo, node)
    return items_of(repo, node) or (written.items if isinstance(written, ir.List) else None) or [node]


def _label(repo: Repo, program: Node) -> str:
    start = next(iter(text_of(repo, program).parts), "")
    return f"`{start.split()[0]}`" if isinstance(start, str) and start.strip() else quoted(program)


def _kind(repo: Repo, argv: list[Node]) -> str:
    written = " ".join(text_of(repo, each).filled() for each in argv[:2]).split() or ["?"]
    program = (dotted(argv[0]).rpartition(".")[2] if written[0] == "?" else written[0]).rpartition("/")[2]
    spellings = {program, " ".join([program, *written[1:2]])}
    tables = (library.data.get("programs", {}) for library in libraries(repo, _TOPIC))
    return next((kind for table in tables for kind, names in table.items() if spellings.intersection(names)), "")


def has_varying_arguments(repo: Repo, spawn: Spawn) -> bool:
    return any(text_of(repo, each).holes for each in spawn.argv)


def _promisified(repo: Repo, call: ir.Call) -> CallModel | None:
    if type(call.callee) is not ir.Name or call.is_python or not _RUNNER_NAME.search(call.name):
        return None
    wrapping = definition_of(repo, call.callee)
    if not (isinstance(wrapping, ir.Call) and wrapping.name == "promisify" and wrapping.args):
        return None
    receiver, _, method = origin_of(repo, wrapping.args[0]).rpartition(".")
    models = (model for library in libraries(repo, _TOPIC) for model in library.calls if method in model.methods)
    return next((model for model in models if model.on and model.on.fullmatch(receiver)), None)


def shell_text_of(repo: Repo, spawn: Spawn) -> list[Node]:
    """The arguments that a shell will parse: a command line, or what follows `sh -c`."""
    if spawn.model.get("shell") or spawn.is_on("shell"):
        return spawn.argv[:1] if spawn.call.is_python else spawn.argv
    program = constant_of(repo, spawn.argv[0]) or dotted(spawn.argv[0])
    flags = [index for index, each in enumerate(spawn.argv) if _SHELL_FLAG.fullmatch(string_of(each) or "")]
    return spawn.argv[flags[0] + 1 :][:1] if flags and _SHELL.fullmatch(str(program)) else []


def piped_streams(repo: Repo, spawn: Spawn) -> list[str]:
    """Those of `stdout` and `stderr` that are known to be pipes to this process."""
    names, values = ("stdout", "stderr"), spawn.options.values
    if spawn.call.is_python:
        return [name for name in names if dotted(values.get(name)).endswith("PIPE")]
    if "stdio" not in values:
        return list(names) if spawn.options.is_complete and spawn.model.get("piped") else []
    modes = items_of(repo, values["stdio"]) or [values["stdio"]] * 3
    return [name for name, mode in zip(names, modes[1:], strict=False) if constant_of(repo, mode) == "pipe"]
