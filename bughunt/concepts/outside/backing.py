"""Calls to a server that the project runs beside itself, which stalls only when the whole deployment does.

A model of the topic "outside" lists `backing_services`, the words by which the address of such a server is named.
"""

from __future__ import annotations

from collections.abc import Set

from bughunt.concepts.outside.calls import TOPIC, OutsideCall
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import names_listed
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import bindings_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

_PLAIN_HOST = Pattern(r"^https?://([\w-]+|127\.0\.0\.1)([:/]|$)")
_THIS_MACHINE = ("localhost", "127.0.0.1")
_MAX_STEPS = 6
_MAX_BINDINGS = 4


def goes_to_backing_service(repo: Repo, outside: OutsideCall) -> bool:
    """Whether the address starts with this machine, or with a value that is named for a backing service."""
    names = names_listed(repo, TOPIC, "backing_services")
    return _starts_with_one_of(repo, outside.url, names, _MAX_STEPS)


def _starts_with_one_of(repo: Repo, address: Node | str | None, names: Set[str], steps: int) -> bool:
    if address is None or not steps:
        return False
    if isinstance(address, str | ir.Literal):
        host = _PLAIN_HOST.search(address if isinstance(address, str) else string_of(address) or "")
        return host is not None and (host[1] in _THIS_MACHINE or host[1] in names)
    starts: list[Node | str | None]
    if isinstance(address, ir.Template):
        starts = [next((part for part in address.parts if part != ""), None)]
    elif isinstance(address, ir.Op):
        starts = [address.operands[0]]
    elif isinstance(address, ir.Name | ir.Member | ir.Index) and not names.isdisjoint(words(address.text)):
        return True
    else:
        starts = [binding.value for binding in bindings_of(repo, address)[:_MAX_BINDINGS]]
    return any(_starts_with_one_of(repo, start, names, steps - 1) for start in starts)
