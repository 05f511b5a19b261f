from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, quoted, rule, variable_named
from bughunt.api.contracts import is_left_over, rating_of_failure
from bughunt.api.failures import is_a_module, is_script, is_small, occasion_of, scopes, undefined_in

_OTHER_READS = 5
_ERROR_NAMES = frozenset({"e", "ex", "exc", "err", "error", "exception", "next"})


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=scopes)
def undefined_name(scope: ir.Scope, repo: Repo) -> Iterator[Finding]:
    """A name is read that nothing has defined or imported.

    Why it breaks: the file loads, and the line raises `NameError` or `ReferenceError` when it first runs. Often that
    is on an error path that no test takes, where it replaces the real error.

    Fires on: a name that no scope around it binds, in Python and in JavaScript for Node; a name that is read before
    the assignment or declaration which makes it local, such as a module imported again further down; gettext's `_` in
    a function that uses it as a throwaway. It is low in a script. In a grown project it is medium in a handler of
    every error, and low in one that can hardly be entered or where another sure failure always comes first.

    Quiet on: a name that an `import *` may bring, that the project makes a global, or that many Node files lack; a file
    whose names whatever runs it must supply, as it lacks many or uses one that the project never declares; a name that
    a linter's comment or settings excuse; TypeScript, whose compiler reports it; a submodule's name in its package's
    `__init__`; a list comprehension's variable in Python 2. A project of a few files may be a sketch, so there only a
    handler's error and a name that the change took away count.
    """
    for first, error, local, others in undefined_in(repo, scope):
        if not (local or _is_a_slip(repo, first)) or _is_declared_in_try(first):
            continue
        use = _most_harmful(repo, [first, *others[:_OTHER_READS]])
        name, occasion = f"`{use.id}`", occasion_of(use)
        step = use.parent if use.parent and not isinstance(use.parent, ir.Block | ir.Catch) else use
        if occasion == "any call":
            occasion = f"{place_of(use)} reaches this line" if use.function else "the file is loaded"
        yield Finding(
            use,
            bug=f"{name} is made local, which hides what is meant" if local else f"{name} is not defined",
            trigger=f"{occasion}: {quoted(step)} raises {error}",
            remedy=f"give the local {name} another name, or set it first" if local else f"import or define {name}",
            subject=use.id,
            related=[(local, "makes it local")] if local else [],
            severity=Severity.LOW if is_script(use.module) else rating_of_failure(repo, use),
        )


def _most_harmful(repo: Repo, reads: list[ir.Name]) -> ir.Name:
    if len(reads) == 1 or is_small(repo):
        return reads[0]
    live = [each for each in reads if not is_left_over(repo, each)] or reads
    return max(live, key=lambda each: rating_of_failure(repo, each) or Severity.HIGH)


def _is_a_slip(repo: Repo, use: ir.Name) -> bool:
    old = repo.before.module(use.module.path) if repo.before else None
    if (old and variable_named(use.id, old.body)) or (use.id in _ERROR_NAMES and use.enclosing(ir.Catch)):
        return True
    return not is_small(repo) and is_a_module(repo, use.module)


def _is_declared_in_try(use: ir.Name) -> bool:
    """`out-of-scope-in-handler` reports these."""
    blocks = (each.body for each in use.ancestors() if isinstance(each, ir.Try))
    return any(isinstance(s, ir.Assign) and dotted(s.target) == use.id for each in blocks for s in each.statements)
