from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule, string_of, variable_of
from bughunt.api.contracts import rating_of_failure
from bughunt.api.queries import is_in_full_sight


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=ir.Try)
def out_of_scope_in_handler(attempt: ir.Try, repo: Repo) -> Iterator[Finding]:
    """A name is used outside the part of a `try` statement that holds it.

    Why it breaks: JavaScript's `const` and `let` end with the `try` block, and Python unbinds `except … as name` when
    the handler ends. The use raises `ReferenceError` or `UnboundLocalError`.

    Fires on: a `try` block's variable used in its `catch` or `finally`; a Python handler's error used after it. In a
    grown project a use in a `catch` is medium, and low where it can hardly be reached.

    Quiet on: a variable declared before the `try`; a name that is bound again before the use; a page's element held
    under its own id, which is a global too; Python 2's `except E, e`, which leaves `e` bound.
    """
    for use, site in _after_handler(attempt) if attempt.is_python else _outside_block(attempt):
        if _is_an_element(use, site):
            continue
        error = "UnboundLocalError" if attempt.is_python else "ReferenceError"
        yield Finding(
            use,
            bug=f"`{use.id}` no longer exists here",
            trigger=f"{place_of(use)} reaches this use of `{use.id}`: it raises {error}",
            remedy=f"keep the value of `{use.id}` in a variable declared before the `try`",
            subject=use.id,
            related=[(site, "is bound here")],
            severity=None if is_in_full_sight(repo, use) else rating_of_failure(repo, use),
        )
        return


def _is_an_element(use: ir.Name, site: ir.Node) -> bool:
    """A browser makes a global of each element's id, so the name still gives the element."""
    return any(call.name == "getElementById" and string_of(call.argument(0)) == use.id for call in site.find(ir.Call))


def _outside_block(attempt: ir.Try) -> Iterator[tuple[ir.Name, ir.Node]]:
    declarations = (each for each in attempt.body.statements if isinstance(each, ir.Assign) and each.declares)
    declared = {each.target.id: each for each in declarations if isinstance(each.target, ir.Name)}
    for part in filter(None, (*attempt.handlers, attempt.final)) if declared else ():
        made_global = {each.target.text for each in part.find(ir.Assign) if each.operator == "="}
        uses = (each for each in part.find(ir.Name) if each.id in declared and each.id not in made_global)
        yield from ((use, declared[use.id]) for use in uses if variable_of(use) is None)


def _unbinds(site: ir.Node) -> bool:
    if not isinstance(site, ir.Catch) or site.target is None:
        return False
    return not site.module.source[site.start : site.target.start].rstrip().endswith(b",")


def _after_handler(attempt: ir.Try) -> Iterator[tuple[ir.Name, ir.Node]]:
    for handler in attempt.handlers:
        variable = variable_of(handler.target) if handler.target and attempt.function else None
        if variable and all(_unbinds(binding.site) for binding in variable.bindings):
            outside = (use for use in variable.uses if not any(b.site.contains(use) for b in variable.bindings))
            yield from ((use, handler) for use in outside if use.start >= handler.end or use.scope is not handler.scope)
