from collections.abc import Iterator

from bughunt.api import Finding, Language, Repo, Seam, Severity, dotted, ir, model_of, place_of, quoted, rule
from bughunt.api.failures import is_script


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=ir.Call)
def blocking_call_refused(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A coroutine makes a call that raises whenever an event loop is running.

    Why it breaks: Django's synchronous queries raise `SynchronousOnlyOperation` in an async context, and `asyncio.run`
    raises `RuntimeError` inside a running loop.

    Fires on: such a call written directly in an `async def`. It is low in a script.

    Quiet on: a queryset that is only built; a call in a nested plain function, which `sync_to_async` may run; a project
    that sets `DJANGO_ALLOW_ASYNC_UNSAFE` in its code, or uses `nest_asyncio`.
    """
    if not (call.is_python and call.function and call.function.is_async) or isinstance(call.parent, ir.Await):
        return
    model = model_of(repo, call, "asynchrony")
    if model is None or model.role != "refuses_loop":
        return
    if repo.mentioning(str(model.get("lifted_by")), Language.PYTHON):
        return
    yield Finding(
        call,
        bug=f"`{dotted(call.callee)}` cannot be called from a coroutine",
        trigger=f"any run of {place_of(call)} that reaches {quoted(call)}: it raises {model.get('raises')}",
        remedy=str(model.get("instead")).format(name=call.name),
        subject=call.name,
        severity=Severity.LOW if is_script(call.module) else None,
    )
