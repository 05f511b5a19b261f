from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, origin_of, quoted, rule
from bughunt.api.state import is_memoiser


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Function)
def cached_coroutine(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """An async function is memoised with `functools`, which keeps the coroutine and not its result.

    Why it breaks: a coroutine can be awaited once. The first cache hit raises "cannot reuse already awaited coroutine".

    Fires on: `functools.cache` or `lru_cache` directly on an `async def`.

    Quiet on: a cache made for coroutines, such as `alru_cache`; a decorator in between, which may make a task.
    """
    if not (function.is_python and function.is_async and function.decorators and is_memoiser(function.decorators[-1])):
        return
    decorator = function.decorators[-1]
    origin = origin_of(repo, decorator.callee if isinstance(decorator, ir.Call) else decorator)
    if origin.startswith("functools.") or origin == "lru_cache":
        yield Finding(
            decorator,
            bug=f"{quoted(decorator)} caches the coroutine of `{function.name}`, not its result",
            trigger=f"await `{function.name}` twice with the same arguments: the second raises RuntimeError",
            remedy="use `async_lru.alru_cache`, or cache the awaited result yourself",
            subject=dotted(decorator),
        )
