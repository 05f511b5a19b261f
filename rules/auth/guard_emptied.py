from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule, symbol_of
from bughunt.api.routes import denies, is_guarding_reworked, is_named_as_guard, working_calls


@rule(seam=Seam.AUTH, severity=Severity.HIGH, on=ir.Function)
def guard_emptied(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """The change takes the refusal out of a guard, which now lets everyone through.

    Why it breaks: every route that names the guard still looks protected, and none is.

    Fires on: a function named like a guard, such as `requireAdmin`, that used to refuse some callers and now neither
    tests nor raises anything. In a grown project it is low when the change adds or edits other guard code, or names
    this guard anew in another file, as the test has most likely moved.

    Quiet on: a guard that hands the decision to another function; a function that still does work of its own.
    """
    if repo.before is None or not is_named_as_guard(function.name):
        return
    if any(function.find(kind, deep=True) for kind in (ir.If, ir.Raise, ir.Op, ir.Switch, ir.Try)):
        return
    given = {param.name for each in (function, *function.find(ir.Function, deep=True)) for param in each.params}
    if any(call.name not in given and call.name != "wraps" for call in working_calls(repo, function)):
        return  # It does work of its own, as a handler named `authorize` does.
    old_module = repo.before.module(function.module.path)
    functions = old_module.find(ir.Function, deep=True) if old_module else ()
    for old in (each for each in functions if each.name == function.name and symbol_of(each) == symbol_of(function)):
        refusal = next((each for each in old.find(ir.If, deep=True) if denies(each.then)), None)
        if refusal and _calls(function) <= _calls(old) and _wrapping(function) <= _wrapping(old):
            yield Finding(
                function,
                bug=f"`{function.name}` no longer refuses anyone: its test {quoted(refusal.test)} is gone",
                trigger=f"a caller for whom {quoted(refusal.test)} holds requests a route behind `{function.name}`",
                remedy=f"restore the test, or take `{function.name}` off the routes that are meant to be open",
                subject=function.name,
                severity=Severity.LOW if is_guarding_reworked(repo, function) else None,
            )
            return


def _calls(function: ir.Function) -> set[str]:
    return {call.name for call in function.find(ir.Call, deep=True)}


def _wrapping(function: ir.Function) -> set[str]:
    return {each.text for each in (*function.decorators, *function.params)}
