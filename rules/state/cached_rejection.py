from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, definition_of, dotted, ir, place_of, quoted, rule
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.failures import can_reject, is_script
from bughunt.api.state import Memo, is_container, memos


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=memos)
def cached_rejection(memo: Memo, repo: Repo) -> Iterator[Finding]:
    """A promise is cached, and stays cached when it rejects.

    Why it breaks: one passing failure is replayed to every later caller until the process restarts.

    Fires on: a promise that can reject, stored in a long-lived map or variable from which nothing ever removes it.

    Quiet on: any `delete`, `clear` or reset of the container; a promise with its own `catch`; a cache that expires
    entries; loading a module.
    """
    module, spelled = memo.node.module, dotted(memo.container)
    promise = definition_of(repo, memo.value)
    if module.is_python or not isinstance(promise, ir.Call) or "import(" in promise.text or is_script(module):
        return
    if not is_pending(repo, promise) or not can_reject(repo, promise) or runs_in_browser(repo, module):
        return
    made_as = definition_of(repo, memo.container)
    if memo.key is not None and not is_container(made_as):
        return
    removals = [
        c for c in module.find(ir.Call, deep=True) if c.name in ("delete", "clear") and dotted(c.receiver) == spelled
    ]
    resets = [
        a
        for a in module.find(ir.Assign, deep=True)
        if a is not memo.node and a.function and dotted(a.target).removesuffix("[]") == spelled
    ]
    if removals or resets or f"delete {spelled}".encode() in module.source:
        return
    yield Finding(
        memo.node,
        bug=f"the promise of {quoted(promise.callee)} stays in `{spelled}` even when it rejects",
        trigger=f"{quoted(promise.callee)} fails once: "
        f"every later call of {place_of(memo.node)} gets that failure, until a restart",
        remedy=f"remove it from `{spelled}` in a `catch` or `finally` on the promise",
        subject=spelled,
    )
