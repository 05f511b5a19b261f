from collections.abc import Iterator

from bughunt.api import GROWS, Finding, Repo, Seam, Severity, ir, place_of, quoted, reaching, rule
from bughunt.api.state import carries_input, changes_through, is_container, is_kept_on_purpose


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Param)
def mutable_default(param: ir.Param, repo: Repo) -> Iterator[Finding]:
    """A function changes its own default list, dict or set.

    Why it breaks: Python makes a default once, so each call that leaves the argument out sees the earlier calls' data.

    Fires on: a default container that the function adds to.

    Quiet on: a default that is only read, or is copied first; one named as a cache; JavaScript, whose defaults are new
    on every call.
    """
    if not is_container(param.default) or not param.is_python or is_kept_on_purpose(param.name):
        return
    for use, change in changes_through(param.target):
        is_addition = isinstance(change, ir.Call) and change.name in (*GROWS, "update")
        # A fixed key that every call sets is overwritten before it can leak.
        slot = change.target if isinstance(change, ir.Assign) and isinstance(change.target, ir.Index) else None
        is_left_behind = slot and (not isinstance(slot.key, ir.Literal) or _is_optional(change))
        if (is_addition or (is_left_behind and carries_input(change))) and len(reaching(use)) == 1:
            yield Finding(
                param,
                bug=f"the default of `{param.name}` is shared between calls, and {quoted(change)} changes it",
                trigger=f"call {place_of(param)} twice without `{param.name}`: "
                "the second call starts with the first one's data",
                remedy=f"default `{param.name}` to None, and make a new container inside",
                subject=param.name,
                related=[(change, "changed here")],
            )
            return


def _is_optional(change: ir.Node) -> bool:
    """Whether a call can skip the change and still go on to use the container."""
    branch = change.enclosing(ir.If)
    return branch is not None and branch.otherwise is None and branch.enclosing(ir.Loop) is None
