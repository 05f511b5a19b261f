"""What travels between a host and its child, seen from each side. A channel is a file descriptor's number."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.handles import LISTENS, Handle, field_mentions, handle_of, handler_of
from bughunt.concepts.payloads.codec import json_role
from bughunt.concepts.processes.spawns import Spawn
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import constant_of
from bughunt.resolve.dataflow import inputs_of, source_of
from bughunt.resolve.mutation import mutation_through
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, string_of

STDOUT, STDERR, IPC = 1, 2, -1
_STREAMS = {"stdout": STDOUT, "stderr": STDERR}
_PRINTS = {"print": STDOUT, "pprint": STDOUT, "console.log": STDOUT, "console.info": STDOUT, "console.error": STDERR}
_PARENTS = ("process", "parentPort")
_POSTS = ("send", "postMessage")
_INPUT_WORDS = ("stdin", "argv", "input()")
_REDIRECTS = Pattern(r"redirect_stdout|sys\.stdout\s*=[^=]|dup2\(|console\.log\s*=[^=]")
_PICKS = Pattern(r"\[-1\]|\.at\(-1\)|\.pop\(\)|length - 1|starts_?with|\.(find|match|search|r?partition|lastIndexOf)\(")
_GIVES_UP = Pattern(r"raise|throw|reject|return \S|callback|status")
_MAX_FEEDERS = 60


class Message(NamedTuple):
    """`node` is a value that is written, or an expression or parameter that holds what was received."""

    node: Node
    channel: int


class Output(NamedTuple):
    """One write by a child. `value` is what it encodes, and None when it writes plain text."""

    call: ir.Call
    channel: int
    value: Node | None

    @property
    def is_log(self) -> bool:
        """Whether it starts with text that no JSON starts with."""
        first = self.call.args[0]
        while isinstance(first, ir.Op) and first.operator in ("+", "%"):
            first = first.operands[0]
        start = first.parts[0] if isinstance(first, ir.Template) and first.parts else string_of(first)
        return isinstance(start, str) and not start.lstrip().startswith(("{", '"', "[{", "[]")) and bool(start.strip())


def feeders_of(repo: Repo, node: Node) -> list[Node]:
    """The expression and all that it is built from: variables, own fields, and the emitters of listened-to events."""
    found = [node]
    for expression in found:
        sources: list[Node | None] = []
        for binding in inputs_of(expression):
            listener = binding.site.scope.parent if isinstance(binding.site, ir.Param) else None
            is_listened = isinstance(listener, ir.Call) and listener.name in LISTENS
            sources += [binding.target, listener.receiver if isinstance(listener, ir.Call) and is_listened else None]
            sources.append(source_of(binding))
        for mention in (each for member in expression.find(ir.Member) for each in field_mentions(member)):
            is_set = isinstance(mention.parent, ir.Assign) and mention.parent.target is mention
            change = mention.parent if is_set else mutation_through(mention)
            sources += change.children()[-1:] if change else ()
        fresh = [each for each in dict.fromkeys(sources) if each and each not in found]
        found += [each for each in fresh if not isinstance(each, ir.Function)][: _MAX_FEEDERS - len(found)]
    return found


def coded_in(repo: Repo, node: Node) -> list[Node]:
    """What is encoded into the text that an expression gives."""
    value = definition_of(repo, node) if isinstance(node, ir.Name) else node
    names = [binding.value for name in value.find(ir.Name) for binding in reaching(name) if binding.value]
    direct = [call for call in value.find(ir.Call) if json_role(repo, call) == "encode"]
    calls = direct or [each for each in names if isinstance(each, ir.Call) and json_role(repo, each) == "encode"]
    return [call.args[0] for call in calls]


@memoised
def _decodes(repo: Repo, module: ir.Module) -> list[ir.Call]:
    return [call for call in module.find(ir.Call, deep=True) if json_role(repo, call) == "decode"]


def streams_of(repo: Repo, child: Handle, name: str) -> Handle:
    """What is done with the child's `stdin`, `stdout` or `stderr`, also under its number in `stdio`."""
    number = str(("stdin", "stdout", "stderr").index(name))
    return handle_of(repo, *child.parts(name), *handle_of(repo, *child.parts("stdio")).parts(number))


def sent_by_host(repo: Repo, spawn: Spawn) -> list[Node]:
    child = spawn.child(repo)
    writes = [*streams_of(repo, child, "stdin").calls("write", "end"), *child.calls("communicate")]
    texts = [*spawn.argv, spawn.options.values.get("input"), *(call.argument(0, "input") for call in writes)]
    direct = [call.args[0] for call in child.calls(*_POSTS) if call.args]
    return [*direct, *(value for text in filter(None, texts) for value in coded_in(repo, text))]


def received_by_host(repo: Repo, spawn: Spawn) -> list[Message]:
    """Each parse of the child's output. One that is fed by two channels is listed for both."""
    child = spawn.child(repo)
    handlers = (handler_of(repo, listener) for listener in child.listeners("message"))
    found = [Message(each.params[0].target, IPC) for each in handlers if each and each.params]
    module = spawn.call.module
    decodes = _decodes(repo, module)
    fed = {
        (place, channel)
        for node, channel in (_outlets(repo, spawn) if decodes else ())
        for holder in (node, *node.ancestors())
        for place in _decodes_by_feeder(repo, module).get(holder, ())
    }
    return found + [Message(decodes[place], channel) for place, channel in sorted(fed)]


@memoised
def _decodes_by_feeder(repo: Repo, module: ir.Module) -> dict[Node, list[int]]:
    """For each expression, the places in `_decodes` of the parses that it feeds."""
    places: dict[Node, list[int]] = {}
    for place, decode in enumerate(_decodes(repo, module)):
        for feeder in feeders_of(repo, decode.args[0]):
            places.setdefault(feeder, []).append(place)
    return places


def _outlets(repo: Repo, spawn: Spawn) -> Iterator[Message]:
    """The host's expressions and parameters that hold the child's output."""
    child = spawn.child(repo)
    streams = [(channel, streams_of(repo, child, name)) for name, channel in _STREAMS.items()]
    for key, node in handle_of(repo, *child.parts("stdio")).keyed():
        streams += [(int(key), handle_of(repo, node))] if key and key.isdigit() and int(key) > STDERR else []
    for channel, stream in streams:
        yield from (Message(mention, channel) for mention in stream.mentions if mention.module is spawn.call.module)
        for handler in (handler_of(repo, listener) for listener in stream.listeners("data")):
            if handler and handler.params and handler.module is spawn.call.module:
                yield Message(handler.params[0].target, channel)
    yield from (Message(call, STDOUT) for call in child.calls("communicate"))
    if spawn.callback:
        yield from (Message(param.target, n) for n, param in enumerate(spawn.callback.params[1:3], STDOUT))
    elif spawn.waits and not any(stream.mentions for _, stream in streams):
        yield Message(spawn.call, STDOUT)


@memoised
def received_by_child(repo: Repo, module: ir.Module) -> list[Node]:
    found: list[Node] = [
        decode
        for decode in _decodes(repo, module)
        if any(
            word in each.text or "readFileSync(0" in each.text
            for each in feeders_of(repo, decode.args[0])
            for word in _INPUT_WORDS
        )
    ]
    for call in module.find(ir.Call, deep=True):
        if call.name == "on" and dotted(call.receiver) in _PARENTS and string_of(call.argument(0)) == "message":
            handler = handler_of(repo, call)
            found += [param.target for param in handler.params[:1]] if handler else []
    return found


@memoised
def outputs_of(repo: Repo, module: ir.Module) -> list[Output]:
    """What a program writes to its standard streams and to numbered descriptors, bare line ends aside."""
    found = []
    for call in module.find(ir.Call, deep=True):
        channel = _channel_written(repo, call) if call.args else None
        if channel is None or (string_of(call.args[0]) or "x").isspace():
            continue
        is_direct = channel == IPC or json_role(repo, call) == "encode"
        values = (
            call.args[:1] if is_direct else coded_in(repo, call.args[call.name == "writeSync" and len(call.args) > 1])
        )
        has_label = not is_direct and call.name != "writeSync" and bool(string_of(call.args[0]))
        found.append(Output(call, channel, values[0] if values and not has_label else None))
    return found


def _channel_written(repo: Repo, call: ir.Call) -> int | None:
    if call.name in ("write", "dump", "print", "writeSync"):
        named = call.receiver if call.name == "write" else call.argument(None, "file")
        stream = {"dump": call.argument(1, "fp"), "writeSync": call.args[0]}.get(call.name, named)
        if stream is not None:
            return _descriptor(repo, stream)
    if call.name in _POSTS:
        return IPC if dotted(call.receiver) in _PARENTS else None
    return _PRINTS.get(dotted(call.callee)) if call.name in ("print", "pprint", "log", "info", "error") else None


def _descriptor(repo: Repo, stream: Node) -> int | None:
    sources = [source_of(binding) for binding in reaching(stream)] if isinstance(stream, ir.Name) else []
    value = sources[0] if len(sources) == 1 and sources[0] else stream
    if isinstance(value, ir.Call) and value.name in ("open", "fdopen") and value.args:
        value = value.args[0]
    if isinstance(number := constant_of(repo, value), int):
        return number
    holder, _, name = dotted(value).removesuffix(".buffer").rpartition(".")
    return _STREAMS.get(name) if holder in ("sys", "process") else None


def reads_to_the_end(module: ir.Module) -> Node | None:
    """The read that returns only once standard input is closed."""
    for member in module.find(ir.Member, deep=True):
        if member.name == "stdin" and dotted(member.base) in ("sys", "process"):
            call, parent = next_call(member), member.parent
            if call and (
                (call.name in ("read", "readlines") and not call.args) or string_of(call.argument(0)) == "end"
            ):
                return call
            if isinstance(parent, ir.Call) and parent.name == "load":
                return parent
    return None


def log_streams(repo: Repo, module: ir.Module) -> list[Message]:
    """The calls that point Python's logging at a stream, whatever the program's options."""
    named = (call for call in module.find(ir.Call, deep=True) if call.name in ("basicConfig", "StreamHandler"))
    streams = ((call, call.argument(0, "stream")) for call in named if not call.enclosing(ir.If) or _is_in_main(call))
    return [Message(call, channel) for call, stream in streams if stream and (channel := _descriptor(repo, stream))]


def _is_in_main(call: ir.Call) -> bool:
    guard = call.enclosing(ir.If)
    return guard is not None and "__main__" in guard.test.text


def redirects_output(module: ir.Module) -> bool:
    """Whether the program sends what it prints somewhere other than standard output."""
    return bool(_REDIRECTS.search(module.text))


def picks_lines(repo: Repo, decode: Node) -> bool:
    """Whether the host parses one chosen part of the output, or skips the lines that are not JSON."""
    feeders = feeders_of(repo, decode.args[0]) if isinstance(decode, ir.Call) else []
    attempt = decode.enclosing(ir.Try)
    is_skipping = bool(attempt and not any(_GIVES_UP.search(handler.text) for handler in attempt.handlers))
    return is_skipping or any(_PICKS.search(each.text) for each in feeders)
