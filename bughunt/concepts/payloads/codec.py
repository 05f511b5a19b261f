"""Where values become JSON, and which values cannot. The topic of the models is `json`.

Roles: `encode`, `decode`, `respond` (encodes a response body), `send` (encodes its keyword `json`) and `row` (gives a
model instance or a query set).
An encoder's `carries` lists the kinds that it can write after all. A library's `[makes]` lists, for each kind, the
origins of such values, `[columns]` the column types that load as one, and `[declared]` the annotations of fields that
hold one.
`[returned_through]` names a parameter that a framework encodes after the function has run.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.models.library import CallModel
from bughunt.resolve.calls import libraries, model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, root_of

TOPIC = "json"


class Encoding(NamedTuple):
    node: Node
    values: list[Node]
    carries: list[str]
    label: str


def json_role(repo: Repo, node: Node | None) -> str | None:
    model = _coder(repo, node) if isinstance(node, ir.Call) and node.args else None
    return model.role if model else None


def _coder(repo: Repo, call: ir.Call) -> CallModel | None:
    """A receiver is resolved only if the call's spelling has to do with JSON."""
    receiver = call.receiver
    is_suspect = receiver is None or "json" in f"{call.name} {getattr(receiver, 'id', '')}".lower()
    return model_of(repo, call, TOPIC) if is_suspect else None


@memoised
def encodings(repo: Repo, module: ir.Module) -> list[Encoding]:
    """The encoders that have not been given a converter of the caller's own."""
    found = list(_returned_through(repo, module))
    for call in module.find(ir.Call, deep=True):
        model = _coder(repo, call) if call.args or call.keywords else None
        if (body := call.argument(None, "json")) and (sender := model_of(repo, call, TOPIC)) and sender.role == "send":
            found.append(Encoding(call, [body], [], f"`{dotted(call.callee)}`"))
        if model is None or model.role not in ("encode", "respond"):
            continue
        has_replacer = not call.is_python and len(call.args) > 1 and not isinstance(call.args[1], ir.Literal)
        if not has_replacer and not any(field.key in (None, "default", "cls", "encoder") for field in call.keywords):
            values = call.args[:1] or [field.value for field in call.keywords]
            found.append(Encoding(call, values, model.get("carries", []), f"`{dotted(call.callee)}`"))
    return found


def _returned_through(repo: Repo, module: ir.Module) -> Iterator[Encoding]:
    for way in filter(None, (library.data.get("returned_through") for library in libraries(repo, TOPIC))):
        for function in module.find(ir.Function) if module.path.rpartition("/")[2] == way["file"] else ():
            if function.name in way["functions"] and [param.name for param in function.params] == [way["parameter"]]:
                for assign in function.find(ir.Assign):
                    is_stored = isinstance(assign.target, ir.Index) and root_of(assign.target).text == way["parameter"]
                    if is_stored and assign.value:
                        yield Encoding(assign, [assign.value], [], f"the reply of `{function.name}`")
