from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, ir, place_of, quoted, rule
from bughunt.api.sql import block_named_by, blocks_in


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def unknown_sql_block(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """Code runs a named block that its `.sql` file does not have.

    Why it breaks: the name gives `undefined`, or an AttributeError, and nothing notices until the line runs.

    Fires on: `sql.name` or `queries.name(…)` with no such `-- BLOCK` or `-- name:` in the file that was loaded.

    Quiet on: names chosen at run time, and files that are not in the repository.
    """
    reference = block_named_by(repo, call)
    if reference is None or reference.block or reference.name in reference.loader.get("own_methods", ()):
        return
    name, file = reference.name, reference.files[0]
    known = [block.name for each in reference.files for block in blocks_in(each)]
    yield Finding(
        reference.node,
        bug=f"`{file.path.rpartition('/')[2]}` has no block `{name}`",
        trigger=f"any call of {place_of(call)} that gets here: {quoted(reference.node)} is undefined, and it throws",
        remedy=f"add the block, or correct its name.{did_you_mean(name, known)}",
        subject=name,
        related=[(file.spot(0, 0), "the file that is loaded")],
    )
