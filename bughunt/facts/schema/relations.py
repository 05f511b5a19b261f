"""Follows relations from one model to another, in both directions."""

from __future__ import annotations

from bughunt.concepts.tables.declared import candidates_in, table_declared_by
from bughunt.concepts.tables.table import Relation, Table
from bughunt.facts.schema.models import model_named, modules_mentioning, table_of_model
from bughunt.resolve.repo import Repo, memoised

_SWAPPABLE_USER = ("AUTH_USER_MODEL", "get_user_model")


@memoised
def related_table(repo: Repo, relation: Relation) -> Table | None:
    """The model at the other end of a relation."""
    table = table_of_model(repo, relation.target_node) if relation.target_node else None
    name = "User" if relation.target in _SWAPPABLE_USER else relation.target
    return table or (model_named(repo, name, relation.node.module.path) if name else None)


@memoised
def relation_of(repo: Repo, table: Table, name: str) -> Relation | None:
    """A relation that the model declares, or that another gives it with `related_name`, `backref` or by default."""
    if name in table.relations or table.library not in ("django", "sqlalchemy") or table.column(name):
        return table.relations.get(name)
    stem = name.removesuffix("_set").lower()
    targets = (table.model, *(_SWAPPABLE_USER if "User" in table.model else ()))
    for word in targets:
        for modules in modules_mentioning(repo, word, table.node.module.language, table.node.module.path, stem):
            for module in modules:
                for each in candidates_in(repo, module):
                    other = table_declared_by(repo, each) if stem in each.text.lower() else None
                    for relation in other.relations.values() if other and other.name else ():
                        if other and relation.target in targets and relation.reverse in (name, f"{name}_set"):
                            return _reversed(relation, name, other)
    return None


def _reversed(relation: Relation, name: str, owner: Table) -> Relation:
    is_many = relation.reverse_is_many
    return Relation(
        name,
        owner.model,
        is_many,
        relation.node,
        relation.reverse_is_lazy,
        not is_many,
        relation.name,
        relation.is_many,
        owner.node,
    )
