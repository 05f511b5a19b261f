"""Siblings of a fixed finding: the same rule, on the same table, helper or router."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bughunt.api import Finding, Repo, Rule, callee_of, dotted, ir
from bughunt.api.queries import Query, query_of
from bughunt.api.routes import Route, route_around
from bughunt.api.schema import Table
from bughunt.api.sql import Statement
from bughunt.api.transactions import Transaction
from bughunt.engine.catalogue import rule_named
from bughunt.engine.examine import reported
from bughunt.engine.results import Reported
from bughunt.fixes.raised import raised_again
from bughunt.fixes.siblings.search import Search, Sibling
from bughunt.syntax.ir import Node

_MOST_FIXES = 10


class _Tie(NamedTuple):
    """`word` finds the files that can share it; "" where only the same file can."""

    label: str
    word: str


def known_siblings(search: Search, rules: Sequence[Rule], fixed: Sequence[Reported]) -> Iterator[Sibling]:
    head, base = search.repo, search.repo.before
    for old in fixed[:_MOST_FIXES]:
        rule = rule_named(old.rule, rules)
        if base is None or (raised := raised_again(base, rule, old)) is None:
            continue
        ties = _ties(base, *raised)
        for module in search.modules(old.examined, filter(None, (tie.word for tie in ties))) if ties else ():
            for subject in rule.subjects(head, module):
                for finding in rule.check(subject, head):
                    shared = next((tie for tie in _ties(head, finding, subject) if tie in ties), None)
                    left = reported(finding, rule, module.path, head.settings.at(module.path))
                    if shared and left.suppression is None and rule.name not in head.settings.at(left.path).disabled:
                        yield Sibling(rule.name, left.location, left.message, shared.label, old.location)


def _ties(repo: Repo, finding: Finding, subject: object) -> list[_Tie]:
    node = finding.node
    tables = (name for name in _tables(repo, node, subject) if name and name.isidentifier())
    ties = [_Tie(f"the table `{name}`", name) for name in dict.fromkeys(tables)]
    call = node.value if isinstance(node, ir.Return) else node
    if isinstance(call, ir.Call) and call.name and not query_of(repo, call):
        name = call.name if callee_of(repo, call) else ".".join(dotted(call.callee).split(".")[-2:])
        ties.append(_Tie(f"the helper `{name}`", name.rpartition("()")[2].strip(".")))
    route = subject if isinstance(subject, Route) else route_around(repo, node)
    if route:
        ties.append(_Tie(f"the router in {route.node.module.path}", ""))
    return ties


def _tables(repo: Repo, node: Node, subject: object) -> list[str | None]:
    held = getattr(subject, "query", None) or subject
    if isinstance(subject, Statement) and subject.root:
        return [source.table for source in subject.root.sources[:1]]
    if isinstance(held, Query):
        return [held.table]
    if isinstance(held, Table):
        return [held.model or held.name]
    region = held.body if isinstance(held, Transaction) else node.statement
    return [query.table for call in region.find(ir.Call) if (query := query_of(repo, call))]
