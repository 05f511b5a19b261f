from collections.abc import Iterator

from bughunt.api import (
    MIGRATION_PATH,
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    ir,
    memoised,
    place_of,
    quoted,
    rule,
)
from bughunt.api.queries import is_in_full_sight, is_one_off
from bughunt.api.sql import Origin, Splice, splices, text_origin


@rule(seam=Seam.SQL, severity=Severity.CRITICAL, on=splices)
def sql_injection(splice: Splice, repo: Repo) -> Iterator[Finding]:
    """A value from the request, or from a caller, is formatted into SQL.

    Why it breaks: a quote in the value ends the string or the statement, and what follows runs as SQL.

    Fires on: request text that reaches a query string or an ORM's escape hatch, directly or through parameters
    (critical); and a text parameter of a function that nothing calls yet, as a value (high) or a name (medium).
    It is low for a value that the project's own code passes, for one that a validator or a lookup may have turned
    away, in scripts, in left-over code, and, in a grown project, for a name that is not read from the request right
    there.

    Quiet on: bound values, tagged templates, escaped values, numbers, values checked against a list, parameters that
    every caller fills with a constant, an id that a grown project's own code passes, and migrations.
    """
    call, value, position = splice
    if MIGRATION_PATH.search(call.module.path) or (origin := text_origin(repo, value, position != "name")) is None:
        return
    if _follows_a_like_splice(repo, splice, origin.kind):
        return
    payload = {"quoted": "x' OR '1'='1", "value": "0 OR 1=1", "name": "(SELECT …)"}[position]
    sender = "a client sends" if origin.kind == "client" else f"{place_of(value)} is given"
    is_container = origin.node.text.endswith((".params", ".query", ".body"))
    yield Finding(
        value if value.module is call.module else call,
        bug=f"{quoted(value)} is formatted into SQL instead of {'checked' if position == 'name' else 'bound'}",
        trigger=f"{sender} `{payload}` as {quoted(value if is_container else origin.node)}: it runs as SQL",
        remedy=f"check {quoted(value)} against a fixed list of names"
        if position == "name"
        else f"put a placeholder in the SQL, and pass {quoted(value)} as a bound value",
        subject=position,
        related=[(call, "sent here"), (origin.node, "it comes from here")],
        severity=_severity(repo, splice, origin),
    )


def _severity(repo: Repo, splice: Splice, origin: Origin) -> Severity:
    kind = origin.kind
    if kind == "client":
        source = definition_of(repo, splice.value)
        is_direct = source.module is origin.node.module and source.contains(origin.node)
        is_shown = splice.position != "name" or is_direct or is_in_full_sight(repo, splice.value)
        return Severity.CRITICAL if is_shown else Severity.LOW
    if kind == "unproven" or is_one_off(splice.call.module.path):
        return Severity.LOW
    return Severity.MEDIUM if splice.position == "name" else Severity.HIGH


def _follows_a_like_splice(repo: Repo, splice: Splice, kind: str) -> bool:
    """Several values on one line of a statement, and one value in several places of it, are one fault."""
    for other in _splices_by_call(repo, splice.call.module)[splice.call]:
        is_earlier = other.value.start < splice.value.start
        is_alike = other.value.line == splice.value.line or other.value.text == splice.value.text
        if is_earlier and is_alike and other.position == splice.position:
            origin = text_origin(repo, other.value, other.position != "name")
            if origin and origin.kind == kind:
                return True
    return False


@memoised
def _splices_by_call(repo: Repo, module: ir.Module) -> dict[ir.Call, list[Splice]]:
    grouped: dict[ir.Call, list[Splice]] = {}
    for splice in splices(repo, module):
        grouped.setdefault(splice.call, []).append(splice)
    return grouped
