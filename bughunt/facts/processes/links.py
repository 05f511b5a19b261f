"""Which script a spawn runs, which function a job runs, and what the two sides say to each other."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from bughunt.concepts.handles import Handle, handle_of
from bughunt.concepts.payloads.shapes import keys_read
from bughunt.concepts.processes.brokers import QueueEnd, methods_in_role, queue_ends
from bughunt.concepts.processes.channels import outputs_of, received_by_child, received_by_host, sent_by_host
from bughunt.concepts.processes.spawns import Spawn, spawns_and_threads
from bughunt.concepts.processes.tasks import (
    Enqueue,
    consumers,
    enqueues,
    queue_identity,
    task_arguments,
    task_of,
)
from bughunt.concepts.scripts import is_script
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import arguments_by_param, callee_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

_SCRIPT = Pattern(r"[\w./-]*[\w-]\.(py|[cm]?[jt]s)\b")
_STREAM_WORDS = ("sys.stdin", "process.stdin", "process.send(", "parentPort", "readFileSync(0", "open(3", "writeSync(3")
_OUTPUT_WORDS = ("print(", "sys.stdout", "process.stdout", "console.log(JSON")
_SPAWN_WORDS = ("subprocess", "child_process", "worker_threads", "spawn(", "execa")
_SORTING_KEYS = frozenset({"type", "kind", "event", "action", "op", "cmd", "command", "method", "task", "name"})
_MAX_FILES = 40


class Exchange(NamedTuple):
    """One direction of a boundary: the values that `writer` may send, and what `reader` does with one.

    A reader that `is_shared`, such as a task, may get other forms of the message from other writers.
    """

    written: list[Node]
    message: Handle
    writer: str
    reader: str
    is_reply: bool = False
    is_shared: bool = False


def script_of(repo: Repo, spawn: Spawn, given: Mapping[ir.Param, Node] = {}) -> ir.Module | None:
    """The repository's own file that the spawn runs, when its function's parameters are `given` those values."""
    texts = [text for argument in spawn.argv[:6] for text in _strings_in(repo, _as_given(argument, given))]
    for flag, name in pairwise(word for text in texts for word in text.split()):
        if flag == "-m" and name.replace(".", "_").isidentifier():
            texts.append(name.replace(".", "/") + ".py")
    written = next(filter(None, map(_SCRIPT.search, texts)), None)
    if written is None:
        return None
    name = posixpath.basename(written[0])
    paths = repo.named(name) or repo.named(name.removesuffix(".js") + ".ts")
    host = spawn.call.module.path
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(host), written[0].lstrip("/")))
    if len(paths) > 1:
        paths = [beside] if beside in paths else [p for p in paths if f"/{p}".endswith("/" + written[0].lstrip("./"))]
    return repo.module(paths[0]) if len(paths) == 1 and paths[0] != host else None


def _as_given(value: Node, given: Mapping[ir.Param, Node]) -> Node:
    sites = [each.site for each in reaching(value)] if given and isinstance(value, ir.Name) else []
    return given.get(sites[0], value) if len(sites) == 1 and isinstance(sites[0], ir.Param) else value


def _strings_in(repo: Repo, node: Node, depth: int = 0) -> Iterator[str]:
    value = definition_of(repo, node) if isinstance(node, ir.Name | ir.Member) else node
    if text := string_of(value):
        yield text
    elif depth < 5 and not isinstance(value, ir.Scope | ir.Class | ir.Member):
        for part in value.parts if isinstance(value, ir.Template) else filter(None, value.children()):
            yield from [part] if isinstance(part, str) else _strings_in(repo, part, depth + 1)


@memoised
def exchanges(repo: Repo, module: ir.Module) -> list[Exchange]:
    """Those that the file starts, as a host or as an enqueuer."""
    with_children = [each for spawn in spawns_and_threads(repo, module) for each in _with_child(repo, spawn)]
    with_workers = [each for job in enqueues(repo, module) for each in _with_worker(repo, job)]
    return [*with_children, *_through_helpers(repo, module), *with_workers, *_through_brokers(repo, module)]


def _through_brokers(repo: Repo, module: ir.Module) -> Iterator[Exchange]:
    """With a queue's only reader, unless that sorts its messages into kinds, each of which has its own keys."""
    for put in (each for each in queue_ends(repo, module, "put") if each.messages):
        takes = ends_of_queue(repo, put.queue, "take")
        if len(takes) == 1 and takes[0].messages:
            message = handle_of(repo, *takes[0].messages)
            if _SORTING_KEYS.isdisjoint(read.key for read in keys_read(message).reads):
                yield Exchange(put.messages, message, _label(module), _label(takes[0].messages[0].module), False, True)


@memoised
def ends_of_queue(repo: Repo, queue: str, role: str) -> list[QueueEnd]:
    """The places, in either language, that `put` on a broker's queue or `take` from it."""
    languages = (Language.PYTHON, Language.JAVASCRIPT)
    paths = [path for each in languages for path in files_naming(repo, methods_in_role(repo, role, each), each)]
    modules = filter(None, map(repo.module, paths))
    return [end for module in modules for end in queue_ends(repo, module, role) if end.queue == queue]


def _through_helpers(repo: Repo, module: ir.Module) -> Iterator[Exchange]:
    """`runScript("grade.py", { answer })`, where the helper hands both to a child."""
    for call in module.find(ir.Call, deep=True):
        names_script = len(call.args) > 1 and _SCRIPT.fullmatch(string_of(call.args[0]) or "")
        helper = callee_of(repo, call) if names_script else None
        given = arguments_by_param(call, helper) if helper else {}
        for spawn in spawns_and_threads(repo, helper.module) if helper else ():
            script = script_of(repo, spawn, given) if helper and helper.contains(spawn.call) else None
            sent = [_as_given(each, given) for each in sent_by_host(repo, spawn)] if script else []
            if script and sent and (requests := received_by_child(repo, script)):
                yield Exchange(sent, handle_of(repo, *requests), _label(module), _label(script))


def _label(module: ir.Module) -> str:
    return f"`{posixpath.basename(module.path)}`"


def _with_child(repo: Repo, spawn: Spawn) -> Iterator[Exchange]:
    script = script_of(repo, spawn)
    if script is None:
        return
    host, child = _label(spawn.call.module), _label(script)
    if (sent := sent_by_host(repo, spawn)) and (requests := received_by_child(repo, script)):
        yield Exchange(sent, handle_of(repo, *requests), host, child)
    received = received_by_host(repo, spawn)
    for channel in sorted({message.channel for message in received}):
        outputs = [each for each in outputs_of(repo, script) if each.channel == channel]
        relayed = [each.call for each in outputs if each.value is None and not each.is_log]
        if replies := [each.value for each in outputs if each.value]:
            message = handle_of(repo, *(each.node for each in received if each.channel == channel))
            yield Exchange([*replies, *relayed], message, child, host, is_reply=True)


def _with_worker(repo: Repo, job: Enqueue) -> Iterator[Exchange]:
    enqueuer = _label(job.call.module)
    if job.call.is_python:
        has_record = any(
            isinstance(definition_of(repo, each), ir.Record) for each in (*job.args, *job.keywords.values())
        )
        task = task_of(repo, job) if has_record else None
        for param, value in task_arguments(repo, job, task).items() if task else ():
            if task and isinstance(definition_of(repo, value), ir.Record):
                yield Exchange([value], handle_of(repo, param.target), enqueuer, f"`{task.name}`", False, True)
        return
    queue = queue_identity(repo, job.target)
    words = [queue] if isinstance(queue, str) else []
    paths = files_naming(repo, [*words, job.target.text.rpartition(".")[2]], Language.JAVASCRIPT) if job.args else []
    modules = filter(None, (repo.module(path) for path in paths if _may_consume(repo.text(path))))
    handlers = [each.handler for module in modules for each in consumers(repo, module) if each.queue == queue]
    if len(handlers) == 1 and handlers[0].params:
        taken = handle_of(repo, handlers[0].params[0].target)
        if not taken.escapes and not taken.parts("name"):
            worker = f"the worker in {_label(handlers[0].module)}"
            yield Exchange(job.args, handle_of(repo, *taken.parts("data")), enqueuer, worker, False, True)


def _may_consume(text: str) -> bool:
    return ".process(" in text or "Worker" in text


def files_naming(repo: Repo, words: list[str], language: Language) -> list[str]:
    found = (repo.mentioning(word, language) for word in words)
    return sorted({path for paths in found if len(paths) <= _MAX_FILES for path in paths})


def may_speak(text: str) -> bool:
    writes_json = ("json.dump" in text or "JSON.stringify" in text) and any(word in text for word in _OUTPUT_WORDS)
    return writes_json or any(word in text for word in _STREAM_WORDS)


@memoised
def is_child_program(repo: Repo, module: ir.Module) -> bool:
    """Whether the file answers another program: it reads JSON and writes JSON, or a host parses what it writes."""
    if not may_speak(repo.text(module.path)) or not (outputs := outputs_of(repo, module)):
        return False
    is_conversing = any(each.value for each in outputs) and received_by_child(repo, module) and not is_script(module)
    return bool(is_conversing or hosts_of(repo, module.path))


def _files_naming_script(repo: Repo, path: str) -> list[str]:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    names = [posixpath.basename(path), f"{stem}.js" if path.endswith(".ts") else f'{stem}"']
    return [*files_naming(repo, names, Language.PYTHON), *files_naming(repo, names, Language.JAVASCRIPT)]


def indirect_hosts_of(repo: Repo, path: str) -> list[str]:
    """The files that hand the script's name to a helper which spawns it."""
    naming = (each for each in _files_naming_script(repo, path) if posixpath.basename(path) in repo.text(each))
    return [each.path for each in filter(None, map(repo.module, naming)) if any(_through_helpers(repo, each))]


@memoised
def hosts_of(repo: Repo, path: str) -> list[str]:
    """The files that spawn the script."""
    spawners = (
        each for each in _files_naming_script(repo, path) if any(word in repo.text(each) for word in _SPAWN_WORDS)
    )
    hosts = filter(None, map(repo.module, spawners))
    script = repo.module(path)
    return [
        host.path
        for host in hosts
        if script and any(script_of(repo, s) is script for s in spawns_and_threads(repo, host))
    ]
