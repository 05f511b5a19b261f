from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    definition_of,
    dotted,
    ir,
    place_of,
    quoted,
    rule,
)
from bughunt.api.state import Memo, memos, omitted_inputs, query_memos


def _caches(repo: Repo, module: ir.Module) -> list[Memo]:
    return [*(each for each in memos(repo, module) if each.is_named_a_cache), *query_memos(repo, module)]


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=_caches, is_unproven=True)
def cache_key_omits_input(memo: Memo, repo: Repo) -> Iterator[Finding]:
    """A cached value depends on a parameter that its key leaves out.

    Why it breaks: the first caller's value is served to callers with another value of that parameter.

    Fires on: a function that builds its own key, and computes the cached value from a parameter, or the request's user,
    that the key ignores; a `useQuery` whose `queryFn` does.

    Quiet on: connections, options and other means to the value; a key that the caller supplies; parameters that the key
    is derived from, or that the function also uses on a hit; a registry that refuses a key which is taken; in a
    browser, the token and address, which one page keeps.
    """
    name = next(omitted_inputs(memo), None)
    if name and memo.key:
        yield Finding(
            memo.node,
            bug=f"the value cached in {quoted(memo.container)} depends on `{name}`, which its key leaves out",
            trigger=f"call {place_of(memo.node)} twice, changing only `{name}`: "
            "the second call gets the first one's result",
            remedy=f"add `{name}` to the key",
            subject=dotted(memo.container),
            related=[(definition_of(repo, memo.key), "the key")],
        )
