from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, rule, words
from bughunt.api.processes import Buffer, buffer_groups, feeders_of, spawns, streams_of
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=buffer_groups)
def buffer_not_reset(group: list[Buffer], repo: Repo) -> Iterator[Finding]:
    """A reused caller or worker collects a child's output in a buffer that it never empties.

    Why it breaks: each call's result then includes the output of all earlier calls, which may be another user's, and
    the buffer grows without bound.

    Fires on: a field or top-level variable that is appended to and read but never assigned again, when it is filled
    beside a field that is emptied for each call, or outlives the call that it answers; a field that only some replies
    set, and that is left out where its namesakes are emptied; one `StringIO` that captures what a worker prints for
    every request. One that only grows may be a log or a total, and is low unless the code is in full sight.

    Quiet on: a field that any method assigns, clears or cuts, a log of standard error alone, and a caller that serves
    one call.
    """
    for buffer in filter(lambda each: each.is_read, group):
        name, blocks = buffer.name, {step.statement.parent for step in buffer.growths}
        twins = [each for each in group if each.resets and blocks & {step.statement.parent for step in each.growths}]
        if buffer.growths and not buffer.resets and (twins or _serves_many_calls(buffer, repo)):
            yield Finding(
                twins[0].resets[-1] if twins else buffer.growths[0],
                bug=f"`{name}` collects the child's output but is never emptied"
                + (f", unlike `{twins[0].name}`" if twins else ""),
                trigger=f"two calls on one {_host(buffer)}: the second's `{name}` still holds the first's output",
                remedy=f"empty `{name}` at the start of each call",
                subject=name,
                related=[(buffer.growths[0], "grows here")] if twins else (),
                severity=None if is_in_full_sight(repo, buffer.growths[0]) else Severity.LOW,
            )
        elif emptied := _emptied_without(buffer, group):
            yield Finding(
                emptied[-1][1],
                bug=f"`{name}` is not emptied for each call, unlike `{emptied[0][0]}` and `{emptied[-1][0]}`",
                trigger=f"one reply sets `{name}` and the next does not: that call on the {_host(buffer)} gets "
                "the earlier output",
                remedy=f"empty `{name}` here too",
                subject=name,
                related=[(buffer.resets[0], "set only here")],
            )


def _host(buffer: Buffer) -> str:
    return f"`{buffer.holder.name}`" if isinstance(buffer.holder, ir.Class) else "child"


def _emptied_without(buffer: Buffer, group: list[Buffer]) -> list[tuple[str, ir.Node]]:
    """For one that only some replies set, the place where two or more of its namesakes are emptied together."""
    if not buffer.resets or buffer.emptyings or not all(each.enclosing(ir.If) for each in buffer.resets):
        return []
    namesakes = (each for each in group if words(each.name)[0] == words(buffer.name)[0])
    emptied = [(each.name, node) for each in namesakes for node in each.emptyings]
    together = [(name, node) for name, node in emptied if node.statement.parent is emptied[0][1].statement.parent]
    return together if len(dict(together)) >= 2 else []


def _serves_many_calls(buffer: Buffer, repo: Repo) -> bool:
    if isinstance(buffer.holder, ir.Loop):
        return True
    children = [each for each in spawns(repo, buffer.holder.module) if buffer.holder.contains(each.call)]
    writes = [call for each in children for call in streams_of(repo, each.child(repo), "stdin").calls("write")]
    is_output = any("stdout" in each.text or "stdio" in each.text for each in feeders_of(repo, buffer.growths[0]))
    is_log = "stderr" in buffer.name.lower()
    starters = (each for child in children for each in child.call.ancestors() if isinstance(each, ir.Function))
    has_child_per_call = any(each.name and each.params and _answers_with(each, buffer) for each in starters)
    is_reused = has_child_per_call or any(call.scope is not children[0].call.scope for call in writes)
    return is_output and not is_log and is_reused


def _answers_with(method: ir.Function, buffer: Buffer) -> bool:
    answers = (each for each in method.find(ir.Call, deep=True) if each.name == "resolve")
    return any(buffer.name in argument.text for each in answers for argument in each.args)
