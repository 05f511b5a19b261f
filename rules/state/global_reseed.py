from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, is_null, place_of, quoted, rule, words
from bughunt.api.failures import is_script
from bughunt.api.state import calls_in_role, global_seedings

_MEANT_GLOBALLY = frozenset(
    {"main", "seed", "reseed", "setup", "init", "train", "worker", "reproducible", "deterministic"}
)


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=global_seedings, is_unproven=True)
def global_reseed(seeding: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A function seeds the generator that the whole process shares.

    Why it breaks: all later draws, by any code, become predictable, and concurrent callers disturb each other's
    sequence.

    Fires on: `random.seed(value)` or NumPy's, or `seedrandom` on `Math`, inside an ordinary function.

    Quiet on: seeding with no value; restoring the state afterwards; a forked child; functions named for seeding or
    set-up; scripts.
    """
    function, module = seeding.function, seeding.module
    if function is None or not seeding.args or is_null(seeding.args[0]) or is_script(module):
        return
    if not _MEANT_GLOBALLY.isdisjoint(words(function.name)) or calls_in_role(repo, module, "fork"):
        return
    if any(call.name in ("setstate", "set_state") for call in function.find(ir.Call)) or module.holds(b"__main__"):
        return
    own = "random.Random" if seeding.is_python else "seedrandom"
    yield Finding(
        seeding,
        bug=f"{quoted(seeding)} reseeds the generator that the whole process shares",
        trigger=f"call {place_of(function)} twice with the same {quoted(seeding.args[0])}: "
        "unrelated code then draws the same numbers both times",
        remedy=f"draw from a generator of its own, such as `{own}({seeding.args[0].text})`",
        subject=dotted(seeding.callee),
    )
