from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, always_exits, ir, reach_after, rule
from bughunt.api.failures import always_throws, occasion_of, outcome_of
from bughunt.api.routes import Route, routes


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=routes, is_unproven=True)
def view_returns_nothing(route: Route, repo: Repo) -> Iterator[Finding]:
    """One path through a Flask or Django view ends with no response.

    Why it breaks: both frameworks raise when a view returns None, so the client gets a 500.

    Fires on: a view that returns responses, and whose last `if`, `else` or `except` can run off its end. In a grown
    project it is low: that path is seldom taken, or would answer with an error anyway.

    Quiet on: a chain of tests that may be exhaustive; a test of the request's method; a branch that always throws; a
    view with a decorator of its own, which may supply the response; methods of resource classes.
    """
    view = route.handler
    if route.framework not in ("flask", "django") or view.owner or not view.body.statements:
        return
    if any(each is not route.node for each in view.decorators) or not any(r.value for r in view.find(ir.Return)):
        return
    if view in reach_after(view, until=lambda step: always_throws(repo, step)).exits and (gap := _gap(repo, view.body)):
        yield Finding(
            gap[0],
            bug=f"{route.label} can end without returning a response",
            trigger=f"{gap[1]}: the view returns None, and the client gets a 500",
            remedy="return a response on this path",
            subject=route.label,
        )


def _gap(repo: Repo, block: ir.Block) -> tuple[ir.Node, str] | None:
    last = block.statements[-1] if block.statements else None
    if isinstance(last, ir.Try):
        falling = [each for each in last.handlers if _runs_off(repo, each.body)]
        return (falling[0], occasion_of(falling[0])) if falling else _gap(repo, last.otherwise or last.body)
    if not isinstance(last, ir.If):
        return None
    for holds, branch in ((True, last.then), (False, last.otherwise)):
        is_chained = isinstance(block.parent, ir.If) and block is block.parent.otherwise
        if branch is None and (is_chained or "method" in last.test.text):
            return None
        if branch is None or _runs_off(repo, branch):
            return last.test, outcome_of(last.test, holds)
        if found := _gap(repo, branch):
            return found
    return None


def _runs_off(repo: Repo, block: ir.Block) -> bool:
    """Plainly, with no test or `try` at its end to look into."""
    ends = block.statements[-1:]
    return not always_exits(block) and not any(isinstance(e, ir.If | ir.Try) or always_throws(repo, e) for e in ends)
