from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, depends_on_site, ir, options_of, reaching, rule
from bughunt.api.failures import occasion_of
from bughunt.api.processes import STDERR, forms_of, is_child_program, outputs_of

_FAILURE = Pattern(r"err|fail|exception|traceback|success|status|\bok\b|stack|message|reason|detail|valid|gradable")


def _catches(repo: Repo, module: ir.Module) -> list[ir.Catch]:
    return list(module.find(ir.Catch, deep=True)) if is_child_program(repo, module) else []


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=_catches)
def exception_written_as_output(handler: ir.Catch, repo: Repo) -> Iterator[Finding]:
    """A child catches an exception and writes it where its result belongs.

    Why it breaks: the child exits with 0 and a reply of the usual shape, so the host stores the error's text as the
    result.

    Fires on: a program that answers on its output, whose handler puts the exception into a reply with no failure
    key, or into the variable that holds the result.

    Quiet on: a reply with a key such as `error` or `ok`, a write to standard error, and a handler that raises or
    exits with a failure.
    """
    if handler.body.find(ir.Raise) or "exit" in handler.body.text.lower().replace("exit(0)", ""):
        return
    outputs = [each for each in outputs_of(repo, handler.module) if each.channel != STDERR]
    assigned = {assign.target.text for assign in handler.body.find(ir.Assign)}
    for output in outputs if not any(map(_FAILURE.search, assigned)) else ():
        if output.value is None and (output.is_log or any(each.value for each in outputs)):
            continue
        for form in forms_of(repo, output.value or output.call.args[0]):
            keys = options_of(repo, form).values
            if not any(map(_FAILURE.search, keys)) and (error := _exception_in(form, handler)):
                place = next((f"`{key}`" for key, value in keys.items() if _exception_in(value, handler)), "its output")
                yield Finding(
                    error,
                    bug=f"the exception is written into {place} like an ordinary result",
                    trigger=f"{occasion_of(handler)}: the host sees a normal reply, and takes the "
                    "error's text for the result",
                    remedy="reply with an `error` key that the host checks, or exit with a non-zero status",
                    subject=place,
                )
                return


def _exception_in(value: ir.Node, handler: ir.Catch) -> ir.Node | None:
    if value.module is not handler.module:
        return None
    sources = [value, *(binding.value for name in value.find(ir.Name) for binding in reaching(name))]
    for source in (each for each in sources if each and handler.contains(each)):
        if depends_on_site(source, handler) or "format_exc" in source.text:
            return source
    return None
