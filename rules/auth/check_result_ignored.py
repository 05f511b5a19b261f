from collections.abc import Iterator

from bughunt.api import (
    Finding,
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
    is_given_caller,
    is_given_continuation,
    is_question,
    only_answers,
)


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
    if not (only_answers(repo, callee) if callee else is_question(call) and _is_about_caller(repo, call)):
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
