from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule
from bughunt.api.processes import Spawn, handle_of, handler_of, is_tooling, spawns


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=spawns, is_unproven=True)
def kill_read_as_success(spawn: Spawn, repo: Repo) -> Iterator[Finding]:
    """The test of a child's exit code passes a child that was killed by a signal.

    Why it breaks: a killed child's code is `null` in Node and negative in Python, so `if (code)` and `returncode > 0`
    both take it for a success.

    Fires on: an exit code that is only tested for truth in Node, for `> 0`, or for `== 1`.

    Quiet on: a comparison with 0, code that also looks at the signal, and a program whose status is an answer, such
    as `grep`.
    """
    if spawn.gives_verdict:
        return
    child = spawn.child(repo)
    handlers = [handler for each in child.listeners("close", "exit") if (handler := handler_of(repo, each))]
    signals = [param.target for handler in handlers for param in handler.params[1:2]]
    if child.parts("signal", "signalCode", "killed") or handle_of(repo, *signals).mentions[len(signals) :]:
        return
    codes = [*child.parts("returncode", "status"), *(each.params[0].target for each in handlers if each.params)]
    tests = [test for use in handle_of(repo, *codes).mentions if (test := _test_of(use))]
    if tests and all(_misses_kill(test) for test in tests) and not is_tooling(spawn.call.module):
        value = "negative" if spawn.call.is_python else "`null`"
        yield Finding(
            tests[0],
            bug=f"{quoted(tests[0])} does not hold for a child that was killed",
            trigger=f"{spawn.label} is killed by a timeout or for want of memory: its code is {value}, "
            "and its partial output counts as a success",
            remedy="treat every code other than 0 as a failure",
            subject=spawn.label,
        )


def _test_of(use: ir.Node) -> ir.Node | None:
    parent = use.parent
    if isinstance(parent, ir.Op) and parent.operator in ("==", "!=", ">", ">=", "<", "in", "not in"):
        return parent
    is_condition = isinstance(parent, ir.Op) and parent.operator in ("not", "and", "?:") and parent.operands[0] is use
    return use if is_condition or isinstance(parent, ir.If) else None


def _misses_kill(test: ir.Node) -> bool:
    if not isinstance(test, ir.Op):
        return not test.is_python
    return (test.operator, test.operands[-1].text) in ((">", "0"), (">=", "1"), ("==", "1"))
