from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, is_null, quoted, rule
from bughunt.api.processes import Exchange, exchanges, json_type_of, keys_read, keys_written, type_needed_by


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=exchanges)
def payload_type_mismatch(exchange: Exchange, repo: Repo) -> Iterator[Finding]:
    """One side of a process or queue boundary writes a key as one JSON type, and the other uses it as another.

    Why it breaks: nothing converts on the way, so `"3" + 1` is `"31"`, `"true" === true` is false, and a method of
    the other type throws.

    Fires on: a value whose type shows where it is written, against a method, sum, strict comparison or declared type
    where it is read.

    Quiet on: a reader that converts the value, and a key that is ever written with the type that is needed.
    """
    written = keys_written(repo, exchange.written).values
    seen = set()
    for read in keys_read(exchange.message).reads:
        values = [value for value in written.get(read.key, ()) if not is_null(value)]
        types = {json_type_of(repo, value) for value in values}
        need = type_needed_by(repo, read) if len(types) == 1 and None not in types else None
        if need is None or need[0] in types or read.key in seen:
            continue
        seen.add(read.key)
        needed, use = need
        yield Finding(
            read.node,
            bug=f"`{read.key}` is written as {json_type_of(repo, values[0])} by {exchange.writer}, "
            f"but used as {needed}",
            trigger=f"{exchange.writer} sends {quoted(values[0])}: {quoted(use)} fails or gives the wrong result",
            remedy=f"write `{read.key}` as {needed}, or convert it in {exchange.reader}",
            subject=read.key,
            related=[(values[0], "written here")],
        )
