from collections.abc import Iterator

from bughunt.api import Finding, Iteration, Repo, Seam, Severity, iterations, quoted, rule
from bughunt.api.queries import (
    SHORT_LOOP,
    Query,
    does_other_work,
    is_likely_short,
    is_one_off,
    is_open_ended,
    is_over_rows,
    is_per_item,
    listed_by,
    may_wait_per_item,
    queries_in,
    statements_of_body,
    takes_any_input,
)
from bughunt.api.schema import dialect_of


@rule(seam=Seam.SQL, severity=Severity.MEDIUM, on=iterations)
def query_per_item(iteration: Iteration, repo: Repo) -> Iterator[Finding]:
    """A query is sent for each item of a collection (N+1).

    Why it breaks: round trips grow with the data, so a list that is quick in development is slow in production.

    Fires on: a loop, comprehension or `map` that reads with each item, directly or through helpers in any file, and
    a loop that does nothing but send one statement per item. It is low unless a short loop reads for each row of
    another query, or a brief function can be given any list. Only the latter counts on SQLite, and for a read
    with a limit of its own.

    Quiet on: batches, polling, retries and a few constants; cached helpers and fallbacks; long loops that do other work
    for each item, and those that save or delete through a model's hooks; the parts of one submitted form, and the
    look-ups that prepare one write; tree walks; Prisma's batched `findUnique`; migrations and one-off scripts.
    """
    if is_one_off(iteration.node.module.path) or not may_wait_per_item(repo, iteration):
        return
    sent = queries_in(repo, iteration) if is_open_ended(repo, iteration) else []
    per_item = [effect for effect in sent if is_per_item(iteration, effect)]
    if not per_item or is_likely_short(repo, iteration):
        return
    if does_other_work(repo, iteration, sent):
        size = len(statements_of_body(iteration))
        is_short = size <= SHORT_LOOP and not any(each.what.row or each.what.locks for each in sent)
        # A read in a short loop is still plain to batch, and so is a write that is all that the loop does.
        per_item = [
            each
            for each in per_item
            if each.is_direct and (size == len(sent) == 1 or (is_short and not each.what.is_write))
        ]
        if not per_item:
            return
    effect = min(per_item, key=lambda each: len(each.calls))
    query, collection = effect.what, quoted(listed_by(iteration))
    table = f"`{query.table}`" if query.table else "the database"
    grows = not query.is_write and len(statements_of_body(iteration)) <= SHORT_LOOP and is_over_rows(repo, iteration)
    grows = grows and not _gains_little(repo, query)
    through = "" if effect.is_direct else f" through `{effect.calls[0].name}`"
    yield Finding(
        effect.calls[0],
        bug=f"{table} is {'written' if query.is_write else 'queried'}{through} once for each item of {collection}",
        trigger=f"{collection} holds 500 items: {500 * len(per_item):,} round trips where {len(per_item)} would do",
        remedy=f"send one statement for all of {collection}, with `IN`, `= ANY` or a join"
        + ("" if query.is_write else ", and look each item up in its result"),
        subject=query.table or "",
        related=[] if effect.is_direct else [(query.node, "the query")],
        severity=None if grows or takes_any_input(repo, iteration.node.scope) else Severity.LOW,
    )


def _gains_little(repo: Repo, query: Query) -> bool:
    """The top rows of each item are hard to fetch at once, and SQLite has no round trips."""
    return bool(query.rows == "many" and query.limit) or dialect_of(repo, query.node.module.path) == "sqlite"
