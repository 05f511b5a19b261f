import re
from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    callee_of,
    dotted,
    ir,
    is_discarded,
    place_of,
    root_of,
    rule,
    user_of,
    variable_of,
)
from bughunt.api.asynchrony import is_pending, runs_in_browser
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    check_calls,
    denies,
    hands_over_request,
    is_given_caller,
    is_given_continuation,
    is_question,
    level_by_name,
)

_STOPS = Pattern(
    r"abort|\w*throw\w*|raise\w*|\w+_or_40\d|assert\w*|invariant|redirect|notFound|forbidden|unauthorized|reject"
)
_ASKING = Pattern(r"(is|has|can)[_A-Z]", re.NOFLAG)


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=check_calls)
def check_result_ignored(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A permission check answers yes or no, and the answer is thrown away.

    Why it breaks: the check refuses nobody by itself, so the code after it runs for every caller.

    Fires on: a check used as a statement or kept in a variable that nothing reads, when its function returns a verdict
    or a refusal and never raises, or when it is a library's question, such as `has_perm`.

    Quiet on: a check that raises, aborts or answers the request itself; middleware that is handed `next`; a check
    that hands the request to another helper; a block or handler that raises anyway; front-end code.
    In a grown project, it is low unless the check is a statement and is named as a question, such as `can_edit`.
    """
    if not (is_discarded(call) or _is_never_read(call)) or (
        isinstance(call.parent, ir.Block) and is_pending(repo, call)
    ):
        return
    handler = call.enclosing(ir.Catch)
    blocks = [each for each in (call.parent, handler.body if handler else None) if isinstance(each, ir.Block)]
    is_refused_anyway = any(isinstance(each.statements[-1], ir.Raise) for each in blocks)
    if is_refused_anyway or is_given_continuation(call) or runs_in_browser(repo, call.module):
        return
    callee = callee_of(repo, call)
    if not (_only_answers(repo, callee) if callee else is_question(call) and _is_about_caller(repo, call)):
        return
    yield Finding(
        call,
        bug=f"the answer of `{dotted(call.callee)}` is ignored, and it raises nothing",
        trigger=f"a caller for whom `{call.name}` says no reaches {place_of(call)}, which carries on",
        remedy=f"test what `{call.name}` returns, and stop the request when it refuses",
        subject=call.name,
        related=[(callee, "it only returns")] if callee else [],
        severity=None if (is_question(call) and is_discarded(call)) or is_in_full_sight(repo, call) else Severity.LOW,
    )


def _is_never_read(call: ir.Call) -> bool:
    """A question whose answer goes into a local variable, and no further."""
    _, holder = user_of(call)
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) and is_question(call) else None
    return (
        variable is not None
        and variable.scope is call.function
        and not variable.uses
        and "locals()" not in call.scope.text
    )


def _is_about_caller(repo: Repo, call: ir.Call) -> bool:
    """For a callee out of sight. An imported `canEdit` may well throw, and a policy's rule builder is also `can`."""
    variable = variable_of(root_of(call))
    is_imported = variable is not None and variable.scope is call.module
    return (
        not is_imported
        and isinstance(call.parent, ir.Block)
        and is_given_caller(repo, call)
        and call.name not in ("can", "cannot")
    )


def _only_answers(repo: Repo, function: ir.Function) -> bool:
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
