from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from bughunt.api import (
    Finding,
    Language,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    model_of,
    place_of,
    quoted,
    resolve,
    rule,
    version_of,
)
from bughunt.api.failures import is_script, is_small


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=ir.Call)
def blocking_call_refused(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A coroutine makes a call that raises whenever an event loop is running.

    Why it breaks: Django's synchronous queries raise `SynchronousOnlyOperation` in an async context, and `asyncio.run`
    raises `RuntimeError` inside a running loop.

    Fires on: such a call in an `async def`, or at the start of a plain helper that it calls. It is low in a script, and
    where Django may be older than 3.0, which lets the query run.

    Quiet on: a queryset that is only built; a call in a nested plain function, which `sync_to_async` may run; a project
    that sets `DJANGO_ALLOW_ASYNC_UNSAFE` in its code, or uses `nest_asyncio`.
    """
    if not (call.is_python and call.function and call.function.is_async) or isinstance(call.parent, ir.Await):
        return
    for step in (call, *_first_steps(repo, call)):
        model = model_of(repo, step, "asynchrony")
        if model and model.role == "refuses_loop":
            if not repo.mentioning(str(model.get("lifted_by")), Language.PYTHON):
                instead = str(model.get("instead" if step is call else "instead_of_helper"))
                is_minor = is_script(call.module) or _may_predate(repo, call, model.get("since"))
                yield Finding(
                    call,
                    bug=f"`{dotted(call.callee)}` cannot be called from a coroutine",
                    trigger=f"any run of {place_of(call)} that reaches {quoted(step)}: it raises {model.get('raises')}",
                    remedy=instead.format(name=call.name),
                    subject=call.name,
                    related=[] if step is call else [(step, "is refused here")],
                    severity=Severity.LOW if is_minor else None,
                )
            return


def _may_predate(repo: Repo, call: ir.Call, since: dict[str, Any] | None) -> bool:
    if since is None:
        return False
    if version := version_of(repo, since["package"], call.module.path):
        return version < tuple(since["version"])
    return not (is_small(repo) or repo.mentioning(since["sign"], Language.PYTHON))


def _first_steps(repo: Repo, call: ir.Call) -> list[ir.Call]:
    """The calls that a plain helper makes before any test, such as one for a cached value or a running loop."""
    helper = resolve(repo, call.callee) if call.module.holds(b"django", b"asgiref", b"asyncio.run(") else None
    if not isinstance(helper, ir.Function) or helper.is_async or helper.is_generator:
        return []
    if not all(each.text.endswith("method") for each in helper.decorators):
        return []
    opening = takewhile(lambda each: not isinstance(each, ir.If | ir.Try | ir.Loop), helper.body.statements)
    return [each for statement in opening for each in statement.find(ir.Call) if not each.enclosing(ir.Op)]
