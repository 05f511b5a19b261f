from collections.abc import Iterator

from bughunt.api import Finding, Iteration, Pattern, Repo, Seam, Severity, ir, iterations, quoted, rule
from bughunt.api.queries import (
    comments_in,
    does_other_work,
    is_in_full_sight,
    is_one_off,
    is_open_ended,
    is_per_item,
    is_small,
    listed_by,
    may_wait_per_item,
    queries_in,
    rows_behind,
    statements_of_body,
)

_KNOWN_COST = Pattern(r"(todo|fixme)\b.{0,80}(optimi|quer|slow|perf|batch|bulk|prefetch|efficien)")


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=iterations, is_unproven=True)
def query_per_item(iteration: Iteration, repo: Repo) -> Iterator[Finding]:
    """A query is sent for each item of a collection (N+1).

    Why it breaks: round trips grow with the data, so a list that is quick in development is slow in production.

    Fires on: a loop, comprehension or `map` that reads with each item, directly or through helpers in any file, and
    a loop that does nothing but send one statement per item. Where other code decides how long the list gets, the
    items must be a query's rows and the loop must do no other work.

    Quiet on: batches, polling, retries and a few constants; cached helpers and fallbacks; helpers that do other work
    for each item; saving or deleting through a model's hooks; tree walks; Prisma's batched `findUnique`; migrations and
    one-off scripts; and in a grown project a generator, a cost that a TODO notes, and a function that takes nothing
    and ends by printing.
    """
    if not may_wait_per_item(repo, iteration) or is_one_off(iteration.node.module.path) or _fills_batch(iteration):
        return
    if not is_open_ended(repo, iteration) or (_is_console_task(iteration) and not is_small(repo)):
        return
    is_in_sight = is_in_full_sight(repo, iteration.node)
    sent = queries_in(repo, iteration) if is_in_sight or rows_behind(repo, iteration) else []
    per_item = [effect for effect in sent if is_per_item(iteration, effect)]
    is_busy = bool(per_item) and does_other_work(repo, iteration, sent)
    if is_busy:
        # A plain read is still easy to batch, and so is a write that is all that the loop does.
        is_alone = len(statements_of_body(iteration)) == len(sent) == 1
        per_item = [e for e in per_item if e.is_direct and (is_alone or not (e.what.is_write or e.what.locks))]
    if not per_item or (is_busy and not is_in_sight):
        return
    effect = min(per_item, key=lambda each: len(each.calls))
    query, collection = effect.what, quoted(listed_by(iteration))
    if _is_meant(iteration, query.node) and not is_small(repo):
        return
    table = f"`{query.table}`" if query.table else "the database"
    through = "" if effect.is_direct else f" through `{effect.calls[0].name}`"
    yield Finding(
        effect.calls[0],
        bug=f"{table} is {'written' if query.is_write else 'queried'}{through} once for each item of {collection}",
        trigger=f"{collection} holds 100 items: {100 * len(per_item):,} round trips where {len(per_item)} would do",
        remedy=f"send one statement for all of {collection}, with `IN`, `= ANY` or a join"
        + ("" if query.is_write else ", and look each item up in its result"),
        subject=query.table or "",
        related=[] if effect.is_direct else [(query.node, "the query")],
    )


def _fills_batch(iteration: Iteration) -> bool:
    """The queries are only built there, for Prisma's `$transaction` or another client's `batch` to send together."""
    taker = iteration.node.parent
    return isinstance(taker, ir.Call) and taker.name in ("$transaction", "batch")


def _is_meant(iteration: Iteration, query: ir.Node) -> bool:
    """A generator loads each row only when it is asked for, and a comment may own up to the cost."""
    is_streamed = any(each.operator == "yield" for each in iteration.body.find(ir.Op))
    return is_streamed or any(
        _KNOWN_COST.search(comments_in(each.function or each)) for each in (iteration.node, query)
    )


def _is_console_task(iteration: Iteration) -> bool:
    function = iteration.node.function
    if function is None or function.params or function.decorators:
        return False
    last = function.body.statements[-1]
    return isinstance(last, ir.Call) and last.callee.text in ("print", "console.log")
