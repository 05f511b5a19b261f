"""Reads of request headers that claim who the caller is."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_IDENTITY_HEADER = Pattern(
    r"(http_)?(x[-_](\w+[-_]){0,3}(user([-_]?(id|name|email|role))?|uid|email|roles?|admin|impersonate\w*)"
    r"|remote[-_]user)"
)
_PREFIXES = (b'"x-', b"'x-", b'"x_', b"'x_", b"http_x", b"remote-user", b"remote_user")
_IN_SOURCE = Pattern(r"""["'](?:http_)?(?:x|remote)[-_][\w-]*(?:user|uid|email|role|admin|impersonate)""")
_HEADERS = Pattern(
    r"(.*\.)?(req|request|ctx|c\.req|handshake)(\.(headers|META|environ))?(\.(get|header))?|headers(\(\))?\.get"
)


class IdentityHeader(NamedTuple):
    name: str
    node: Node
    """The read, or the parameter that the framework fills from it."""


@memoised
def identity_headers(repo: Repo, module: ir.Module) -> list[IdentityHeader]:
    found = []
    if module.mentions(*_PREFIXES) and _IN_SOURCE.search(module.text):
        reads = [(call, call.callee, call.argument(0)) for call in module.find(ir.Call, deep=True)]
        for node, holder, key in (*reads, *((each, each.base, each.key) for each in module.find(ir.Index, deep=True))):
            name = string_of(key) or ""
            is_written = isinstance(node.parent, ir.Assign) and node.parent.target is node
            # The web server sets the plain REMOTE_USER; no header can.
            if (
                _IDENTITY_HEADER.fullmatch(name)
                and _HEADERS.fullmatch(dotted(holder))
                and name != "REMOTE_USER"
                and not is_written
            ):
                found.append(IdentityHeader(name, node))
    for param in module.find(ir.Param, deep=True) if module.holds(b"Header(") else ():
        if _IDENTITY_HEADER.fullmatch(param.name) and any(call.name == "Header" for call in param.find(ir.Call)):
            found.append(IdentityHeader(param.name.replace("_", "-"), param))
    return found
