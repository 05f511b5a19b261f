"""Rolls back in a handler around the transaction, and before each early return."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir, root_of, user_of
from bughunt.api.transactions import (
    Transaction,
    calls_in,
    catches_database_error,
    controls_in,
    endings_in,
    exits_skipping,
    write_of,
)
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.statements import (
    attempted,
    begun_sooner,
    clause,
    following,
    put_before,
    put_first,
    semicolon,
    siblings_of,
    with_clause,
    with_their_users,
)
from bughunt.fixes.unset import if_set, is_first_set_in, preset
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, transaction: Transaction) -> Iterator[Edit]:
    opener = transaction.opener
    assert isinstance(opener, ir.Call)
    is_implicit = transaction.form == "implicit"
    commits = (
        [opener] if is_implicit else [c for c in controls_in(repo, opener.scope, "commit") if c.start > opener.end]
    )
    if not commits:
        raise Declined("the function has no commit to show where the transaction ends")
    commit, rollback = commits[-1], _rollback_like(commits[-1])
    if is_implicit:
        written = [call for call in calls_in(repo, transaction) if write_of(repo, call)]
        yield from _on_failure(repo, written[0], written[-1], commit, rollback)
        return
    exits = exits_skipping(repo, opener, endings_in(repo, opener.scope), transaction.handle)
    failing = [each for each in exits if not isinstance(each, ir.Return | ir.Scope) or each.find(ir.Await)]
    failing = [each for each in failing if not isinstance(each, ir.Scope)]
    if failing or not any(isinstance(each, ir.Return) for each in exits):
        first = next(iter(following(opener.statement)), commit)
        yield from _on_failure(repo, first, commit, commit, rollback)
    else:
        yield from (put_before(each, rollback) for each in exits if isinstance(each, ir.Return))


def _rollback_like(commit: ir.Call) -> str:
    spellings = {"commit": "rollback", "COMMIT": "ROLLBACK", "Commit": "Rollback"}
    before, word, after = re.split("(commit|COMMIT|Commit)(?!.*(?i:commit))", user_of(commit)[0].text, maxsplit=1)
    return f"{before}{spellings[word]}{after}{semicolon(commit)}"


def _on_failure(repo: Repo, first: Node, last: Node, commit: ir.Call, rollback: str) -> Iterator[Edit]:
    attempts = (each for each in last.ancestors() if isinstance(each, ir.Try) and each.scope is last.scope)
    attempt = next((each for each in attempts if each.body.contains(last)), None)
    endings, connection = endings_in(repo, commit.scope), root_of(commit)
    rollbacks = [each for each in endings if "rollback" in each.text.lower()]
    if attempt and not attempt.contains(first) and any(map(attempt.contains, rollbacks)):
        yield from begun_sooner(
            attempt, [each for each in siblings_of(attempt) if first.start < each.end <= attempt.start]
        )
        return
    if attempt is None or not attempt.contains(first):
        block = next(each for each in commit.ancestors() if isinstance(each, ir.Block) and each.contains(first))
        span = [each for each in block.statements if each.end > first.start and each.start < commit.end]
        yield attempted(with_their_users(span), _rethrowing(rollback, commit))
        return
    if is_first_set_in(attempt, connection):
        rollback = if_set(connection, rollback)
        yield from preset(attempt, connection)
    yield from (put_first(h.body, rollback) for h in attempt.handlers if not any(map(h.contains, rollbacks)))
    if not attempt.handlers or (attempt.is_python and not any(map(catches_database_error, attempt.handlers))):
        yield with_clause(attempt, _rethrowing(rollback, commit))


def _rethrowing(rollback: str, near: Node) -> str:
    if near.is_python:
        return clause("except Exception", f"{rollback}\nraise", near)
    return clause("catch (error)", f"{rollback}\nthrow error{semicolon(near)}", near)
