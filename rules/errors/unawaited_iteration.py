from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    place_of,
    quoted,
    reach_after,
    rule,
)
from bughunt.api.asynchrony import Batch, batches, is_meant_to_wait, is_read_early, is_relied_on
from bughunt.api.failures import failing_step
from bughunt.api.queries import is_in_full_sight

_FATES = {
    "dropped": "dropped",
    "nested": "wrapped in another list",
    "awaited": "awaited as a plain list",
    "used": "taken for their results",
}


@rule(seam=Seam.ERRORS, severity=Severity.HIGH, on=batches)
def unawaited_iteration(batch: Batch, repo: Repo) -> Iterator[Finding]:
    """Async work is started for each item of a collection, and nothing waits for it.

    Why it breaks: `forEach` drops its callback's promises, `filter` takes each for true, and awaiting an array, or
    an array inside an array, waits for nothing. The code carries on early and failures go unhandled.

    Fires on: an async callback to `forEach`, `filter`, `find`, `some` or `every`; an async `map` or a comprehension of
    coroutines that is dropped, awaited bare, sent as JSON or read as if it held the results; `Promise.all(a, b)`;
    `Promise.all([items.map(…)])` and `gather([…])` with no spread. It is low as the last step of a function that is not
    async; in a grown project, also in a browser, in a script and for a callback that is not written `async` on the
    spot, and a dropped one is low unless an async function reads what it sets, or a later step or a caller counts on
    work that can fail: a write, a query, an outside call or a `throw`. There, promises that merely run unwatched are
    medium.

    Quiet on: `Promise.all(items.map(…))`, also with a `filter` that reads no field; an array of promises that is kept
    or returned; a `forEach` whose callback handles its own errors, when nothing comes after it or it only tidies up.
    """
    node, items, place = batch.node, quoted(batch.collection), place_of(batch.node)
    if batch.fate == "dropped" and not is_relied_on(repo, batch):
        return
    together = "`await asyncio.gather(*…)`" if node.is_python else "`await Promise.all(….map(…))`"
    if batch.fate == "tested":
        bug = f"`{batch.verb}` over {items} is given an async callback, whose promise is always truthy"
        trigger = f"an item of {items} fails the test: {place} treats it as passing"
        remedy = f"await the results first with {together}, then test them"
    elif batch.fate == "unlisted":
        bug = f"`Promise.{batch.verb}` takes one list, and ignores its other arguments"
        trigger = f"any run of {place} that reaches it: only {items} is looked at, which must be a list"
        remedy = "put the promises in one list, or `map` the items to them"
    else:
        calls = f"the async calls of `{batch.verb}` over {items}" if batch.verb else f"the async calls in {items}"
        bug = f"{calls} are {_FATES[batch.fate]}, so nothing waits for them"
        effect = "runs none of them" if node.is_python else "goes on before they finish"
        if not node.is_python and (batch.callback is None or failing_step(repo, batch.callback)):
            effect += ", and a failure is unhandled"
        if batch.fate == "used":
            effect = f"gets a {'coroutine' if node.is_python else 'promise'} in place of its result"
        trigger = f"{items} has an item: {place} {effect}"
        remedy = f"use {together}, or a `for` loop that awaits each item"
    yield Finding(
        node,
        bug=bug,
        trigger=trigger,
        remedy=remedy,
        subject=dotted(batch.collection),
        severity=_severity(repo, batch),
    )


def _severity(repo: Repo, batch: Batch) -> Severity:
    node = batch.node
    holder = node.function
    while holder and isinstance(holder.parent, ir.Call) and holder.parent.name == "forEach" and not holder.is_async:
        holder = holder.function
    cannot_wait = batch.fate == "dropped" and not node.is_python and not (holder and holder.is_async)
    if cannot_wait and not reach_after(node, until=lambda step: False).steps:
        return Severity.LOW
    if is_in_full_sight(repo, node):
        return Severity.HIGH
    is_a_race = not node.is_python and batch.fate in ("dropped", "awaited", "nested")
    is_a_race = is_a_race and not (batch.callback and is_read_early(batch.callback))
    return Severity.LOW if not is_meant_to_wait(repo, batch) else Severity.MEDIUM if is_a_race else Severity.HIGH
