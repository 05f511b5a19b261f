from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, next_call, place_of, rule
from bughunt.api.processes import Handle, Spawn, is_tooling, piped_streams, spawns, streams_of


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns, is_unproven=True)
def undrained_pipe(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """The host waits for a child whose piped output nobody is reading.

    Why it breaks: a pipe holds about 64 KB. Once it is full the child blocks in its write, and so never exits.

    Fires on: a piped stream that is never read, or read only after `wait()` or after the other stream has ended.

    Quiet on: `communicate`, `subprocess.run`, ignored or inherited streams, a stream handed to other code, and a Node
    child whose standard error alone is read. It is low where little output is to be expected.
    """
    child, piped = spawn.child(repo), piped_streams(repo, spawn)
    if spawn.model.role == "remote" or (spawn.waits and spawn.model.get("gives") != "status"):
        return
    if child.escapes or child.calls("communicate") or is_tooling(spawn.call.module):
        return
    streams = {name: streams_of(repo, child, name) for name in piped}
    whole_reads = [call for stream in streams.values() for call in stream.calls("read", "readlines", "readline")]
    waits = [*child.calls("wait"), *child.listeners("close", "exit"), *whole_reads, *[spawn.call] * spawn.waits]
    for name, stream in streams.items():
        uses = [use for use in stream.mentions if (call := next_call(use)) is None or call.name != "setEncoding"]
        if spawn.call.is_python:
            looped = [use for other in streams.values() for use in other.mentions if isinstance(use.parent, ir.Loop)]
            blockers = [each for each in (*waits, *looped) if not any(each.contains(use) for use in uses)]
            is_stuck = any(all(_is_before(each, use) for use in uses) for each in blockers)
        else:
            is_stuck = bool(waits or any(each.mentions for each in streams.values())) and not uses
        if is_stuck and (spawn.call.is_python or name == "stderr" or not streams_of(repo, child, "stderr").mentions):
            is_slight = spawn.is_instant or _expects_little(spawn, list(streams.values()), child.listeners("close"))
            yield Finding(
                spawn.call,
                bug=f"`{name}` of {spawn.label} is a pipe that is not read while the host waits",
                trigger=f"{spawn.label} writes more to `{name}` than the pipe holds: it blocks, and "
                f"{place_of(spawn.call)} waits for ever",
                remedy="use `communicate()`, or do not pipe the stream"
                if spawn.call.is_python
                else f'listen to `{name}`, or set it to "ignore" or "inherit" in `stdio`',
                subject=f"{spawn.label} {name}",
                severity=Severity.LOW if is_slight else None,
            )
            return


def _expects_little(spawn: Spawn, streams: list[Handle], closes: list[ir.Call]) -> bool:
    """Its output is wanted only as the message of a failure, or is piped only by default and nothing awaits its end."""
    uses = [use for stream in streams for use in stream.mentions]
    if spawn.call.is_python:
        return bool(uses) and all(
            isinstance(use.statement.parent.parent, ir.If) for use in uses if use.statement.parent
        )
    return not uses and "stdio" not in spawn.options.values and not closes


def _is_before(blocker: ir.Node, use: ir.Node) -> bool:
    return blocker.scope is use.scope and blocker.end <= use.start and blocker.statement is not use.statement
