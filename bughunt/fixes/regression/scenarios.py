"""The body of a test for each rule whose trigger fakes and plain values can perform."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bughunt.api import Finding, Iteration, Repo, dotted, ir, possibly_empty, root_of, variable_of
from bughunt.api.failures import Handler, Unset
from bughunt.api.processes import Encoding
from bughunt.api.queries import ListSlot, query_of
from bughunt.api.sql import Splice
from bughunt.api.transactions import Transaction, calls_in, catches_database_error, write_of
from bughunt.fixes.regression.stage import Stage, Untestable
from bughunt.fixes.regression.values import plain_value
from bughunt.syntax.ir import Node

_PAYLOAD = "\"x' OR '1'='1\""


class Scenario(NamedTuple):
    """`claim` ends the test's name. A tab in one of the `lines` is a level of indentation."""

    stage: Stage
    claim: str
    lines: list[str]


def _empty_list(repo: Repo, finding: Finding, slot: ListSlot) -> Scenario:
    empty = possibly_empty(repo, slot.value, slot.node)
    if slot.query is None or empty is None:
        raise Untestable
    stage = Stage(repo, slot.query.node)
    lines = [
        *stage.set_up(),
        stage.call({stage.param_named(empty.collection): "[]"}),
        "for sql, values in db.statements:",
        '\tassert not re.search(r"(?i)\\bIN\\s*\\(\\s*\\)", str(sql))',
        "\tassert () not in values",
        stage.call(),
        'assert db.statements, "a list with items must still be queried"',
    ]
    return Scenario(stage, "takes_an_empty_list", lines)


def _injection(repo: Repo, finding: Finding, splice: Splice) -> Scenario:
    stage = Stage(repo, splice.call)
    origin = finding.related[-1][0]
    param, usual = stage.param_named(origin), plain_value(origin)
    if usual.startswith(("{", "types.")):
        raise Untestable
    call = stage.call({param: "[payload]" if usual.startswith("[") else "payload"})
    if splice.position == "name":
        calling = ["with contextlib.suppress(KeyError, ValueError):  # It may refuse the name.", f"\t{call}"]
    else:
        calling = [call, "assert any(\"'1'='1\" in str(value) for _, values in db.statements for value in values)"]
    check = "assert not any(isinstance(sql, str) and \"'1'='1\" in sql for sql, _ in db.statements)"
    return Scenario(stage, f"keeps_{param}_out_of_the_sql", [*stage.set_up(), f"payload = {_PAYLOAD}", *calling, check])


def _rollback(repo: Repo, finding: Finding, transaction: Transaction) -> Scenario:
    written = [call for call in calls_in(repo, transaction) if write_of(repo, call)]
    if not written or " fails" not in finding.trigger.partition(":")[0]:
        raise Untestable
    stage = Stage(repo, written[-1])
    lines = [
        *stage.set_up(_failing(repo, written[-1])),
        "with contextlib.suppress(Exception):",
        f"\t{stage.call()}",
        'assert "rollback" in db.events[db.events.index("failure") :]',
    ]
    return Scenario(stage, "rolls_back_when_a_write_fails", lines)


def _unbound(repo: Repo, finding: Finding, unset: Unset) -> Scenario:
    cause = unset.cause
    attempt = cause.enclosing(ir.Try)
    if not isinstance(cause, ir.Call) or attempt is None or not attempt.contains(unset.use):
        raise Untestable
    stage = Stage(repo, cause)
    failing = dotted(cause.callee)
    holder = f"subject.{failing}" if failing in stage.patches else f"db.{cause.name}"
    if failing not in stage.patches and cause.name not in ("cursor", "getconn"):
        raise Untestable
    owner, _, attribute = holder.rpartition(".")
    lines = [
        *stage.set_up(),
        f'refusal = mock.Mock(side_effect={_error_caught_at(cause)}("no connection"))',
        f'monkeypatch.setattr({owner}, "{attribute}", refusal)',
        "try:",
        f"\t{stage.call()}",
        "except Exception as error:",
        '\tassert not isinstance(error, (UnboundLocalError, AttributeError)), "the real error is hidden"',
        "assert refusal.called",
    ]
    return Scenario(stage, f"survives_having_no_{unset.use.id}", lines)


def _swallowed(repo: Repo, finding: Finding, handler: Handler) -> Scenario:
    call = finding.related[0][0]
    if not isinstance(call, ir.Call) or not isinstance(handler.node, ir.Catch) or handler.node.find(ir.Raise):
        raise Untestable
    stage = Stage(repo, call)
    lines = [*stage.set_up(_failing(repo, call)), "with pytest.raises(db.error):", f"\t{stage.call()}"]
    return Scenario(stage, "does_not_hide_a_failure", lines)


def _query_per_item(repo: Repo, finding: Finding, iteration: Iteration) -> Scenario:
    stage = Stage(repo, finding.node)
    lines = [*stage.set_up("rows=size"), stage.call(size="size"), "counts.append(len(db.statements))"]
    loop = ["counts = []", "for size in (2, 20):", *(f"\t{line}" for line in lines)]
    return Scenario(stage, "sends_no_more_queries_for_more_items", [*loop, "assert 0 < counts[0] == counts[1]"])


def _not_serialisable(repo: Repo, finding: Finding, encoding: Encoding) -> Scenario:
    encoder = encoding.node
    if "TypeError" not in finding.trigger or not isinstance(encoder, ir.Call) or encoder.enclosing(ir.Try):
        raise Untestable
    stage = Stage(repo, encoder)
    if isinstance(encoder.parent, ir.Return):
        lines = [f"assert json.loads({stage.call()}) is not None"]
    else:
        lines = ["try:", f"\t{stage.call()}", "except TypeError as error:", '\tpytest.fail(f"not JSON: {error}")']
    return Scenario(stage, "gives_json", [*stage.set_up(), *lines])


def _failing(repo: Repo, call: ir.Call) -> str:
    """The fake's options that make this call's statement fail."""
    query = query_of(repo, call)
    opening = query.sql.parts[0] if query and query.sql else None
    if not isinstance(opening, str):
        raise Untestable
    opening = opening.rstrip("'\"%")  # Binding the value that follows takes these away.
    return f"fails_on={json.dumps(' '.join(opening.split())[:50])}, error={_error_caught_at(call)}"


def _error_caught_at(call: Node) -> str:
    """An error that the handler around the call is meant for."""
    attempt = call.enclosing(ir.Try)
    handlers = [each for each in attempt.handlers if catches_database_error(each)] if attempt else []
    caught = next((kind for each in handlers for kind in each.types), None)
    return f"subject.{caught.text}" if caught and variable_of(root_of(caught)) else "RuntimeError"


SCENARIOS: Mapping[str, Callable[[Repo, Finding, Any], Scenario]] = {
    "empty-in-list": _empty_list,
    "missing-rollback": _rollback,
    "query-per-item": _query_per_item,
    "sql-injection": _injection,
    "swallowed-exception": _swallowed,
    "unset-variable": _unbound,
    "value-json-cannot-carry": _not_serialisable,
}
