"""Whether a host looks at how its child ended."""

from __future__ import annotations

from bughunt.concepts.failures.handlers import is_logging
from bughunt.concepts.handles import Handle, handle_of, handler_of
from bughunt.concepts.processes.spawns import Spawn, has_varying_arguments
from bughunt.core.pattern import Pattern
from bughunt.facts.processes.serving import served_by
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted, is_discarded, string_of

_SUCCESS = Pattern(r"true|\W(ok|success|done)\W|\{\W*(status\W+(ok|success|done)|(ok|success)\W+true)\b.*")
_STATUS = ("returncode", "check_returncode", "status", "exitCode", "stderr", "poll")


def status_ignored_at(repo: Repo, spawn: Spawn) -> ir.Node | None:
    """The listener or call that carries on however the child ended."""
    if spawn.gives_verdict:
        return None
    return _blind_listener(repo, spawn) or _blind_wait(repo, spawn) or _blind_use(repo, spawn)


def _blind_wait(repo: Repo, spawn: Spawn) -> ir.Node | None:
    """`await once(child, "close")`, which resolves for any exit code."""
    child = spawn.child(repo)
    wait = child.escapes[0].parent if spawn.is_emitter and len(child.escapes) == 1 else None
    if not (isinstance(wait, ir.Call) and wait.name == "once" and string_of(wait.argument(1)) in ("close", "exit")):
        return None
    is_watched = child.parts("exitCode", "kill", "stderr") or child.listeners("close", "exit")
    return wait if is_discarded(wait) and not is_watched and not spawn.is_instant else None


def _blind_listener(repo: Repo, spawn: Spawn) -> ir.Node | None:
    child = spawn.child(repo)
    if spawn.callback:
        used = [bool(handle_of(repo, param.target).mentions[1:]) for param in spawn.callback.params]
        is_blind = used[1:2] == [True] and not any(used[2:])
        return spawn.call if is_blind and (not used[0] or _resolves_after_logging(repo, spawn)) else None
    ends = [(each, handler_of(repo, each)) for each in child.listeners("close", "exit")]
    if child.parts("exitCode") or any(not handler or _tests_code(repo, handler) for _, handler in ends):
        return None
    for listener, handler in ends if not child.calls("kill") else ():
        answers = (
            [call for call in handler.find(ir.Call) if call.name in ("resolve", "json", "send")] if handler else []
        )
        if handler and answers and not any(handler.contains(test) for test, _ in conditions_at(answers[0])):
            return None if answers[0].name == "send" and "res" not in dotted(answers[0].receiver) else listener
    return None


def _resolves_after_logging(repo: Repo, spawn: Spawn) -> bool:
    """The callback only logs its error, and then settles a promise with the bare output."""
    if spawn.callback is None or spawn.is_probe:
        return False
    error, output = (handle_of(repo, param.target).mentions[1:] for param in spawn.callback.params[:2])
    steps = (use.statement for use in output)
    is_handed_on = all(isinstance(each, ir.Call) and each.name == "resolve" for each in steps)
    return is_handed_on and all(map(_is_only_logged, error))


def _tests_code(repo: Repo, handler: ir.Function) -> bool:
    uses = (use for param in handler.params for use in handle_of(repo, param.target).mentions[1:])
    return not all(map(_is_only_logged, uses))


def _is_only_logged(use: ir.Node) -> bool:
    step = use.statement
    if isinstance(step, ir.If):
        return step.otherwise is None and all(map(is_logging, step.then.statements))
    return is_logging(step)


def _blind_use(repo: Repo, spawn: Spawn) -> ir.Node | None:
    child = spawn.child(repo)
    if spawn.is_emitter or spawn.model.get("raises") or child.escapes or child.parts(*_STATUS):
        return None
    if any(not is_discarded(call) for call in child.calls("wait")):
        return None
    if child.calls("communicate") or (spawn.waits and child.parts("stdout")):
        later = (each for each in spawn.call.scope.find(ir.Raise) if each.start >= spawn.call.end)
        is_validated = any(not each.enclosing(ir.Catch) and not _is_for_failed_start(child, each) for each in later)
        is_told = _hands_on_errors(repo, child) and not _passes_for_success(spawn)
        return None if is_validated or spawn.is_probe or is_told else spawn.call
    is_dropped = bool(child.calls("wait")) and not child.calls("kill", "terminate")
    is_only_started = {key for key, _ in child.keyed()} == {"error"}
    if not (is_dropped or (spawn.waits and (is_discarded(spawn.call) or is_only_started))):
        return None
    if _product_is_used(spawn) or _passes_for_success(spawn):
        return spawn.call
    is_work = not spawn.is_instant and (spawn.is_open_ended or has_varying_arguments(repo, spawn))
    return spawn.call if is_work and served_by(repo, spawn.call) else None


def _is_for_failed_start(child: Handle, step: ir.Raise) -> bool:
    guard = step.enclosing(ir.If)
    return guard is not None and guard.then.contains(step) and guard.test in child.parts("error")


def _hands_on_errors(repo: Repo, child: Handle) -> bool:
    """Whether the second result of `communicate`, which is standard error, is used."""
    pairs = (call.statement for call in child.calls("communicate"))
    targets = (each.target for each in pairs if isinstance(each, ir.Assign))
    return any(handle_of(repo, each.items[-1]).mentions[1:] for each in targets if isinstance(each, ir.List))


def _passes_for_success(spawn: Spawn) -> bool:
    """The function ends by saying that all went well, or is a runner that ends with its caller's command."""
    function = spawn.call.function
    last = function.body.statements[-1] if function else None
    if isinstance(last, ir.Return):
        return last.value is not None and bool(_SUCCESS.fullmatch(last.value.text))
    is_runner = function is not None and function.name.lstrip("_").startswith("run")
    return is_runner and last is spawn.call.statement and isinstance(spawn.argv[0], ir.Name)


def _product_is_used(spawn: Spawn) -> bool:
    """Whether the function goes on to open or return a path that the child was given, and never looks for it first."""
    given = {each.text for each in spawn.argv[1:] if isinstance(each, ir.Name)}
    later = [each for each in spawn.call.scope.find(ir.Name) if each.start >= spawn.call.end and each.id in given]
    user = later[0].parent if later else None
    return isinstance(user, ir.Return) or (isinstance(user, ir.Call) and user.name in ("open", "readFileSync"))
