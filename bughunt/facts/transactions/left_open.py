"""Ways out of a function that neither commit nor roll back its transaction."""

from __future__ import annotations

from bughunt.concepts.resources.exits import exits_skipping, likeliest_exit, way_out
from bughunt.concepts.routes.finder import route_around
from bughunt.concepts.transactions.control import ENDINGS, catches_database_error, controls_in, endings_in
from bughunt.concepts.transactions.regions import Transaction
from bughunt.concepts.transactions.writes import write_of
from bughunt.core.naming import words
from bughunt.facts.transactions.callers import may_be_covered, tidies_up_after_requests
from bughunt.facts.transactions.contents import calls_in
from bughunt.facts.transactions.joining import goes_to_pool
from bughunt.facts.transactions.locks import runs_alone
from bughunt.resolve.calls import callee_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import is_parameter, variable_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted, root_of

_CHOOSE = ("?:", "or", "??")


def left_open_by(repo: Repo, transaction: Transaction) -> str | None:
    """The likeliest such way out, in words for a trigger."""
    opener = transaction.opener
    if not isinstance(opener, ir.Call) or opener.function is None or runs_alone(repo, opener.module):
        return None
    variable = variable_of(root_of(opener))
    if variable and isinstance(variable.own[0].site, ir.With) and variable.own[0].site.contains(opener):
        return None  # The block gives the connection back, which rolls it back.
    endings = endings_in(repo, opener.scope)
    if transaction.form == "statements" and endings and not goes_to_pool(repo, opener):
        closings = [*endings, *_ending_helpers(repo, transaction)]
        exits = [] if _is_optional(opener, endings) else exits_skipping(repo, opener, closings, transaction.handle)
        way = way_out(likeliest_exit(exits)[0]) if exits else None
    else:
        way = _implicit_failure(repo, transaction, opener) if transaction.form == "implicit" else None
    return way if way and not may_be_covered(repo, opener, _is_rolled_back_by_caller, if_unknown=False) else None


def is_handed_in(transaction: Transaction) -> bool:
    return is_parameter(transaction.handle)


def _ending_helpers(repo: Repo, transaction: Transaction) -> list[ir.Call]:
    """Calls such as `giveUp(trx)`, which hand the transaction to a function that commits it or rolls it back."""
    handle = dotted(transaction.handle)
    given = (call for call in transaction.body.find(ir.Call) if handle in map(dotted, call.args))
    return [call for call in given if (callee := callee_of(repo, call)) and controls_in(repo, callee, *ENDINGS)]


def _is_optional(begin: ir.Call, endings: list[ir.Call]) -> bool:
    """Begun only when none is open yet, so that its handler rightly rolls back under a test as well."""
    around = (each for each in begin.ancestors() if each.scope is begin.scope)
    choice = next((e for e in around if isinstance(e, ir.If) or (isinstance(e, ir.Op) and e.operator in _CHOOSE)), None)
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


def _raises(handler: ir.Catch) -> bool:
    return bool(handler.find(ir.Raise)) or any("abort" in words(call.name) for call in handler.find(ir.Call))


def _is_rolled_back_by_caller(repo: Repo, use: ir.Node) -> bool:
    """A file that only exports or mounts the function is no caller."""
    is_called = isinstance(use.parent, ir.Call) and use.parent.callee is use
    if not isinstance(use, ir.Name | ir.Member) or not (is_called or use.function):
        return False
    return bool(use.enclosing(ir.With)) or any(each.name != "commit" for each in endings_in(repo, use.scope))
