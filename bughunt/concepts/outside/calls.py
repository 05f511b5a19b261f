"""HTTP requests and other calls that wait on another machine.

In the topic "outside" the role says what kind of call it is: "http", "mail", "socket" or "wait" (on a future).
Keys: `timeout`, the options any of which bounds the call; `timeout_at`, the position of a timeout or, in JavaScript,
of the options; `url_at`; and `default_seconds`, the library's own limit. A file's `defaults` are texts whose presence
anywhere in a repository sets a timeout for every call of the library, and its `remedy` is the option to add.
"""

from __future__ import annotations

from typing import NamedTuple

from bughunt.models.library import CallModel
from bughunt.resolve.calls import model_of
from bughunt.resolve.constants import constant_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.resolve.variables import reaching
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

TOPIC = "outside"
_VERBS = frozenset({"get", "head", "options", "post", "put", "patch", "delete"})


class OutsideCall(NamedTuple):
    """`verb` is the lower-case HTTP method, or "" when it is not HTTP or not known."""

    node: ir.Call
    kind: str
    model: CallModel
    url: Node | None
    verb: str

    @property
    def changes_something(self) -> bool:
        return self.kind == "mail" or self.verb in ("post", "put", "patch", "delete")


@memoised
def outside_call(repo: Repo, call: ir.Call) -> OutsideCall | None:
    """Also a recogniser for `effects_of`."""
    model = model_of(repo, call, TOPIC)
    if model is None:
        return None
    url = call.argument(model.get("url_at", 0), "url") if model.role != "wait" else None
    url = (url.get("url") or url) if isinstance(url, ir.Record) else url
    return OutsideCall(call, model.role, model, url, _verb(repo, call) if model.role == "http" else "")


@found_at(ir.Call)
def outside_calls(repo: Repo, call: ir.Call) -> list[OutsideCall]:
    return [found] if (found := outside_call(repo, call)) else []


def start_of(repo: Repo, address: Node | None) -> Node | None:
    """The value that the address starts with, and that so chooses the host. None when it starts with fixed text."""
    start: Node | str | None = address
    written = definition_of(repo, address) if address else None
    bindings = (
        [each for each in reaching(written) if not each.is_bare_declaration] if isinstance(written, ir.Name) else []
    )
    if len(bindings) > 1 and bindings[0].value:
        written = definition_of(repo, bindings[0].value)  # The first page, of an address that then moves on.
    if isinstance(written, ir.Call) and written.name == "format" and (pattern := string_of(written.receiver)):
        start = (written.argument(0) or written) if pattern[0] == "{" or "://{" in pattern else None
    elif isinstance(written, ir.Op) and written.operator == "%" and (pattern := string_of(written.operands[0])):
        start = written.operands[1] if pattern[0] == "%" or "://%" in pattern else None
    elif isinstance(written, ir.Template):
        start = next((part for part in written.parts if part != ""), None)
    elif isinstance(written, ir.Op) and written.operator == "+":
        start = written.operands[0]
    return None if isinstance(start, str | ir.Literal) or isinstance(written, ir.Literal) else start


def _verb(repo: Repo, call: ir.Call) -> str:
    if call.name in _VERBS:
        return call.name
    records = [argument for argument in call.args if isinstance(argument, ir.Record)]
    method = call.argument(0, "method") if call.is_python else records[-1].get("method") if records else None
    verb = str(constant_of(repo, method)).lower()
    return verb if verb in _VERBS else ""
