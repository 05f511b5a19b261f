from collections.abc import Iterator

from bughunt.api import GROWS, Finding, Repo, Seam, Severity, conditions_at, ir, place_of, quoted, rule
from bughunt.api.state import (
    carries_input,
    changes_to_argument,
    is_container,
    is_kept_on_purpose,
    is_left_out,
)


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Param, is_unproven=True)
def mutable_default(param: ir.Param, repo: Repo) -> Iterator[Finding]:
    """A function changes its own default list, dict or set.

    Why it breaks: Python makes a default once, so each call that leaves the argument out sees the earlier calls' data.

    Fires on: a default container that the function adds to, or keeps in a field that another method adds to. It is low
    where every caller passes the argument.

    Quiet on: a default that is only read, or is copied first; one named as a cache; JavaScript, whose defaults are new
    on every call.
    """
    if not is_container(param.default) or not param.is_python or is_kept_on_purpose(param.name):
        return
    changes = (each for each in changes_to_argument(param) if not _needs_content(param, each))
    if change := next(filter(_leaves_data, changes), None):
        yield Finding(
            param,
            bug=f"the default of `{param.name}` is shared between calls, and {quoted(change)} changes it",
            trigger=f"call {place_of(param)} twice without `{param.name}`: "
            "the second call starts with the first one's data",
            remedy=f"default `{param.name}` to None, and make a new container inside",
            subject=param.name,
            related=[(change, "changed here")],
            severity=None if is_left_out(repo, param) else Severity.LOW,
        )


def _needs_content(param: ir.Param, change: ir.Node) -> bool:
    """Under `if options:`, which an empty default never passes."""
    is_empty = param.default is not None and not param.default.find(ir.Literal)
    return is_empty and any(holds and test.text == param.name for test, holds in conditions_at(change))


def _leaves_data(change: ir.Node) -> bool:
    """A fixed key that every call sets is overwritten before it can leak."""
    if isinstance(change, ir.Call) and change.name == "update":
        is_fixed = all(isinstance(each, ir.Record) and each.is_complete for each in change.args)
        is_fixed = is_fixed and all(each.key for each in change.keywords)
    elif isinstance(change, ir.Assign) and isinstance(change.target, ir.Index):
        is_fixed = isinstance(change.target.key, ir.Literal)
    else:
        return change.name in GROWS if isinstance(change, ir.Call) else getattr(change, "operator", "") == "+="
    return carries_input(change) and (not is_fixed or _is_optional(change))


def _is_optional(change: ir.Node) -> bool:
    """Whether a call can skip the change and still go on to use the container."""
    branch = change.enclosing(ir.If)
    return branch is not None and branch.otherwise is None and branch.enclosing(ir.Loop) is None
