"""Checks that are written out as a test of the caller."""

from __future__ import annotations

from bughunt.concepts.queries.finder import query_of
from bughunt.concepts.routes.caller import caller_in, feeding, hands_over_request
from bughunt.concepts.routes.denials import fallback_of, has_denial, turns_away
from bughunt.concepts.routes.guard import Guard
from bughunt.concepts.routes.guard_names import (
    Level,
    is_question,
    level_by_name,
    level_named,
    phrase_of,
)
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, is_null, quoted

_WHO_IN = Pattern(r"user|session|member|role|auth|login|\.can(?!cel|d|o[nr])")
_WHO = Pattern(r"(user|session|auth\w*)(_?id|\.id)?\W*(is None|=+ *(null|undefined))?$")


def tests_caller(repo: Repo, test: Node) -> bool:
    """It asks a check, compares with the caller, looks at the caller itself, or at a row that was fetched for them."""
    calls = [call for each in feeding(test) for call in each.find(ir.Call)]
    if any(level_by_name(repo, call) for call in calls):
        return True
    caller = caller_in(repo, test)
    if caller is None or level_named(phrase_of(test.text)):
        return caller is not None
    if _is_identity(test, caller):
        return bool(_WHO_IN.search(caller.text)) or any(op.operator in ("==", "!=") for op in test.find(ir.Op))
    return any(query_of(repo, call) for call in calls)


def guard_of_branch(repo: Repo, branch: ir.If) -> Guard | None:
    test, is_denial = branch.test, has_denial(branch)
    is_only_way_on = not _is_negative(test) and isinstance(fallback_of(branch), ir.Raise)
    if not (is_denial or is_only_way_on or turns_away(branch.then if _is_negative(test) else branch.otherwise)):
        return None
    calls = [call for each in feeding(test) for call in each.find(ir.Call) if is_question(call) or test.contains(call)]
    for call in calls:
        if (level := level_by_name(repo, call)) and (is_denial or caller_in(repo, call) or hands_over_request(call)):
            return Guard(call.name, test, level, True)
    level, caller = level_named(phrase_of(test.text)), caller_in(repo, test)
    if is_denial and level is None:
        is_login = caller is not None and _is_absence(test, caller) and _is_identity(test, caller)
        is_about_rights = not is_login and (caller is not None or any(map(hands_over_request, calls)))
        level = Level.PERMISSION if is_about_rights else Level.LOGIN
    elif not is_denial:
        is_login = caller is not None and any(_is_absence(each, caller) for each in _alternatives(test))
        level = (level or (Level.LOGIN if is_login else None)) if caller and _is_identity(test, caller) else None
    if level is Level.LOGIN and caller and _compares_caller(repo, test):
        level = Level.PERMISSION  # `post.author_id != current_user.id` asks more than who calls.
    if level is Level.ADMIN and isinstance(test, ir.Op) and test.operator == "and":
        level = Level.PERMISSION  # Being an admin is only one way through.
    return Guard(quoted(test).strip("`"), test, level, True) if level else None


def _compares_caller(repo: Repo, test: Node) -> bool:
    comparisons = (op for op in test.find(ir.Op) if op.operator in ("==", "!="))
    open_ones = (op for op in comparisons if not any(isinstance(each, ir.Literal) for each in op.operands))
    return any(level_named(phrase_of(each.text)) and caller_in(repo, each) for op in open_ones for each in op.operands)


def guard_of_test(test: Node) -> Guard:
    level = level_named(phrase_of(test.text)) or (Level.LOGIN if _WHO.search(test.text) else Level.PERMISSION)
    return Guard(quoted(test).strip("`"), test, level, True)


def _is_absence(test: Node, caller: Node) -> bool:
    """`not user`, `!req.session.userId`, `user is None`, `"user" not in session`, `user.is_anonymous`."""
    if not isinstance(test, ir.Op):
        return _asks_if_anonymous(test)
    if test.operator == "or":
        return all(_is_absence(each, caller) for each in test.operands)
    is_negated = test.operator in ("not", "not in") or (test.operator == "==" and is_null(test.operands[-1]))
    is_asked = isinstance(caller, ir.Call) and (not caller.args or hands_over_request(caller))
    is_held = is_asked and isinstance(test.operands[0], ir.Name)
    return is_negated and bool(_WHO.search(test.text) or (is_held and caller.statement is feeding(test)[-1].statement))


def _alternatives(test: Node) -> list[Node]:
    """Each is enough to make the test hold, as in `!user || !roomId`."""
    if isinstance(test, ir.Op) and test.operator == "or":
        return [each for operand in test.operands for each in _alternatives(operand)]
    return [test]


def _asks_if_anonymous(test: Node) -> bool:
    return dotted(test).endswith((".is_anonymous", ".is_anonymous()"))


def _is_identity(test: Node, caller: Node) -> bool:
    """Whether the test is of the caller itself, and not of something that was looked up for the caller."""
    lookups = (
        call for each in feeding(test) for call in each.find(ir.Call) if call.contains(caller) and call is not caller
    )
    return test.contains(caller) or not any(call.args or call.keywords for call in lookups)


def _is_negative(test: Node) -> bool:
    """Whether it holds for a caller who lacks something. `if admin: return` is a short cut, and refuses nobody."""
    if isinstance(test, ir.Op) and test.operator in ("and", "or"):
        return any(map(_is_negative, test.operands))
    if isinstance(test, ir.Op):
        return test.operator in ("not", "!=", "not in") or (test.operator == "==" and is_null(test.operands[-1]))
    return (isinstance(test, ir.Call) and test.name == "cannot") or _asks_if_anonymous(test)
