"""The steps that DDL, and every migration runner's own operations, lower to."""

from __future__ import annotations

from typing import Literal, NamedTuple

from bughunt.syntax.ir import Node

StepKind = Literal[
    "create_table",  # Its columns and keys follow as "inline" steps.
    "drop_table",
    "rename_table",  # To `new_name`.
    "add_column",
    "redefine_column",  # `column` is the whole new definition, as in MySQL's MODIFY or Django's AlterField.
    "drop_column",
    "rename_column",
    "set_not_null",
    "drop_not_null",
    "set_default",  # `column.default` is None when the default is dropped.
    "set_type",
    "add_key",  # A constraint or an index.
    "drop_key",  # By `name`, or by `key` where the runner makes up the name. DROP INDEX has no `table`.
    "rename_key",
    "validate_key",
    "insert",
    "update",
    "delete",
    "create_view",  # `table` is the view.
    "create_type",
    "drop_type",
    "add_enum_value",  # `name` is the type and `new_name` the value.
    "begin",
    "commit",
    "script",  # Code that may change any rows, but no structure.
    "other",  # Understood, and changes no table's structure or rows.
    "unread",  # May have done anything to `table`, or to any table if that is empty.
]
Trait = Literal[
    "guarded",  # Does nothing, rather than fail, when it is already done.
    "conditional",  # Under an `if`, so it may not run.
    "inline",  # Part of the `create_table` or `add_column` before it.
    "restated",  # A key that is part of a whole new definition, so it may be there already.
    "index",  # The key is an index, not a constraint.
    "view",  # The table that is dropped is a view.
    "concurrent",
    "not_valid",
    "temporary",
    "rewrite",  # An "other" step that rewrites `table`, such as VACUUM FULL.
    "state_only",  # Changes the runner's picture of the schema, and not the database.
    "database_only",
    "autocommit",  # Runs outside the migration's transaction.
]
KeyKind = Literal["primary key", "unique", "index", "foreign key", "check", "exclude"]


class ColumnSpec(NamedTuple):
    name: str
    type: str = ""
    """In lower case, with its size; empty if unknown."""
    is_nullable: bool | None = None
    default: str | None = None
    """The database's default, as written."""
    is_generated: bool = False
    """A serial, identity or computed column."""
    fills_rows: bool = False
    """The runner gives existing rows a value and leaves no default behind, as Django does."""


class KeySpec(NamedTuple):
    kind: KeyKind
    columns: tuple[str, ...] = ()
    """An expression stands as written, in parentheses."""
    condition: str = ""
    """A check's expression, or a partial index's predicate."""
    references: str = ""
    referenced: tuple[str, ...] = ()
    """Empty for the primary key of `references`."""
    on_delete: str = ""
    using_index: str = ""
    """The index that a constraint takes over; `columns` is then empty."""


class MigrationStep(NamedTuple):
    """Names are as the database stores them: unquoted ones in lower case, and with no schema in front."""

    kind: StepKind
    node: Node
    table: str = ""
    name: str = ""
    """The column, key or type; empty for a key that is given no name."""
    new_name: str = ""
    column: ColumnSpec | None = None
    key: KeySpec | None = None
    traits: frozenset[Trait] = frozenset()
    sql: str = ""
    """The whole statement, if the step was written in SQL."""

    def having(self, *traits: Trait) -> MigrationStep:
        return self._replace(traits=self.traits.union(traits)) if traits else self

    @property
    def changes_rows(self) -> bool:
        return self.kind in ("insert", "update", "delete", "script")

    @property
    def changes_structure(self) -> bool:
        return not self.changes_rows and self.kind not in ("begin", "commit", "other", "unread", "validate_key")

    @property
    def target(self) -> str:
        """What it works on: `users.email`, `users (email)`, `users` or the name of a key or type."""
        if self.key and self.key.columns:
            return f"{self.table} ({', '.join(self.key.columns)})"
        if self.kind.endswith(("_key", "_type", "_value")) and self.kind != "set_type":
            return self.name or self.table
        return ".".join(filter(None, (self.table, self.name)))

    @property
    def action(self) -> str:
        """As the subject of a sentence: "adding `users.email`"."""
        verb = _VERBS.get(self.kind) or _VERBS.get(self.kind.partition("_")[0], "changing")
        if self.key and self.kind == "add_key":
            noun = {"unique": "unique key"}.get(self.key.kind, self.key.kind)
            return f"adding the {noun} {'on ' * bool(self.key.columns)}`{self.target}`"
        return f"{verb} `{self.target}`" if self.target else "a later statement"


_VERBS = {
    "create": "creating",
    "add": "adding",
    "drop": "dropping",
    "rename": "renaming",
    "validate": "validating",
    "insert": "inserting into",
    "update": "updating",
    "delete": "deleting from",
    "set_not_null": "requiring",
    "drop_not_null": "changing",
    "add_enum_value": "adding a value to",
}
