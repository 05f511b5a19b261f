"""Jobs, mail, webhooks and events.

A role of the topic "effects" is the thing sent: "job", "mail", "webhook", "socket event" or "message".
A "signal" only looks like one: its receivers run in place.
A library's `postponed_by` lists the options and methods that hold a job back for a while.
Its `in_process` lists look-alike packages whose queues run a function in the caller's own process.
An HTTP request is a webhook when its address or its function says so, or when it is a POST whose answer is dropped.
"""

from __future__ import annotations

from bughunt.concepts.outside.calls import outside_call
from bughunt.core.naming import words
from bughunt.resolve.calls import callee_of, imported_packages, model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, is_discarded, symbol_of

TOPIC = "effects"
_SENDS = frozenset({"send", "trigger", "dispatch", "enqueue", "queue", "deliver", "fire", "publish"})
_HOOK_WORDS = frozenset({"webhook", "webhooks", "hook", "hooks", "notify", "slack", "callback"})
_THINGS = {
    **dict.fromkeys(("mail", "email", "emails"), "mail"),
    **dict.fromkeys(("webhook", "webhooks"), "webhook"),
    **dict.fromkeys(("job", "jobs", "task"), "job"),
    **dict.fromkeys(("sms", "notification"), "message"),
}


@memoised
def outside_effect_of(repo: Repo, call: ir.Call) -> str | None:
    """What this very call sends. A recogniser for `effects_of`.

    A function whose body is out of sight is taken at its name, such as `send_welcome_email`.
    """
    if model := model_of(repo, call, TOPIC):
        is_local = model.role == "signal" or _is_run_in_place(repo, call, model.library.data.get("in_process", []))
        return None if is_local or _is_own(repo, call) else model.role
    if (request := outside_call(repo, call)) and request.kind == "http":
        said = words(symbol_of(call)) + words(request.url.text[:200] if request.url else "")
        is_notice = not _HOOK_WORDS.isdisjoint(said) or (request.verb == "post" and is_discarded(call))
        return "webhook" if request.changes_something and is_notice else None
    name = words(call.name)
    if call.is_new or not name or name[0] not in _SENDS:
        return None
    named = (*reversed(name), *words(dotted(call.receiver))[-2:])
    thing = next((_THINGS[word] for word in named if word in _THINGS), None)
    return thing if thing and not _is_own(repo, call) else None


def _is_run_in_place(repo: Repo, call: ir.Call, packages: list[str]) -> bool:
    """Whether the caller waits for a function that it hands to an in-process queue. A job would carry data."""
    if not packages or not call.args or not isinstance(call.parent, ir.Await | ir.Return):
        return False
    is_lone_name = len(call.args) == 1 and isinstance(call.args[0], ir.Name)
    return isinstance(call.args[0], ir.Function) or (
        is_lone_name and any(each in imported_packages(repo, call.module) for each in packages)
    )


def _is_own(repo: Repo, call: ir.Call) -> bool:
    """Whether the repository has the code that runs, and not just an abstract method."""
    callee = callee_of(repo, call)
    return callee is not None and any(not isinstance(each.parent, ir.Raise) for each in callee.find(ir.Call))
