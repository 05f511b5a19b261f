from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, is_endless, quoted, reaching, rule
from bughunt.api.processes import json_role
from bughunt.api.queries import is_in_full_sight

_READS = frozenset({"readline", "recv", "read"})


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Loop)
def end_of_input_ignored(loop: ir.Loop, repo: Repo) -> Iterator[Finding]:
    """An endless read loop does not stop when its input ends.

    Why it breaks: at the end of a pipe or socket `readline` and `recv` return an empty value at once, every time.
    A loop that skips empty values then spins at full speed, and one that parses them crashes.

    Fires on: `while True` around such a read, where an empty result leads to `continue` or is never tested. It is low
    unless the loop parses JSON from standard input, or the code is in full sight.

    Quiet on: a test of the result that leaves the loop, `for line in stream`, and a loop that sleeps to follow a
    growing file.
    """
    if not loop.is_python or not is_endless(loop):
        return
    for read in loop.body.find(ir.Call):
        is_stream = read.name == "readline" or "stdin" in dotted(read.receiver) or (read.name == "recv" and read.args)
        if read.name not in _READS or not is_stream or read.enclosing(ir.Loop) is not loop:
            continue
        assign = read.statement
        if not isinstance(assign, ir.Assign) or assign.operator != "=":
            continue
        tests = [each for each in loop.body.find(ir.If) if _tests_emptiness(each.test, assign)]
        leaves = [each for each in loop.body.find(ir.If) if _leaves(each) and "poll" in each.test.text]
        if leaves or any(_leaves(each) or "sleep" in each.text for each in tests):
            continue
        skips = [each for each in tests if each.find(ir.Jump)]
        parses = [call for call in loop.body.find(ir.Call) if json_role(repo, call) == "decode"]
        is_caught = bool(parses) and (guard := parses[0].enclosing(ir.Try)) is not None and loop.contains(guard)
        if skips or "stdin" in read.text or not _leaves(loop.body):
            crashes = parses and not tests and not is_caught
            if is_caught and not tests and (attempt := parses[0].enclosing(ir.Try)) and _leaves(attempt):
                continue
            yield Finding(
                skips[0] if skips else read,
                bug=f"the loop does not end when {quoted(read)} returns nothing",
                trigger=f"the other end of `{dotted(read.receiver)}` closes or dies: "
                + ("the empty text is parsed, and the worker crashes" if crashes else "the loop spins for ever"),
                remedy=f"leave the loop when {quoted(read)} itself is empty, before stripping it",
                subject=dotted(read.callee),
                severity=None if (parses and "stdin" in read.text) or is_in_full_sight(repo, loop) else Severity.LOW,
                related=[(read, "returns an empty value at the end")] if skips else (),
            )


def _tests_emptiness(test: ir.Node, read: ir.Assign) -> bool:
    for name in (each for each in test.find(ir.Name) if any(binding.site is read for binding in reaching(each))):
        compared = name.enclosing(ir.Op)
        others = compared.operands if compared and compared.operator in ("==", "!=") else []
        is_marker = any(each is not name and isinstance(each, ir.Name) for each in others)
        is_marker = is_marker or (isinstance(name.parent, ir.Call) and name.parent.name == "isinstance")
        if not is_marker and not any(
            isinstance(each, ir.Literal) and each.value and each.text != 'b""' for each in others
        ):
            return True
    return False


def _leaves(node: ir.Node) -> bool:
    breaks = [jump for jump in node.find(ir.Jump) if jump.kind == "break"]
    return any([breaks, node.find(ir.Return), node.find(ir.Raise)]) or any(
        call.name in ("exit", "_exit") for call in node.find(ir.Call)
    )
