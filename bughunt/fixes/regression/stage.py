"""Sets a function up to be called with a fake connection and plain values, or says that it cannot be."""

from __future__ import annotations

import builtins
from collections.abc import Mapping

from bughunt.api import (
    Condition,
    Repo,
    arguments_by_param,
    callee_of,
    conditions_at,
    dotted,
    explicit_params,
    ir,
    is_endless,
    is_null,
    next_call,
    root_of,
    variable_of,
    words,
)
from bughunt.api.failures import is_logging
from bughunt.api.queries import query_of
from bughunt.api.sql import statement_of
from bughunt.fixes.regression.fakes import FakeConnection, FakeCursor
from bughunt.fixes.regression.values import plain_value
from bughunt.syntax.ir import Node

_CURSOR_WORDS = frozenset({"cur", "cursor", "c", "txn"})
_HARMLESS_PACKAGES = ("json", "datetime", "decimal", "uuid", "math", "re", "logging", "contextlib", "textwrap", "numpy")
_HARMLESS_MODULES = (*_HARMLESS_PACKAGES, "collections", "psycopg2.sql", "psycopg.sql")
_HARMFUL_BUILT_INS = frozenset({"open", "input", "exec", "eval", "exit", "super"})
_PLAIN_METHODS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind)) | {"isoformat", "tolist"}
_FAKED_METHODS = frozenset(name for kind in (FakeConnection, FakeCursor) for name in vars(kind))
_MAX_STEPS = 8


class Untestable(Exception):
    """A test would need more than fakes and plain values to reach the trigger."""


class Stage:
    """In the test, `subject` is the module under test and `db` the fake connection."""

    def __init__(self, repo: Repo, target: Node) -> None:
        function = target.function
        if function is None or not function.name or function.function or function.decorators:
            raise Untestable
        if function.is_async or function.is_generator or not all(map(_is_met, conditions_at(target))):
            raise Untestable
        if any(
            call.name in ("connect", "create_engine") or "Pool" in call.name for call in target.module.find(ir.Call)
        ):
            raise Untestable  # Importing it would reach a database.
        self.function = function
        self._repo = repo
        self._fakes: dict[str, str] = {}  # By parameter, or by `self.field`.
        self.patches: dict[str, str] = {}  # By the name in the module under test.
        self.columns = 1
        self._vet(function, depth=2)

    @property
    def uses_database(self) -> bool:
        return bool(self._fakes or self.patches)

    def param_named(self, node: Node) -> str:
        variable = variable_of(node)
        if variable is None or variable.own[0].site not in explicit_params(self.function):
            raise Untestable
        return variable.name

    def call(self, given: Mapping[str, str] | None = None, size: str = "2") -> str:
        function, given = self.function, {**self._fakes, **(given or {})}
        arguments = [
            f"{each.name}={given.get(each.name) or plain_value(each.target, each.annotation, size)}"
            for each in explicit_params(function)
            if each.kind in ("positional", "keyword")
        ]
        return f"{'instance' if function.owner else 'subject'}.{function.name}({', '.join(arguments)})"

    def set_up(self, options: str = "") -> list[str]:
        settings = filter(None, (f"columns={self.columns}" * (self.columns > 1), options))
        lines = [f"db = FakeConnection({', '.join(settings)})"] if self.uses_database else []
        for name, fake in self.patches.items():
            holder, _, attribute = f"subject.{name}".rpartition(".")
            lines.append(f'monkeypatch.setattr({holder}, "{attribute}", {fake})')
        if owner := self.function.owner:
            lines.append(f"instance = object.__new__(subject.{owner.name})")
            lines += [f"instance{key[4:]} = {fake}" for key, fake in self._fakes.items() if key.startswith("self.")]
        return lines

    def _vet(self, function: ir.Function, depth: int) -> None:
        """Every call that it makes must be harmless, or go to a fake."""
        if any(is_endless(loop) for loop in function.find(ir.Loop)):
            raise Untestable
        if not all(variable_of(name) or hasattr(builtins, name.id) for name in function.find(ir.Name)):
            raise Untestable  # A name that the module does not define would fail the test for another reason.
        sent = [query for call in function.find(ir.Call) if (query := query_of(self._repo, call))]
        for query in sent:
            statement = statement_of(self._repo, query)
            if query.sql is None or query.handle is None or query.node.name not in _FAKED_METHODS:
                raise Untestable
            self.columns = max(self.columns, len(statement.root.outputs) if statement and statement.root else 1)
            self._fake(query.handle, is_cursor=not _CURSOR_WORDS.isdisjoint(words(dotted(query.handle))[-1:]))
        for call in function.find(ir.Call):
            if dotted(call.callee) in self.patches or self._is_harmless(call):
                continue
            helper = callee_of(self._repo, call)
            if helper is None or helper.module is not function.module or helper.decorators or not depth:
                raise Untestable
            self._vet(helper, depth - 1)
        fields = (each for each in function.find(ir.Member) if dotted(each.base) == "self" and not next_call(each.base))
        if any(dotted(each) not in self._fakes for each in fields):
            raise Untestable

    def _is_harmless(self, call: ir.Call) -> bool:
        if call.receiver is None and variable_of(call.callee) is None:
            return hasattr(builtins, call.name) and call.name not in _HARMFUL_BUILT_INS
        variable = variable_of(root_of(call))
        site = variable.own[0].site if variable else None
        if is_logging(call) or isinstance(call.parent, ir.Raise) or call.name in _FAKED_METHODS - {"connect"}:
            return True
        if isinstance(site, ir.Import):
            return site.source in _HARMLESS_MODULES or f"{site.source}.{site.member}" in _HARMLESS_MODULES
        is_local = variable is None or variable.scope is call.scope
        return is_local and call.name in _PLAIN_METHODS and dotted(call.receiver) != "self"

    def _fake(self, handle: Node, *, is_cursor: bool) -> None:
        """Follows a cursor or connection back to where it enters the function, and puts the fake there."""
        node = handle
        for _ in range(_MAX_STEPS):
            fake, variable = "db.cursor()" if is_cursor else "db", variable_of(node)
            sites = [each.site for each in variable.own if not is_null(each.value)] if variable else []
            if isinstance(node, ir.Call):
                if node.name == "closing" and node.args:
                    node = node.args[0]
                elif node.name in ("cursor", "getconn") and node.receiver:
                    node, is_cursor = node.receiver, False
                elif (
                    (root := variable_of(root_of(node)))
                    and root.scope is node.module
                    and "(" not in dotted(node.callee)
                ):
                    self.patches[dotted(node.callee)] = "db.cursor" if is_cursor else "db.connect"
                    return
                else:
                    break
            elif isinstance(node, ir.Member) and dotted(node.base) == "self":
                self._fakes[dotted(node)] = fake
                return
            elif variable and variable.scope is node.module:
                self.patches[variable.name] = fake
                return
            elif len(sites) == 1 and isinstance(sites[0], ir.Assign | ir.With) and sites[0].value:
                node = sites[0].value
            elif len(sites) == 1 and sites[0] in self.function.params:
                self._fakes[dotted(node)] = fake
                return
            elif len(sites) == 1 and (argument := self._argument_for(sites[0])):
                node = argument
            else:
                break
        raise Untestable

    def _argument_for(self, param: Node) -> Node | None:
        helper = param.function
        calls = (call for call in self.function.find(ir.Call) if helper and callee_of(self._repo, call) is helper)
        given = (arguments_by_param(call, helper) for call in calls if helper)
        return next((value for each in given for key, value in each.items() if key is param), None)


def _is_met(condition: Condition) -> bool:
    """Plain values and fake rows are all truthy. Of any other test the outcome is not known."""
    test, holds = condition
    if isinstance(test, ir.Op) and test.operator in ("==", "!=") and is_null(test.operands[1]):
        holds, test = holds == (test.operator == "!="), test.operands[0]
    return isinstance(test, ir.Name) and holds
