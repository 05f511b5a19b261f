"""Node event emitters that end the process when they fail with no `error` listener.

In the topic "emitters" the role "emitter" marks the call that makes one, and `fails` says when it emits `error`.
`is_local` marks one that has no peer, and `only_by_hand` one that fails only by its own `emit("error")`.
`accepts` marks a server, whose callback is given an emitter for each peer.
`end_sends` marks one whose `end` closes nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.asynchrony.callbacks import LISTENS
from bughunt.concepts.scripts import is_script
from bughunt.resolve.calls import model_of
from bughunt.resolve.finders import found_at
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import next_call, string_of, user_of

_ENDS = ("end", "quit", "disconnect")


class Emitter(NamedTuple):
    node: ir.Call
    name: str
    fails: str
    is_remote: bool
    is_ended: bool


@found_at(ir.Call)
def unheard_emitters(repo: Repo, call: ir.Call) -> Iterator[Emitter]:
    """Those that are used only in sight, and never given an `error` listener."""
    module = call.module
    if call.is_python or (model := model_of(repo, call, "emitters")) is None or is_script(module):
        return
    value, user = user_of(call)
    holder = user.target if isinstance(user, ir.Assign) else None
    if model.get("accepts"):
        callback = call.args[-1] if call.args else None
        if not (isinstance(callback, ir.Function) and callback.params):
            return
        holder = callback.params[0].target
    variable = variable_of(holder) if holder else None
    uses: list[Node] = [*variable.uses] if variable else [value]
    is_exported = variable is not None and module.line_text(call.line).startswith("export")
    if not (uses or is_exported) or not all(map(_stays_unheard, uses)):
        return
    used = [each for each in map(next_call, uses) if each]
    if model.get("only_by_hand") and not any(string_of(each.argument(0)) == "error" for each in used):
        return
    if not (is_exported and _is_heard_elsewhere(repo, module)):
        name, is_remote = variable.name if variable else call.name, not model.get("is_local")
        is_ended = variable is None or any(last.name.removesuffix("Async") in _ENDS for last in used)
        yield Emitter(call, name, str(model.get("fails")), is_remote, is_ended and not model.get("end_sends"))


def _is_heard_elsewhere(repo: Repo, module: ir.Module) -> bool:
    return any(repo.mentioning(text, module.language) for text in ("on('error", 'on("error'))


def _stays_unheard(use: Node) -> bool:
    """Whether this use neither adds the listener nor hands the emitter to code that could."""
    call = next_call(use)
    if call is None:
        parent = use.parent
        is_piped_into = isinstance(parent, ir.Call) and parent.name == "pipe" and isinstance(parent.parent, ir.Block)
        is_read = isinstance(parent, ir.Member) and parent.name != "onerror"
        return is_piped_into or is_read or isinstance(parent, ir.If)
    if call.name in LISTENS:
        is_other = string_of(call.argument(0)) not in ("error", None)
        return is_other and (isinstance(call.parent, ir.Block) or _stays_unheard(call))
    return True
