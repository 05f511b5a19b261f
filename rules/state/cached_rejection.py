from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    definition_of,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
    variable_of,
    words,
)
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.failures import can_reject, is_script
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import Memo, is_container, memos

_REMOVES = ("delete", "clear", "pop", "popitem")
_IN_FLIGHT = Pattern(r"pending|in_?flight|ongoing")
_PROMISE_TYPE = Pattern(r"(?<!=> )Promise<")
_REMOTE = frozenset({"fetch", "download", "request", "http", "axios", "connect", "connection", "query", "db", "api"})


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=memos)
def cached_rejection(memo: Memo, repo: Repo) -> Iterator[Finding]:
    """A promise is cached, and stays cached when it rejects.

    Why it breaks: one passing failure is replayed to every later caller until the process restarts.

    Fires on: a promise that can reject, or an asyncio task, stored in a long-lived map or variable from which nothing
    ever removes it. It is low unless a map holds work that goes over the network or is named as in flight, or the code
    is in full sight.

    Quiet on: any `delete`, `clear` or reset of the container; a promise with its own `catch`; a cache that expires
    entries; loading a module.
    """
    module, spelled = memo.node.module, dotted(memo.container)
    promise = definition_of(repo, memo.value)
    if not isinstance(promise, ir.Call) or "import(" in promise.text or is_script(module):
        return
    if not _can_fail_later(repo, memo, promise) or runs_in_browser(repo, module):
        return
    made_as = definition_of(repo, memo.container)
    if memo.key is not None and not is_container(made_as):
        return
    removals = [m for m in module.find(ir.Member, deep=True) if m.name in _REMOVES and dotted(m.base) == spelled]
    resets = [
        a
        for a in module.find(ir.Assign, deep=True)
        if a is not memo.node and a.function and dotted(a.target).removesuffix("[]") == spelled
    ]
    if removals or resets or any(f"{word} {spelled}".encode() in module.source for word in ("delete", "del")):
        return
    kind, work = ("task", promise.args[0]) if module.is_python else ("promise", promise.callee)
    yield Finding(
        memo.node,
        bug=f"the {kind} of {quoted(work)} stays in `{spelled}` even when it fails",
        trigger=f"{quoted(work)} fails once: "
        f"every later call of {place_of(memo.node)} gets that failure, until a restart",
        remedy=f"remove it from `{spelled}` when it fails",
        subject=spelled,
        severity=None if _may_pass_on_retry(repo, memo, promise) else Severity.LOW,
    )


def _may_pass_on_retry(repo: Repo, memo: Memo, promise: ir.Call) -> bool:
    """Set-up that fails on its configuration would fail again, so forgetting the failure gains nothing."""
    parts = filter(None, (promise, callee_of(repo, promise)))
    calls = [promise, *(wait.value for part in parts for wait in part.find(ir.Await, deep=True))]
    is_remote = any(not _REMOTE.isdisjoint(words(dotted(call))) for call in calls)
    is_per_item = memo.key is not None and (is_remote or bool(_IN_FLIGHT.search(dotted(memo.container))))
    return is_per_item or is_in_full_sight(repo, memo.node)


def _can_fail_later(repo: Repo, memo: Memo, call: ir.Call) -> bool:
    if call.is_python:
        waits = (wait.value for wait in call.scope.find(ir.Await))
        is_awaited = any(dotted(each).startswith((dotted(memo.container), memo.value.text)) for each in waits)
        return call.name in ("create_task", "ensure_future") and bool(call.args) and is_awaited
    is_named_one = words(dotted(memo.container))[-1:] in (("promise",), ("promises",)) and not callee_of(repo, call)
    return (is_pending(repo, call) or is_named_one or _is_typed_a_promise(repo, memo)) and can_reject(repo, call)


def _is_typed_a_promise(repo: Repo, memo: Memo) -> bool:
    variable = variable_of(memo.container) if memo.key is None else None
    declaration = variable.own[0].site if variable else definition_of(repo, memo.container).statement
    return (variable is not None or memo.key is not None) and bool(_PROMISE_TYPE.search(declaration.text[:200]))
