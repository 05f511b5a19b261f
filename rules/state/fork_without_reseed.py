from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, effects_in, ir, model_of, place_of, quoted, resolve, rule
from bughunt.api.state import calls_in_role


def _copied_draw(repo: Repo, call: ir.Call) -> ir.Call | None:
    model = model_of(repo, call, "state")
    return call if model and model.get("survives_fork") else None


def _seeds(module: ir.Module) -> bool:
    return any("seed" in call.name for call in module.find(ir.Call, deep=True))


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=lambda repo, module: calls_in_role(repo, module, "fork"))
def fork_without_reseed(fork: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Forked children draw from NumPy's global generator without reseeding it.

    Why it breaks: each child starts with a copy of the parent's state, so they all draw the same numbers.

    Fires on: `os.fork`, or a process pool's task, that reaches `numpy.random` in a file that never seeds.

    Quiet on: the standard `random`, which reseeds itself after a fork; the `spawn` start method; any seeding.
    """
    source = fork.module.source
    if _seeds(fork.module) or b"spawn" in source or b"forkserver" in source:
        return
    task = fork.argument(0, "target")
    worker = resolve(repo, task) if task else fork.scope
    if not isinstance(worker, ir.Scope) or (task and _seeds(worker.module)):
        return
    draws = [each for each in effects_in(repo, worker, _copied_draw) if task or each.calls[0].start > fork.start]
    if draws:
        yield Finding(
            fork,
            bug=f"children forked here call {quoted(draws[0].call.callee)} with the parent's generator state",
            trigger=f"two children of {place_of(fork)} run: both draw the same numbers",
            remedy="call `numpy.random.seed()` in each child, or hand each its own `default_rng`",
            subject=fork.name,
            related=[(draws[0].call, "the draw")],
        )
