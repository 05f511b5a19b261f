from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    ir,
    libraries,
    mutation_through,
    rule,
    string_of,
    uses_library,
    variable_of,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import changes_to_result

_TAKES_DATA = (["data"], ["element_html", "data"])


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Function)
def read_only_input_mutated(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """A phase function changes a part of its shared input that it may only read.

    Why it breaks: the same record goes to every other element on the page, and the host rejects the change.

    Fires on: a PrairieLearn `render`, `parse`, `grade` or other phase that changes a key of `data` outside those that
    its phase allows, directly or through an alias. An error noted while rendering is low in a grown project.

    Quiet on: the allowed keys; a copy.
    """
    if not function.is_python or function.owner or [param.name for param in function.params] not in _TAKES_DATA:
        return
    for library in libraries(repo, "state"):
        allowed = library.data.get("phases", {}).get(function.name)
        is_element = len(function.params) == 2 or function.module.path.endswith("server.py")
        variable = variable_of(function.params[-1].target)
        if allowed is None or variable is None or not (is_element or uses_library(repo, function.module, library)):
            continue
        for use in variable.uses if len(variable.bindings) == 1 else ():
            key = string_of(use.parent.key) if isinstance(use.parent, ir.Index) else None
            part = use.parent
            while part and isinstance(part.parent, ir.Index) and part.parent.base is part and not mutation_through(use):
                part = part.parent
            change = mutation_through(use) or next((each for _, each in changes_to_result(part or use)), None)
            if key and key not in allowed and change:
                is_unchecked = key in library.data.get("unchecked", {}).get(function.name, ())
                yield Finding(
                    change,
                    bug=f'`{function.name}` changes `data["{key}"]`, which that phase may only read',
                    trigger=f"the {function.name} phase reaches this line: "
                    f"other elements see the changed `{key}`, or the host rejects it",
                    remedy=f'work on `copy.deepcopy(data["{key}"])`',
                    subject=key,
                    severity=Severity.LOW if is_unchecked and not is_in_full_sight(repo, change) else None,
                )
