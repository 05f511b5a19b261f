from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, did_you_mean, ir, rule
from bughunt.api.schema import break_in, searched_paths


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Class)
def unsearchable_field(view: ir.Class, repo: Repo) -> Iterator[Finding]:
    """`search_fields` names something that Django cannot search.

    Why it breaks: Django's start-up checks do not look at these names. The page loads, and every search fails with a
    FieldError.

    Fires on: an entry in an admin page or a REST framework view that is no field of the model, or that ends at a
    relation and not at one of its columns.

    Quiet on: annotations, and classes that do their own searching.
    """
    for path in searched_paths(repo, view):
        if found := break_in(repo, path):
            yield Finding(
                path.node,
                bug=f"`{path.text}` is searched, but `{found.table.model}` {found.fault}",
                trigger=f"anyone searches in `{view.name}`: the request fails with a FieldError",
                remedy=f"make `{path.text}` end at a column.{did_you_mean(found.part, found.choices)}",
                subject=f"{view.name} {path.text}",
                related=[(found.table.node, f"`{found.table.model}` is defined here")],
            )
            return
