"""The shape that every query lowers to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bughunt.resolve.strings import Text
from bughunt.syntax import ir
from bughunt.syntax.ir import Node

WRITES = frozenset({"insert", "update", "upsert", "delete"})
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
"""What a comparison becomes when its sides are swapped."""


class Filter(NamedTuple):
    """One condition of an ORM query. `operator` is "=", "!=", "in", "not in", or the library's own word."""

    column: str
    operator: str
    value: Node | None
    node: Node
    is_required: bool = True
    """False under an OR, or when only some paths add it."""


class Sort(NamedTuple):
    """`column` is None for an expression, or for a name chosen at run time."""

    column: str | None
    is_descending: bool
    node: Node


class Step(NamedTuple):
    """One call of an ORM chain, with the role that its model gives it; "" when it has none."""

    role: str
    call: ir.Call


class Query:
    """Raw SQL has `sql`, and its clauses are read from that text. An ORM query has `steps` and the fields after it."""

    def __init__(self, node: ir.Call, library: str, kind: str) -> None:
        self.node = node
        """The call that sends the query, or the last call of a chain."""
        self.library = library
        """The model's file name; "" for raw SQL through an unknown client."""
        self.kind = kind
        """One of "select", "insert", "update", "upsert", "delete" and "other" (DDL, BEGIN and the like)."""
        self.table: str | None = None
        """The main table as the code names it: by its SQL name, or by its model's."""
        self.handle: Node | None = None
        """The connection, session, client or transaction that the query goes through."""
        self.rows = "many"
        """One of "many", "first" (or none), "one" (else an error), "optional" (an error on many), "count", "none"."""
        self.locks = False
        self.is_run = True
        """False for a lazy query that is only built here."""

        self.sql: Text | None = None
        self.sql_node: Node | None = None
        """Where the SQL is written; for a named block, that is in another file."""
        self.params: Sequence[Node] = ()
        """The arguments that carry the SQL's bound values."""

        self.steps: Sequence[Step] = ()
        self.traits: Mapping[str, Any] = {}
        """The library's model, for quirks such as what it does with `undefined`."""
        self.row: Node | None = None
        """The loaded row that a call such as `user.save()` acts on."""
        self.conditions: list[Node] = []
        """The expressions that `filters` were read from."""
        self.model: Node | None = None
        """The expression that names the model or table."""
        self.filters: list[Filter] = []
        self.has_unread_filters = False
        self.order: list[Sort] = []
        self.limit: Node | None = None
        self.offset: Node | None = None
        self.written: dict[str, Node] = {}
        """The values that an insert or update sets, by column."""
        self.options: dict[str, Node] = {}
        """Every option of a call that takes a record, such as `transaction` or `include`."""
        self.is_whole = True
        """False when code out of sight may add clauses: an absent clause is then unknown."""

    @property
    def is_write(self) -> bool:
        return self.kind in WRITES

    @property
    def is_resumed(self) -> bool:
        """Whether it only fetches from a result, whose sending in an earlier statement is a Query as well."""
        return any(role == "send" and not self.node.contains(call) for role, call in self.steps)

    @property
    def drops_unknown_keys(self) -> bool:
        """Whether a written key that the model lacks is left out of the SQL."""
        return self.node.name == "save" or self.kind in self.traits.get("drops_unknown_keys", ())

    def has_step(self, *roles: str) -> bool:
        return any(step.role in roles for step in self.steps)
