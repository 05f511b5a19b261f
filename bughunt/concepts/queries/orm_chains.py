"""Gathers the calls that build one ORM query, across statements, variables and helpers.

In a model of the `queries` topic, a `[[calls]]` entry of role "start" can begin a chain, "row" acts on a loaded row,
and "send" runs a chain that it is handed. An entry may ask for more evidence: `followed_by` (the next method),
`argument` ("string", "name", "model" or "condition", of the call that names the table), `receiver` ("model", or
"delegate" for a lower-case name), `needs_arguments`, `needs_no_arguments`, `needs_option` and `needs_text` (anywhere
in the file). `is_partial` says that the receiver may already be a query. `managers` are attributes on which
any method begins a chain. `[steps]` gives each method's meaning; see `orm`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from bughunt.core.naming import words
from bughunt.models.library import CallModel, Library
from bughunt.resolve.calls import arguments_by_param, callee_of, libraries, models_by_method, models_of
from bughunt.resolve.constants import call_options, constant_of
from bughunt.resolve.dataflow import source_of
from bughunt.resolve.imports import package_of
from bughunt.resolve.manifests import depends_on
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised, memoised_cyclic
from bughunt.resolve.values import lineage, origin_of
from bughunt.resolve.variables import reaching, variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.flow import can_follow
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, next_call, root_of, string_of, unawaited

TOPIC = "queries"
Meaning = Mapping[str, Any]
_MAX_CALLS = 60
_TABLE_WORDS = frozenset({"model", "table", "entity"})


class Chain(NamedTuple):
    library: Library
    calls: tuple[ir.Call, ...]
    start: CallModel | None
    """None when it begins at a manager."""
    is_whole: bool = True

    def then(self, *calls: ir.Call) -> Chain:
        added = tuple(call for call in calls if call not in self.calls)
        is_known = all(call.name in meanings(self.library) for call in added)
        joined = self.calls + added
        return self._replace(
            calls=joined[:_MAX_CALLS], is_whole=self.is_whole and is_known and len(joined) <= _MAX_CALLS
        )

    def meaning(self, call: ir.Call) -> Meaning:
        return meanings(self.library).get(call.name, {})

    @property
    def has_ended(self) -> bool:
        """Whether the last call gave rows, so that further methods are not the query's."""
        meaning = self.meaning(self.calls[-1])
        is_built_only = self.start is not None and self.start.get("builds") and len(self.calls) == 1
        return "rows" in meaning and not meaning.get("continues") and not is_built_only


@cache
def meanings(library: Library) -> dict[str, Meaning]:
    return {name: meaning for names, meaning in library.data.get("steps", {}).items() for name in names.split()}


@memoised
def vocabulary(repo: Repo, language: Language) -> tuple[frozenset[str], dict[str, Library]]:
    """Every step's name, and the library of each manager attribute."""
    orms = [library for library in libraries(repo, TOPIC) if library.language is language]
    managers = {name: library for library in orms for name in library.data.get("managers", ())}
    return frozenset(name for library in orms for name in meanings(library)), managers


@memoised_cyclic
def chain_at(repo: Repo, node: Node) -> Chain | None:
    """The query that an expression holds. Steps added on only some paths are all included."""
    match node:
        case ir.Member(name="queryset") | ir.Call(name="get_queryset") if declared := _declared_by_view(repo, node):
            return chain_at(repo, declared)
        case ir.Call():
            return _chain_of_call(repo, node)
        case ir.Name():
            return _chain_of_variable(repo, node)
        case ir.Await(value=ir.Call() as sending) if node.is_python:
            sent = chain_at(repo, sending)  # An async session's result, from which the rows are still to be taken.
            return sent if sent and sent.calls[0].name == "select" and not sent.has_ended else None
        case ir.Op(operator="?:" | "or" | "??"):
            return _merged([chain_at(repo, operand) for operand in node.operands[node.operator == "?:" :]])
    return None


def _declared_by_view(repo: Repo, node: Node) -> Node | None:
    """The `queryset` of a view's own body, where its `get_queryset` builds on it."""
    view = node.function.owner if node.function and node.function.name == "get_queryset" else None
    bindings = declared_members(view).get("queryset", []) if view else []
    if view is None or len(bindings) != 1 or "self.queryset =" in view.text:
        return None
    if isinstance(node, ir.Member):
        return bindings[0].value if dotted(node.base) == "self" else None
    bases = (each for each in lineage(repo, view)[1:] if isinstance(each, ir.Class))
    is_frameworks = dotted(node) == "super().get_queryset()" and all("get_queryset" not in each.text for each in bases)
    return bindings[0].value if is_frameworks else None


def _chain_of_call(repo: Repo, call: ir.Call) -> Chain | None:
    names, managers = vocabulary(repo, call.module.language)
    receiver = call.receiver
    if isinstance(receiver, ir.Member) and receiver.name in managers and _is_manager(receiver):
        return Chain(managers[receiver.name], (), None).then(call)
    below = chain_at(repo, receiver) if isinstance(receiver, ir.Call | ir.Name | ir.Await | ir.Member) else None
    if below and not below.has_ended:
        return below.then(call)
    if call.name in names and (started := _started(repo, call)):
        return started
    return _returned(repo, call)


def _is_manager(member: ir.Member) -> bool:
    return member.name != "query" or is_model_name(member.base)


def is_model_name(node: Node | None) -> bool:
    """`User`, `models.User`, `User.id` or `cls`."""
    names = dotted(node).split(".")[-2:] if isinstance(node, ir.Name | ir.Member) else []
    return any(name == "cls" or (name[:1].isupper() and not name.isupper()) for name in names)


def _started(repo: Repo, call: ir.Call) -> Chain | None:
    named = models_by_method(repo, TOPIC, call.module.language).get(call.name, ())
    entries = (each for each in named if "steps" in each.library.data)
    for model in models_of(repo, call, TOPIC) if any(_has_form(repo, call, each) for each in entries) else ():
        if model.role == "send":
            sent = chain_at(repo, call.args[0]) if call.args else None
            if sent and sent.library is model.library:
                return sent.then(call)
        elif model.role in ("start", "row") and _has_evidence(repo, call, model):
            return Chain(model.library, (call,), model, is_whole=not model.get("is_partial"))
    loaded = row_source(repo, call.receiver)
    for model in loaded.library.calls if loaded else ():
        if model.role == "row" and call.name in model.methods:
            return Chain(model.library, (call,), model)
    return None


@memoised_cyclic
def row_source(repo: Repo, row: Node | None) -> Chain | None:
    """The query that loaded the row in a variable."""
    for binding in reaching(row) if isinstance(row, ir.Name) else ():
        source = source_of(binding)
        chain = chain_at(repo, _rows_under(source)) if source else None
        if chain is None and isinstance(binding.site, ir.Loop) and isinstance(source, ir.Name):
            chain = row_source(repo, source)
        is_cut = source is not None and _rows_under(source) is not unawaited(source)
        if chain and (isinstance(binding.site, ir.Loop) or chain.has_ended or is_cut):
            return chain
    return None


def _rows_under(node: Node) -> Node:
    """The query inside `await …`, `list(…)` or a slice."""
    if isinstance(node, ir.Index) and isinstance(node.key, ir.Op) and node.key.operator == "slice":
        return _rows_under(node.base)
    is_listed = isinstance(node, ir.Call) and node.name == "list" and node.receiver is None and len(node.args) == 1
    return _rows_under(node.args[0]) if is_listed and isinstance(node, ir.Call) else unawaited(node)


def _has_form(repo: Repo, call: ir.Call, model: CallModel) -> bool:
    """The evidence that the call itself gives. Most calls with a common name lack it, and need no resolving."""
    follower, followers = next_call(call), model.get("followed_by", ())
    if followers and not (follower and follower.name in followers):
        return False
    if (model.get("is_partial") and call.receiver is None) or (model.get("needs_no_arguments") and call.args):
        return False
    if model.get("receiver") == "model" and not is_model_name(call.receiver):
        return False
    if model.get("receiver") == "delegate" and dotted(call.receiver).rpartition(".")[2][:1].isupper():
        return False
    if len(call.args) < model.get("needs_arguments", 0) or (call.name == "find" and _has_callback(call)):
        return False
    names_table = follower if follower and followers and follower.name in ("from", "into") else call
    return _fits(repo, model.get("argument"), names_table)


def _has_callback(call: ir.Call) -> bool:
    return isinstance(call.argument(0), ir.Function)


def _has_evidence(repo: Repo, call: ir.Call, model: CallModel) -> bool:
    if not _has_form(repo, call, model) or (
        model.get("receiver") == "model" and not _may_be_model(repo, call.receiver)
    ):
        return False
    if model.get("needs_text") and not _holds_any(repo, call.module, tuple(model.get("needs_text", ()))):
        return False
    keys = model.get("needs_option")
    return not keys or any(key in call_options(repo, call).values for key in keys)


def _fits(repo: Repo, wanted: str | None, call: ir.Call) -> bool:
    argument = call.argument(0)
    if wanted == "string":
        return string_of(argument) is not None or _is_table_name(repo, argument, call)
    if wanted == "condition":
        return isinstance(argument, ir.Op)
    if wanted == "name":
        return isinstance(argument, ir.Name | ir.Member) and (
            call.name != "from" or not _is_table_name(repo, argument, call)
        )
    is_model = is_model_name(argument) or is_own_setting(argument) or dotted(argument).partition(".")[2][:2] == "c."
    return wanted is None or is_model or isinstance(argument, ir.Call)


def is_own_setting(node: Node | None) -> bool:
    """`self.model` or `this.tableName`, by which a repository's base class serves any table."""
    is_own = isinstance(node, ir.Member) and dotted(node.base) in ("self", "this")
    return is_own and not _TABLE_WORDS.isdisjoint(words(dotted(node))[1:])


def _is_table_name(repo: Repo, argument: Node | None, call: ir.Call) -> bool:
    """A constant or a setting in place of a string, in a chain that goes on."""
    if not isinstance(argument, ir.Name | ir.Member) or not (call.name in ("from", "into") or next_call(call)):
        return False
    is_constant = dotted(argument).partition(".")[0].isupper()
    return is_own_setting(argument) or (is_constant and isinstance(constant_of(repo, argument), str))


def _may_be_model(repo: Repo, receiver: Node | None) -> bool:
    """Not a class from a package, nor a built-in such as `Object`."""
    if receiver is None or dotted(receiver) == "Object":
        return False
    origin = origin_of(repo, receiver)
    return "()" in origin or not depends_on(
        repo, package_of(origin.partition(".")[0], Language.JAVASCRIPT), receiver.module.path
    )


@memoised
def _holds_any(repo: Repo, module: ir.Module, texts: tuple[str, ...]) -> bool:
    return any(text.encode() in module.source for text in texts)


def _chain_of_variable(repo: Repo, name: ir.Name) -> Chain | None:
    bindings = [binding for binding in reaching(name) if not binding.is_bare_declaration]
    if not any(binding.value for binding in bindings) or len(bindings) > _MAX_CALLS:
        return None
    earlier = [
        binding for binding in bindings if binding.site.start < name.start or binding.site.scope is not name.scope
    ]
    chain = _merged([chain_at(repo, binding.value) if binding.value else None for binding in earlier])
    if chain and chain.library.data.get("changes_in_place"):
        return chain.then(*_changes_in_place(name))
    return chain


def _changes_in_place(name: ir.Name) -> Iterator[ir.Call]:
    variable = variable_of(name)
    for use in variable.uses[:_MAX_CALLS] if variable else ():
        if use.start < name.start and root_of(use.statement) is use and can_follow(use, name):
            node: Node = use
            while call := next_call(node):
                yield call
                node = call


def _merged(chains: list[Chain | None]) -> Chain | None:
    known = [chain for chain in chains if chain]
    if not known:
        return None
    merged = known[0].then(*(call for chain in known[1:] for call in chain.calls))
    return merged._replace(is_whole=merged.is_whole and all(chain and chain.is_whole for chain in chains))


def _returned(repo: Repo, call: ir.Call) -> Chain | None:
    """The lazy query that a helper builds, or that it is handed and adds to."""
    if not call.is_python or not _is_built_on(repo, call) or not (helper := callee_of(repo, call)):
        return None
    returned = _merged([chain_at(repo, each.value) for each in helper.find(ir.Return)[:5] if each.value])
    if returned is None or returned.has_ended:
        return None
    first = root_of(returned.calls[0])
    variable = variable_of(first)
    argument = next(
        (a for p, a in arguments_by_param(call, helper).items() if variable and p is variable.own[0].site), None
    )
    handed = chain_at(repo, argument) if argument else None
    return handed.then(*returned.calls) if handed else returned


def _is_built_on(repo: Repo, call: ir.Call) -> bool:
    """A cheap sign that the result is a query, which spares resolving every call in the file."""
    holder = call.parent
    variable = variable_of(holder.target) if isinstance(holder, ir.Assign) else None
    names = vocabulary(repo, call.module.language)[0] - {"get", "update", "values", "add", "count", "join", "execute"}
    for use in variable.uses[:_MAX_CALLS] if variable else [call]:
        follower, user = next_call(use), use.parent
        if (follower and follower.name in names) or isinstance(user, ir.Return):
            return True
        if isinstance(user, ir.Index) and isinstance(user.key, ir.Op) and user.key.operator == "slice":
            return True
        if isinstance(user, ir.Call) and "paginat" in user.name.lower():
            return True
    return False
