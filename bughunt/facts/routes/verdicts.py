"""Checks that give a verdict, and refuse nobody by themselves."""

from __future__ import annotations

import re

from bughunt.concepts.routes.caller import hands_over_request
from bughunt.concepts.routes.denials import denies
from bughunt.concepts.routes.guard_names import is_question, level_by_name
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.shapes import is_discarded

_STOPS = Pattern(
    r"abort|\w*throw\w*|raise\w*|\w+_or_40\d|assert\w*|invariant|redirect|notFound|forbidden|unauthorized|reject"
)
_ASKING = Pattern(r"(is|has|can)[_A-Z]", re.NOFLAG)


def only_answers(repo: Repo, function: ir.Function) -> bool:
    answers = [each.value for each in function.find(ir.Return) if each.value]
    if not answers or function.find(ir.Raise, deep=True) or function.decorators:
        return False
    calls = function.find(ir.Call, deep=True)
    if any(_STOPS.fullmatch(call.name) or (is_discarded(call) and level_by_name(repo, call)) for call in calls):
        return False
    if any(_may_refuse(repo, call) for call in calls):
        return False
    is_verdict = any(
        isinstance(each, ir.Op) or (isinstance(each, ir.Literal) and each.value is False) for each in answers
    )
    return is_verdict or any(denies(each.then) for each in function.find(ir.If)) or bool(_ASKING.match(function.name))


def _may_refuse(repo: Repo, call: ir.Call) -> bool:
    """Whether a helper's helper raises, or is handed the request for something other than a question."""
    callee = callee_of(repo, call)
    if callee is None:
        return False
    return bool(callee.find(ir.Raise)) or (hands_over_request(call) and not is_question(call))
