from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    depends_on_site,
    dotted,
    ir,
    memoised,
    options_of,
    reaching,
    rule,
)
from bughunt.api.failures import occasion_of
from bughunt.api.processes import STDERR, forms_of, is_child_program, outputs_of, spawn_of
from bughunt.api.queries import is_in_full_sight

_FINE = ("true", '"ok"', "'ok'", '"success"', "'success'")
_AS_TEXT = ("str", "repr", "String", "format", "format_exc", "toString", "dict")
_FAILURE = Pattern(r"err|fail|exception|traceback|success|status|\bok\b|stack|message|reason|detail|valid|gradable")


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=ir.Catch, is_unproven=True)
def exception_written_as_output(handler: ir.Catch, repo: Repo) -> Iterator[Finding]:
    """A child catches an exception and writes it where its result belongs.

    Why it breaks: the child exits with 0 and a reply of the usual shape, so the host stores the error's text as the
    result.

    Fires on: a program that answers on its output, whose handler puts the exception into a reply with no failure key,
    or into the variable that holds the result; a function in full sight that does so after running a child or others'
    code.

    Quiet on: a reply with a key such as `error` or `ok`, a write to standard error, and a handler that raises or exits
    with a failure.
    """
    if handler.body.find(ir.Raise) or "exit" in handler.body.text.lower().replace("exit(0)", ""):
        return
    assigned = {assign.target.text for assign in handler.body.find(ir.Assign)}
    for form in _results(handler, repo) if not any(map(_FAILURE.search, assigned)) else ():
        keys = options_of(repo, form).values
        is_marked = any(_FAILURE.search(key) and value.text.lower() not in _FINE for key, value in keys.items())
        is_wrapped = isinstance(form, ir.List) or (isinstance(form, ir.Call) and form.name not in _AS_TEXT)
        if not (is_marked or is_wrapped) and (error := _exception_in(form, handler)):
            place = next((f"`{key}`" for key, value in keys.items() if _exception_in(value, handler)), "the output")
            yield Finding(
                error,
                bug=f"the exception is written into {place} like an ordinary result",
                trigger=f"{occasion_of(handler)}: the caller sees a normal reply, and takes the error's text "
                "for the result",
                remedy="reply with an `error` key that the caller checks, or let the failure through",
                subject=place,
            )
            return


def _results(handler: ir.Catch, repo: Repo) -> list[ir.Node]:
    """A child program's replies, or what a function returns after it has tried to run other code."""
    guarded = handler.parent.body.find(ir.Call) if isinstance(handler.parent, ir.Try) else ()
    runs_code = any(dotted(call.callee) in ("exec", "eval") or spawn_of(repo, call) for call in guarded)
    is_runner = runs_code and is_in_full_sight(repo, handler)
    results = [each.value for each in handler.scope.find(ir.Return) if each.value] if is_runner else []
    forms = [form for result in results for form in forms_of(repo, result)]
    return forms + _replies_by_handler(repo, handler.module).get(handler, [])


@memoised
def _replies_by_handler(repo: Repo, module: ir.Module) -> dict[ir.Node, list[ir.Node]]:
    """A child program's replies, under each handler in which some of the reply is made."""
    outputs = outputs_of(repo, module) if is_child_program(repo, module) else []
    outputs = [each for each in outputs if each.channel != STDERR]
    replies = [each.value for each in outputs if each.value]
    grouped: dict[ir.Node, list[ir.Node]] = {}
    for reply in replies or [each.call.args[0] for each in outputs if not each.is_log]:
        for form in forms_of(repo, reply):
            for handler in {each for part in _sources(form) for each in part.ancestors() if isinstance(each, ir.Catch)}:
                grouped.setdefault(handler, []).append(form)
    return grouped


def _sources(value: ir.Node) -> list[ir.Node]:
    return [value, *(each.value for name in value.find(ir.Name) for each in reaching(name) if each.value)]


def _exception_in(value: ir.Node, handler: ir.Catch) -> ir.Node | None:
    if value.module is not handler.module:
        return None
    for source in filter(handler.contains, _sources(value)):
        if depends_on_site(source, handler) or "format_exc" in source.text:
            return source
    return None
