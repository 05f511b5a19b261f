from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    dotted,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.state import Memo, memos, omitted_inputs

_VARIES_THE_VALUE = frozenset(
    {"locale", "lang", "language", "currency", "timezone", "page", "limit", "offset", "tenant", "role", "format"}
)


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=memos)
def cache_key_omits_input(memo: Memo, repo: Repo) -> Iterator[Finding]:
    """A cached value depends on a parameter that its key leaves out.

    Why it breaks: the first caller's value is served to callers with another value of that parameter.

    Fires on: a function that builds its own key, and computes the cached value from a parameter, or the request's user,
    that the key ignores. It is high for a locale, a page, a tenant or the like, and in code in full sight. Any other
    input may be only a means to the value, and is low.

    Quiet on: connections, options and other means to the value; a key that the caller supplies; parameters that the
    key is derived from, or that the function also uses on a hit.
    """
    name = next(omitted_inputs(memo), None) if memo.is_named_a_cache else None
    if name and memo.key:
        is_proved = not _VARIES_THE_VALUE.isdisjoint(words(name)[-1:]) or is_in_full_sight(repo, memo.node)
        yield Finding(
            memo.node,
            bug=f"the value cached in {quoted(memo.container)} depends on `{name}`, which its key leaves out",
            trigger=f"call {place_of(memo.node)} twice, changing only `{name}`: "
            "the second call gets the first one's result",
            remedy=f"add `{name}` to the key",
            subject=dotted(memo.container),
            related=[(definition_of(repo, memo.key), "the key")],
            severity=None if is_proved else Severity.LOW,
        )
