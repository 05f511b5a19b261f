from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, callee_of, dotted, ir, place_of, quoted, rule
from bughunt.api.processes import (
    STDERR,
    STDOUT,
    hosts_of,
    is_child_program,
    log_streams,
    outputs_of,
    picks_lines,
    received_by_child,
    received_by_host,
    redirects_output,
    script_of,
    spawns,
)

_NAMES = {1: "standard output", 2: "standard error"}


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Module)
def log_on_protocol_channel(module: ir.Module, repo: Repo) -> Iterator[Finding]:
    """Logs and replies share a channel, or the two sides use different ones.

    Why it breaks: the host parses whatever arrives as JSON, so one line of other text fails the call.

    Fires on: a child that prints text, points its logging, or runs others' code, on the channel that carries its JSON;
    a host that mixes standard error into what it parses; a child that replies on one descriptor while the host parses
    another.

    Quiet on: logs on standard error, replies on their own descriptor, a child that redirects its output, a host
    that picks out one line or skips those that are not JSON, unless the child's two streams share a pipe, and a
    message before a failing exit.
    """
    for spawn in spawns(repo, module):
        received, script = received_by_host(repo, spawn), script_of(repo, spawn)
        channels = {message.channel for message in received}
        is_merged = dotted(spawn.options.values.get("stderr")).endswith("STDOUT")
        by_node = [{each.channel for each in received if each.node is message.node} for message in received]
        is_joined = {STDOUT, STDERR} in by_node and not picks_lines(repo, received[0].node)
        if STDOUT in channels and (is_merged or is_joined):
            yield _finding(received[0].node, f"standard error of {spawn.label} is mixed into the JSON", "a warning")
        outputs = outputs_of(repo, script) if script and received else []
        replies = [each for each in outputs if each.value and each.channel != STDERR]
        if replies and channels.isdisjoint(each.channel for each in replies):
            used, parsed = (_NAMES.get(n, f"descriptor {n}") for n in (replies[0].channel, received[0].channel))
            yield Finding(
                replies[0].call,
                bug=f"the reply is written to {used}, but `{module.path}` parses {parsed}",
                trigger=f"any call through {place_of(spawn.call)}: the reply never reaches the parser",
                remedy=f"write the reply to {parsed}",
                subject="channel",
                related=[(received[0].node, f"parses {parsed}")],
            )
        elif script and STDOUT in channels and not picks_lines(repo, received[0].node):
            yield from _noise(script, repo, [(received[0].node, "parses standard output")])
    if is_child_program(repo, module) and received_by_child(repo, module) and not hosts_of(repo, module.path):
        yield from _noise(module, repo, [])


def _noise(script: ir.Module, repo: Repo, related: list[tuple[ir.Node, str]]) -> Iterator[Finding]:
    outputs = [each for each in outputs_of(repo, script) if each.channel == STDOUT]
    if not any(each.value for each in outputs) or redirects_output(script):
        return
    for output in (each for each in outputs if each.is_log and not _fails_next(each.call)):
        bug = f"{quoted(output.call)} writes text to standard output, which carries the JSON reply"
        yield _finding(output.call, bug, "this line")._replace(related=related)
    does_log = script.holds(b".info(", b".warning(")
    for stream in (each.node for each in log_streams(repo, script) if does_log and each.channel == STDOUT):
        bug = "logging is pointed at standard output, which carries the JSON reply"
        yield _finding(stream, bug, "any log record")._replace(related=related)
    for call in script.find(ir.Call, deep=True):
        if printed := _printed_by_import(call, repo):
            bug = f"{quoted(call.callee)} writes text to standard output, which carries the JSON reply"
            yield _finding(call, bug, quoted(printed))._replace(related=[(printed, "prints here"), *related])
        if dotted(call.callee) in ("exec", "runpy.run_path"):
            bug = f"{quoted(call)} runs other code while standard output carries the JSON reply"
            yield _finding(call, bug, "a line from that code")._replace(related=related)


def _printed_by_import(call: ir.Call, repo: Repo) -> ir.Call | None:
    """A line of text that a function of another file prints whenever it is called."""
    callee = callee_of(repo, call)
    if callee is None or callee.module is call.module:
        return None
    logs = (each.call for each in outputs_of(repo, callee.module) if each.channel == STDOUT and each.is_log)
    return next((each for each in logs if each.parent is callee.body and not _fails_next(each)), None)


def _fails_next(call: ir.Call) -> bool:
    block = call.statement.parent
    last = block.statements[-1] if isinstance(block, ir.Block) else call
    return isinstance(last, ir.Raise) or (isinstance(last, ir.Call) and last.name == "exit" and "(1)" in last.text)


def _finding(node: ir.Node, bug: str, noise: str) -> Finding:
    return Finding(
        node,
        bug=bug,
        trigger=f"the child prints {noise} during a call: the host cannot parse the reply",
        remedy="keep logs on standard error and apart from the reply, or send replies on descriptor 3",
        subject=noise,
    )
