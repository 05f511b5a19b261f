from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, dotted, ir, place_of, root_of, rule, variable_of, words
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import route_around
from bughunt.api.transactions import (
    Transaction,
    calls_in,
    catches_database_error,
    endings_in,
    exits_skipping,
    is_pool,
    may_be_covered,
    runs_alone,
    tidies_up_after_requests,
    transactions,
    way_out,
    write_of,
)


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=transactions)
def missing_rollback(transaction: Transaction, repo: Repo) -> Iterator[Finding]:
    """A transaction is left open when something fails or returns early.

    Why it breaks: the connection lives on, holding locks and half the work. Its next user commits that half, or gets
    "current transaction is aborted".

    Fires on: a way out between `BEGIN` and `COMMIT` with no rollback; in Python, writes and a commit on a connection
    that outlives the function, where the handler around them, or the lack of one, leaves out the rollback. In Python,
    where a framework mostly ends the session, it is low unless a loop carries on with the spoilt connection or the code
    is in full sight. With no handler and a connection that was handed in, it is low.

    Quiet on: `with` and callback transactions; a connection that is closed on that path; a caller that rolls back; a
    function that only begins, for others to finish; a session or connection that ends with its request.
    """
    opener = transaction.opener
    if not isinstance(opener, ir.Call) or opener.function is None or runs_alone(repo, opener.module):
        return
    variable = variable_of(root_of(opener))
    if variable and isinstance(variable.own[0].site, ir.With) and variable.own[0].site.contains(opener):
        return  # The block gives the connection back, which rolls it back.
    endings = endings_in(repo, opener.scope)
    if transaction.form == "statements" and endings and not is_pool(repo, opener.receiver):
        exits = [] if _is_optional(opener, endings) else exits_skipping(repo, opener, endings, transaction.handle)
        how = way_out(exits[0]) if exits else None
    else:
        how = _implicit_failure(repo, transaction, opener) if transaction.form == "implicit" else None
    if how and not may_be_covered(repo, opener, _is_rolled_back_by_caller, if_unknown=False):
        connection = dotted(transaction.handle)
        yield Finding(
            opener,
            bug=f"the transaction on `{connection}` in {place_of(opener)} is not rolled back on every way out",
            trigger=f"{how}: the transaction stays open, and the next user of the connection inherits it",
            remedy=f"roll `{connection}` back in a handler around the whole transaction, and before each early return",
            subject=opener.name,
            severity=None if _is_harmful(repo, transaction) else Severity.LOW,
        )


def _is_optional(begin: ir.Call, endings: list[ir.Call]) -> bool:
    """Begun only when none is open yet, so that its handler rightly rolls back under a test as well."""
    choices = (each for each in begin.ancestors() if each.scope is begin.scope)
    choice = next((c for c in choices if isinstance(c, ir.If) or (isinstance(c, ir.Op) and c.operator == "?:")), None)
    return choice is not None and any(each.enclosing(ir.Catch) and not choice.contains(each) for each in endings)


def _implicit_failure(repo: Repo, transaction: Transaction, commit: ir.Call) -> str | None:
    written = [write for call in calls_in(repo, transaction) if (write := write_of(repo, call))]
    variable = variable_of(root_of(commit))
    is_own = variable is not None and variable.scope is commit.scope and not isinstance(variable.own[0].site, ir.Param)
    if not written or is_own or any(each.name != "commit" for each in endings_in(repo, commit.scope)):
        return None
    last, guarded = written[-1], written[-1].node.enclosing(ir.Try) or commit.enclosing(ir.Try)
    is_guarded = guarded is not None and (guarded.body.contains(last.node) or guarded.body.contains(commit))
    handlers = list(filter(catches_database_error, guarded.handlers)) if guarded and is_guarded else []
    if handlers and all(any(call.name == "exit" for call in each.find(ir.Call)) for each in handlers):
        return None
    failure = f"the {last.kind} on line {last.node.line} fails"
    if last.query and last.query.sql:
        if dotted(commit).startswith(("g.", "request.")) or not (handlers or len(written) > 1):
            return None
        return None if all(map(_raises, handlers)) and tidies_up_after_requests(repo) else failure
    is_entry = commit.function is not None and commit.function.owner is None and bool(commit.function.decorators)
    ends_soon = (is_entry or route_around(repo, commit)) and not commit.enclosing(ir.Loop)
    goes_on = any(not _raises(handler) for handler in handlers) and not ends_soon
    return f"{failure} and the handler carries on" if goes_on else None


def _is_harmful(repo: Repo, transaction: Transaction) -> bool:
    opener, guarded = transaction.opener, transaction.opener.enclosing(ir.Try)
    is_in_loop = guarded is not None and guarded.enclosing(ir.Loop) is not None
    if not opener.is_python or (guarded and is_in_loop and not all(map(_raises, guarded.handlers))):
        return True
    variable = variable_of(transaction.handle) if transaction.handle else None
    is_handed = variable is not None and isinstance(variable.own[0].site, ir.Param)
    is_left_to_caller = transaction.form == "implicit" and is_handed and not transaction.body.find(ir.Catch)
    return not is_left_to_caller and is_in_full_sight(repo, opener)


def _raises(handler: ir.Catch) -> bool:
    return bool(handler.find(ir.Raise)) or any("abort" in words(call.name) for call in handler.find(ir.Call))


def _is_rolled_back_by_caller(repo: Repo, call: ir.Node) -> bool:
    is_use = isinstance(call, ir.Name | ir.Member)
    return is_use and (
        bool(call.enclosing(ir.With)) or any(each.name != "commit" for each in endings_in(repo, call.scope))
    )
