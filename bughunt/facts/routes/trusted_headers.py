"""Whether an identity header is believed, and whether a client can set it."""

from __future__ import annotations

import re

from bughunt.concepts.routes.caller import feeding
from bughunt.concepts.routes.guards import guards_in
from bughunt.concepts.routes.headers import IdentityHeader
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import references_to
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.dataflow import depends_on_site
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.shapes import dotted

_GATE = Pattern(
    r"env\b|environ|dev|debug|test|prod|local|config|settings|trust|proxy|secret|signature|hmac|token|internal"
    r"|enabled|remote_?addr|\bip\b|admin|staff|superuser|credential|auth_?client|api_?key"
)
_IDENTITY = Pattern(r"(req|request|ctx|g|res\.locals|socket|session)\b.*(user|auth|role|admin|principal|session)\w*")
_FOR_DEVELOPERS = Pattern(r"dev|debug|test|mock|fake|impersonate")
_CREDENTIAL = Pattern(r"authorization|bearer|jwt|cookie|password")
_IDENTIFIES = Pattern(r"auth|current_?user|get_?user$|load_?user|identi|login|admin")


def ungated_trust(repo: Repo, header: IdentityHeader) -> ir.Node | None:
    """Where the header becomes the caller's identity, with no guard before it and no test of a setting or secret."""
    function = header.node.function
    use = _trusting_use(header, function) if function else None
    if function is None or use is None or _is_gated(header, use):
        return None
    guards = (each.node for each in guards_in(repo, function, 0) if not each.is_inline)
    if any(each.end <= use.start and not _holds(each, header) for each in guards):
        return None
    references = references_to(repo, function)
    if references is None or (references and all(_is_gated(header, each) for each in references)):
        return None
    return use


def comes_from_client(repo: Repo, header: IdentityHeader) -> bool:
    """Whether no gateway or middleware stands in front to overwrite the header."""
    texts = map(repo.text, repo.mentioning(header.name, header.node.module.language))
    if any(re.search(rf"""set\w*\(\s*(?:(?://|#).*\n\s*)*["']{re.escape(header.name)}""", text) for text in texts):
        return False
    function = header.node.function
    is_short_cut = _FOR_DEVELOPERS.search(header.name) or (function and _CREDENTIAL.search(function.text))
    return bool(is_short_cut) or is_in_full_sight(repo, header.node)


def _holds(node: ir.Node, header: IdentityHeader) -> bool:
    return any(each.contains(header.node) for each in feeding(node)) or depends_on_site(node, header.node)


def _trusting_use(header: IdentityHeader, function: ir.Function) -> ir.Node | None:
    uses: list[ir.Node | None] = [
        each.value for each in function.find(ir.Assign, deep=True) if _IDENTITY.match(dotted(each.target))
    ]
    uses += [call for call in function.find(ir.Call, deep=True) if words(call.name)[:1] == ("login",)]
    uses += [each.value for each in function.find(ir.Return) if _IDENTIFIES.search(function.name)]
    return next((each for each in uses if each and _holds(each, header)), None)


def _is_gated(header: IdentityHeader, node: ir.Node) -> bool:
    tests = [*conditions_at(node), *(conditions_at(header.node) if node.module is header.node.module else ())]
    for test, holds in tests:
        ways_in = test.operands if holds and isinstance(test, ir.Op) and test.operator == "or" else [test]
        if all(
            any(_is_gate(each, header) for each in feeding(way))
            and not (isinstance(way, ir.Name) and _holds(way, header))
            for way in ways_in
        ):
            return True
    return False


def _is_gate(test: ir.Node, header: IdentityHeader) -> bool:
    return bool(_GATE.search(test.text.replace(header.name, ""))) and not (
        isinstance(test, ir.Call | ir.Index) and test.contains(header.node)
    )
