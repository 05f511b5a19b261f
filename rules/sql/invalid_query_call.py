from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.queries import query_held_by
from bughunt.api.schema import InvalidCall, invalid_django_call, model_of_query


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def invalid_query_call(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A query is built with a method that does not exist, or with arguments that the method cannot take.

    Why it breaks: the call raises an error every time it runs, before anything is sent.

    Fires on: Django's `Book.filter(…)` and `Book.object.get(…)`, a method that neither Django nor the project gives a
    queryset, `get(book_id)` with no keyword, and `exists(title=…)`; SQLAlchemy's `filter(name=…)` and
    `filter_by(User.name == …)`.

    Quiet on: managers and base classes from other packages, methods that the project's managers override, and
    `*args` or `**options`, which may be empty.
    """
    fault = (invalid_django_call(repo, call) or _mixed_up_filter(repo, call)) if call.is_python else None
    if fault:
        yield Finding(
            call.callee,
            bug=fault.bug,
            trigger=f"{place_of(call)} reaches this `{call.name}`: it raises, and no query is sent",
            remedy=fault.remedy,
            subject=call.name,
        )


def _mixed_up_filter(repo: Repo, call: ir.Call) -> InvalidCall | None:
    query = query_held_by(repo, call) if call.name.startswith(("filter", "where")) else None
    takes_keywords = query.traits.get("takes_keywords", {}).get(call.name) if query else None
    positional = [each for each in call.args if not isinstance(each, ir.Spread)]
    given = positional if takes_keywords else [each for each in call.keywords if each.key]
    if query is None or takes_keywords is None or not given:
        return None
    table = model_of_query(repo, query)
    if table is None or table.library != query.library:
        return None
    if takes_keywords:
        return InvalidCall(f"`{call.name}` takes only keywords", "hand conditions to `filter`")
    return InvalidCall(f"`{call.name}` takes no keywords", "hand keywords to `filter_by`")
