from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, ir, quoted, rule
from bughunt.api.processes import shell_parts, spawns
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import client_input_in, routes

_COMMAND_FIELD = Pattern(r"""[.'"](command|cmd|script)\b['")\]]*$""")
_PAYLOAD = "$(id)'$(id)'"


@rule(seam=Seam.CODE_CALLER, severity=Severity.CRITICAL, on=ir.Function, is_local=True)
def shell_injection(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """Text from a request becomes part of a shell command.

    Why it breaks: the shell reads `;`, `|` and `$(…)` in that text as commands, and runs them with the server's rights.

    Fires on: a request's or message's text in the command of `shell=True`, `os.system`, `exec`, `sh -c` or an SSH
    command, directly or through helpers. In a grown project it is low for a field named `command` or `script`, whose
    purpose is to be run.

    Quiet on: an argument list with no shell, quoted or validated text, numbers, and the server's own values.
    """
    module, seen = function.module, set()
    for call in function.find(ir.Call) if routes(repo, module) or spawns(repo, module) else ():
        given = (*call.args, *call.keywords)
        is_suspect = any(client_input_in(repo, each) for each in given if not isinstance(each, ir.Function))
        for part in shell_parts(repo, call) if is_suspect else ():
            source = client_input_in(repo, part)
            if source is None or dotted(part) in seen:
                continue
            seen.add(dotted(part))
            is_whole_request = source.text.endswith(("url", "request", "req"))
            yield Finding(
                part if part.module is module else call,
                bug=f"{quoted(part)} comes from the request and is put into a shell command",
                trigger=f"send `{_PAYLOAD}` as {quoted(part if is_whole_request else source)}: "
                "the shell runs `id`, whatever quotes stand around it",
                remedy=f"run the program with no shell and pass {quoted(part)} as one item of its argument list",
                subject=dotted(part),
                related=[(call, "run here"), (source, "read from the request here")],
                severity=Severity.LOW if _is_meant_to_run(source) and not is_in_full_sight(repo, call) else None,
            )


def _is_meant_to_run(source: ir.Node) -> bool:
    """The field itself, or a whole body of which the function reads that field."""
    fields = (each for each in source.scope.find(ir.Member) if each.base.text == source.text)
    return any(_COMMAND_FIELD.search(each.text) for each in (source, *fields))
