"""The shape that models, migrations and schema dumps all lower to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from bughunt.syntax.ir import Node


class Column(NamedTuple):
    name: str
    """As SQL spells it."""
    attribute: str
    """As the model spells it; the SQL name when there is no model."""
    type: str
    """In lower case: the SQL type, or the ORM's word for it, such as "charfield". Empty if unknown."""
    is_nullable: bool | None
    """None if unknown."""
    has_default: bool
    """Whether an insert may leave it out and still get a value, from the database or from the model."""
    node: Node
    is_deferred: bool = False
    """Whether the model loads it only when it is first read."""


class Index(NamedTuple):
    """Also a primary key or a unique constraint. `columns` are SQL names, with "" for an expression."""

    name: str
    columns: tuple[str, ...]
    node: Node
    is_unique: bool = False
    is_primary: bool = False
    is_partial: bool = False


class ForeignKey(NamedTuple):
    """`target` is a SQL table name. No `target_columns` means its primary key."""

    name: str
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    node: Node
    on_delete: str = ""
    """In lower case, such as "cascade" or "set null"; empty if not stated."""


class Relation(NamedTuple):
    """An attribute of a model that holds rows of another. `related_table` gives that one's Table."""

    name: str
    target: str
    """The other model's name."""
    is_many: bool
    node: Node
    is_lazy: bool = False
    """Whether reading the attribute sends a query, unless the row's own query asked for it."""
    is_optional: bool = False
    """Whether a relation to one row can hold none."""
    reverse: str = ""
    """The attribute that leads back from the other model, where this declaration creates one."""
    reverse_is_many: bool = True
    target_node: Node | None = None
    """The expression that names the other model."""
    reverse_is_lazy: bool = True


class Table:
    def __init__(self, name: str, node: Node) -> None:
        self.name = name
        """As SQL spells it, with no quotes and no schema."""
        self.node = node
        """The model, or else the statement that creates the table."""
        self.model = ""
        """The model's name; empty when only migrations or a dump declare the table."""
        self.library = ""
        """The model's ORM, such as "django"."""
        self.columns: dict[str, Column] = {}
        """By SQL name. `column` also finds one by attribute, or in another letter case."""
        self.indexes: list[Index] = []
        self.foreign_keys: list[ForeignKey] = []
        self.relations: dict[str, Relation] = {}
        """Those that the model itself declares. `relation_of` also finds the ones that other models give it."""
        self.ordering: list[tuple[str, bool]] = []
        """The order of a query that states none: each attribute ("" for an expression), and whether it descends."""
        self.ordering_node: Node | None = None
        self.hides_deleted = False
        """Whether the ORM leaves out soft-deleted rows unless told otherwise."""
        self.deleted_mark = ""
        """The column that the model names as its soft-delete mark. `soft_delete_column` also goes by convention."""
        self.is_complete = True
        """False when something that shapes the table could not be read: an absent column or key is then unknown."""
        self.is_open = False
        """True when its keys are known, but code elsewhere can give it more columns."""

    def add(self, column: Column, *, is_unique: bool = False, is_primary: bool = False) -> None:
        """Columns that are each marked primary make one key together."""
        self.columns[column.name] = column
        if is_primary:
            key = tuple(dict.fromkeys((*self.primary_key, column.name)))
            self.indexes = [index for index in self.indexes if not index.is_primary]
            self.indexes.append(Index("", key, column.node, is_unique=True, is_primary=True))
        elif is_unique:
            self.indexes.append(Index("", (column.name,), column.node, is_unique=True))

    def sql_names(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(column.name if (column := self.column(name)) else name for name in names)

    def copy(self) -> Table:
        other = Table(self.name, self.node)
        vars(other).update(
            {key: value.copy() if type(value) in (list, dict) else value for key, value in vars(self).items()}
        )
        return other

    def column(self, name: str) -> Column | None:
        """By SQL name or attribute, then in any letter case. `pk` is a model's one-column primary key."""
        if name in self.columns:
            return self.columns[name]
        if name == "pk" and self.model and len(self.primary_key) == 1:
            return self.columns.get(self.primary_key[0])
        columns, lowered = self.columns.values(), name.lower()
        exact = next((column for column in columns if column.attribute == name), None)
        if exact is None and self.library == "django" and name.endswith("_id") and name[:-3] in self.relations:
            return self.column(name[:-3])
        return exact or next((column for column in columns if column.name.lower() == lowered), None)

    def means_null(self, column: Column) -> bool:
        """Whether the column is nullable by the model's own word. In SQLAlchemy it is often so by omission."""
        is_stated = self.library != "sqlalchemy" or any(
            word in column.node.text for word in ("nullable", "Optional", "None")
        )
        is_file = self.library == "django" and column.type.endswith(("filefield", "imagefield"))  # Saved as "".
        return bool(column.is_nullable) and is_stated and not is_file

    def lacks(self, name: str) -> bool:
        """Whether the table certainly has no such column."""
        return self.is_complete and not self.is_open and self.column(name) is None

    @property
    def primary_key(self) -> tuple[str, ...]:
        return next((index.columns for index in self.indexes if index.is_primary), ())

    def is_unique(self, columns: Iterable[str], *, partly: bool = False) -> bool | None:
        """Whether these columns, by SQL name or attribute, hold a whole unique key; None if unknown.

        A partial unique index within them, or one over an expression, makes it unknown. With `partly` the first counts.
        """
        found = [self.column(name) for name in columns]
        names = {column.name for column in found if column} | {""}
        keys = [index for index in self.indexes if index.is_unique and names.issuperset(index.columns)]
        if any("" not in key.columns and (partly or not key.is_partial) for key in keys):
            return True
        return False if self.is_complete and all(found) and not keys else None

    def __repr__(self) -> str:
        return f"<Table {self.name}>"
