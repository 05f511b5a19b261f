"""Sets the variable to None before the `try`, and tests it where the handler or `finally` tidies up."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from bughunt.api import Finding, Repo, dotted, ir, root_of, unawaited
from bughunt.api.failures import Unset, is_tidying
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.statements import following, guarded
from bughunt.fixes.unset import is_set, preset


def fix(repo: Repo, finding: Finding, unset: Unset) -> Iterator[Edit]:
    use, statement = unset.use, unset.use.statement
    attempts = (each for each in use.ancestors() if isinstance(each, ir.Try) and each.body.contains(unset.binding.site))
    attempt = next((each for each in attempts if not each.body.contains(use)), None)
    call = unawaited(statement)
    if (
        attempt is None
        or not isinstance(call, ir.Call)
        or not (is_tidying(call) or root_of(call) is use or call.args == [use])
    ):
        raise Declined(f"what should happen when `{use.id}` has no value is for the author to say")
    run = [statement, *takewhile(lambda each: dotted(root_of(each)) == use.id, following(statement))]
    yield from preset(attempt, use)
    yield guarded(run, is_set(use))
