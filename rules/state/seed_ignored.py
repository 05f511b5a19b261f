from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, model_of, place_of, quoted, rule, variable_of, words
from bughunt.api.state import calls_in_role, global_seedings


def _unseeded(repo: Repo, within: ir.Node) -> list[ir.Call]:
    made = [call for call in calls_in_role(repo, within, "generator") if not (call.args or call.keywords)]
    return [*calls_in_role(repo, within, "draw"), *(call for call in made if not call.module.holds(b".seed("))]


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=_unseeded)
def seed_ignored(draw: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A function is given a seed, and draws from the global generator all the same.

    Why it breaks: the same seed gives different results, so a variant or shuffle cannot be reproduced.

    Fires on: a global draw, or a generator made with no seed, where the seed parameter is unused, or only makes a
    generator that this draw bypasses.

    Quiet on: seeding the global generator first; a draw that picks the seed when none was given.
    """
    if draw.name == "shuffle" and len(draw.args) > 1:
        return  # It is given its own source of numbers.
    functions = [each for each in draw.ancestors() if isinstance(each, ir.Function)]
    param = next((p for each in functions for p in each.params if words(p.name)[-1:] in (("seed",), ("rng",))), None)
    variable = variable_of(param.target) if param else None
    if param is None or variable is None or len(variable.bindings) > 1 or global_seedings(repo, param.scope):
        return
    if any(not isinstance(use.parent, ir.Call | ir.Member) or use.statement is draw.statement for use in variable.uses):
        return  # The seed is tested or passed along in some other way.
    if any(isinstance(use.parent, ir.Call) and not isinstance(use.parent.parent, ir.Assign) for use in variable.uses):
        return  # A helper may seed the global generator with it.
    if _unseeded(repo, param.scope)[0] is draw and (model := model_of(repo, draw, "state")):
        yield Finding(
            draw,
            bug=f"{quoted(draw.callee)} is not seeded, and ignores `{param.name}`",
            trigger=f"call {place_of(param)} twice with the same `{param.name}`: the results differ",
            remedy=f"draw from {model.get('own_generator')}",
            subject=param.name,
        )
