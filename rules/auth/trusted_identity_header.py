import re
from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    conditions_at,
    depends_on_site,
    dotted,
    ir,
    place_of,
    references_to,
    rule,
    words,
)
from bughunt.api.queries import is_in_full_sight
from bughunt.api.routes import (
    IdentityHeader,
    feeding,
    guards_in,
    identity_headers,
)

_GATE = Pattern(
    r"env\b|environ|dev|debug|test|prod|local|config|settings|trust|proxy|secret|signature|hmac|token|internal"
    r"|enabled|remote_?addr|\bip\b|admin|staff|superuser|credential|auth_?client|api_?key"
)
_IDENTITY = Pattern(r"(req|request|ctx|g|res\.locals|socket|session)\b.*(user|auth|role|admin|principal|session)\w*")
_FOR_DEVELOPERS = Pattern(r"dev|debug|test|mock|fake|impersonate")
_CREDENTIAL = Pattern(r"authorization|bearer|jwt|cookie|password")
_IDENTIFIES = Pattern(r"auth|current_?user|get_?user$|load_?user|identi|login|admin")


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=identity_headers)
def trusted_identity_header(header: IdentityHeader, repo: Repo) -> Iterator[Finding]:
    """A header that any client can send decides who the caller is.

    Why it breaks: a development shortcut, or a header that a proxy is meant to set, also works for anyone who can
    reach the server.

    Fires on: a header such as `X-User-Id` or `X-Forwarded-User` that becomes the request's user, is logged in, or is
    what an authenticating function returns, with no test of the environment, a setting, a secret or the peer.

    Quiet on: the same behind such a test, where it stands or where its function is installed; a header that is
    only logged or forwarded. It is low when the project sets the header itself, and in a grown project that may stand
    behind a gateway, unless the header is named for development or stands beside a real credential.
    """
    function = header.node.function
    use = _trusting_use(header, function) if function else None
    if function is None or use is None or _is_gated(header, use):
        return
    if any(
        each.node.end <= use.start and not _holds(each.node, header)
        for each in guards_in(repo, function, 0)
        if not each.is_inline
    ):
        return
    references = references_to(repo, function)
    if references is None or (references and all(_is_gated(header, each) for each in references)):
        return
    yield Finding(
        header.node,
        bug=f"{place_of(use)} takes the caller's identity from the `{header.name}` header, in production too",
        trigger=f"any client sends `{header.name}` with another user's value, and is served as that user",
        remedy=f"read `{header.name}` only behind a development setting, or after verifying that the proxy sent it",
        subject=header.name.lower(),
        related=[(use, "it becomes the identity here")],
        severity=None if _is_clients_own(repo, header, function) else Severity.LOW,
    )


def _is_clients_own(repo: Repo, header: IdentityHeader, function: ir.Function) -> bool:
    """Whether no gateway or middleware stands in front to overwrite the header."""
    texts = map(repo.text, repo.mentioning(header.name, function.module.language))
    if any(re.search(rf"""set\w*\(\s*["']{re.escape(header.name)}""", text) for text in texts):
        return False
    is_short_cut = _FOR_DEVELOPERS.search(header.name) or _CREDENTIAL.search(function.text)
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
