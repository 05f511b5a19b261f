"""Keeps the narrowed query in its variable."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir, next_call, root_of, variable_of
from bughunt.api.queries import Query
from bughunt.fixes.edits import Declined, Edit, inserted, replaced


def fix(repo: Repo, finding: Finding, query: Query) -> Iterator[Edit]:
    holder = root_of(query.node)
    variable = variable_of(holder)
    sites = [each.site for each in variable.own] if variable and variable.scope is holder.scope else []
    if not sites or holder.text in ("self", "this") or next_call(holder) is None:
        raise Declined("the query is not in a variable of this function")
    for site in sites:
        if isinstance(site, ir.Assign) and site.declares == "const":
            yield replaced(site, "let" + site.text.removeprefix("const"))
    yield inserted(holder, query.node.start, f"{holder.text} = ")
