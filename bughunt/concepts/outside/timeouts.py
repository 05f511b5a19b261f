"""Whether an outside call can wait without limit.

A model of the topic "outside" lists in `limits_every_job` the queues that end a slow job by default.
"""

from __future__ import annotations

from typing import cast

from bughunt.concepts.outside.calls import TOPIC, OutsideCall, outside_call
from bughunt.concepts.processes.tasks import limits_job_time, task_decorator
from bughunt.core.naming import words
from bughunt.resolve.calls import names_listed
from bughunt.resolve.constants import Options, call_options, options_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of, origin_of
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_null, root_of

_PATIENCE_SECONDS = 60
_FEWEST_FOR_A_POLICY = 20
_DEADLINE_WORDS = frozenset({"timeout", "race", "deadline"})


def lacks_timeout(repo: Repo, outside: OutsideCall) -> bool:
    """True only when the call, its client, the code around it and the repository's defaults all set none."""
    call, model = outside.node, outside.model
    keys, position = model.get("timeout", ()), model.get("timeout_at")
    options = _options(repo, call, position)
    if call.is_python and "timeout" in options.values:
        return is_null(options.values["timeout"])
    if call.is_python and call.receiver and options.lacks(*keys) and _is_switched_off(repo, call.receiver):
        return not _has_deadline_around(call)
    if model.get("default_seconds", _PATIENCE_SECONDS + 1) <= _PATIENCE_SECONDS or not options.lacks(*keys):
        return False
    if call.is_python and position is not None and len(call.args) > position:
        return False
    if _has_deadline_around(call) or (call.receiver and not _client_lacks(repo, call.receiver, keys)):
        return False
    return not any(repo.mentioning(text, call.module.language) for text in model.library.data.get("defaults", ()))


def _options(repo: Repo, call: ir.Call, position: int | None) -> Options:
    is_bare_url = position is None and len(call.args) == 1 and "url" in call.args[0].text.lower()[-4:]
    return Options({}, True) if is_bare_url and not call.is_python else call_options(repo, call, position)


def _client_of(repo: Repo, receiver: Node) -> Node:
    variable = variable_of(receiver)
    site = variable.own[0].site if variable else None
    return site.value if isinstance(site, ir.With) else definition_of(repo, receiver)


def _is_switched_off(repo: Repo, receiver: Node) -> bool:
    """Whether the client is made with `timeout=None`, or with a timeout object that holds nothing else."""
    client = _client_of(repo, receiver)
    limit = client.argument(None, "timeout") if isinstance(client, ir.Call) else None
    parts = [*limit.args, *(each.value for each in limit.keywords)] if isinstance(limit, ir.Call) else [limit]
    return limit is not None and bool(parts) and all(map(is_null, parts))


def _client_lacks(repo: Repo, receiver: Node, keys: list[str]) -> bool:
    """Whether the receiver is the library itself, or a client that is made in sight and given no timeout."""
    client = _client_of(repo, receiver)
    if not isinstance(client, ir.Call):
        return isinstance(root := root_of(receiver), ir.Name) and _is_library(root)
    if client.name in ("require", "publish"):
        return True
    options = call_options(repo, client) if client.is_python else options_of(repo, client.argument(0))
    is_adjusted = client.module.holds(b".mount(", b".defaults.timeout", b".interceptors.")
    return (
        client.name.lower() in ("session", "create", "extend", "clientsession")
        and options.lacks(*keys)
        and not is_adjusted
    )


def _is_library(name: ir.Name) -> bool:
    variable = variable_of(name)
    return name.id != "this" and (variable is None or isinstance(variable.own[0].site, ir.Import))


def _has_deadline_around(call: ir.Call) -> bool:
    for node in call.ancestors():
        wrappers = (
            [node.value] if isinstance(node, ir.With) else node.decorators if isinstance(node, ir.Function) else [node]
        )
        for wrapper in wrappers:
            if isinstance(wrapper, ir.Call) and (
                wrapper.name == "wait_for" or _DEADLINE_WORDS & set(words(wrapper.name))
            ):
                return True
            if isinstance(wrapper, ir.Call) and any((f.key or "").endswith("time_limit") for f in wrapper.keywords):
                return True
    return False


@memoised
def mostly_sets_no_limit(repo: Repo, client: str, language: Language) -> bool:
    """Whether a great many files, and most that call this client, never pass a timeout."""
    texts = [text for text in map(repo.text, repo.mentioning(client, language)) if f"{client}." in text]
    callers = (text for text in texts if f"{client}.get(" in text or f"{client}.post(" in text)
    unbounded = sum("timeout=" not in text and "timeout:" not in text for text in callers)
    return unbounded >= _FEWEST_FOR_A_POLICY and 2 * unbounded > len(texts)


def follows_another_wait(repo: Repo, outside: OutsideCall) -> bool:
    """Whether an earlier call of its function has no limit either, and so is the one to report."""
    call = outside.node
    earlier = (each for each in call.scope.find(ir.Call) if each.end <= call.start and can_follow(each, call))
    return any((other := outside_call(repo, each)) and lacks_timeout(repo, other) for each in earlier)


def seconds_allowed(repo: Repo, outside: OutsideCall) -> int | None:
    """The library's own limit, unless the call or its client takes it away."""
    call = outside.node
    is_lifted = call.argument(None, "timeout") or (call.receiver and _is_switched_off(repo, call.receiver))
    return None if is_lifted else cast("int | None", outside.model.get("default_seconds"))


def ends_slow_job(repo: Repo, task: ir.Function) -> bool:
    decorator = task_decorator(repo, task)
    package = origin_of(repo, decorator).partition(".")[0] if decorator else ""
    is_by_default = package in names_listed(repo, TOPIC, "limits_every_job")
    return is_by_default or limits_job_time(repo, task)
