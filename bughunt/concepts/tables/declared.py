"""The table that a class or call declares, whichever ORM it belongs to.

Each file in `models/tables/` lists the names that one ORM gives to the parts of a model, for that ORM's reader.
"""

from __future__ import annotations

from bughunt.concepts.tables.django import django_table
from bughunt.concepts.tables.drizzle import drizzle_table
from bughunt.concepts.tables.sequelize import defined_table, sequelize_table
from bughunt.concepts.tables.sqlalchemy import core_table, sqlalchemy_table
from bughunt.concepts.tables.table import Table
from bughunt.concepts.tables.typeorm import typeorm_table
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


@memoised
def table_declared_by(repo: Repo, node: Node) -> Table | None:
    if isinstance(node, ir.Class):
        if node.is_python:
            return (django_table(repo, node) or sqlalchemy_table(repo, node)) if node.bases else None
        return typeorm_table(repo, node) or sequelize_table(repo, node)
    if isinstance(node, ir.Call):
        return core_table(repo, node) if node.is_python else drizzle_table(repo, node) or defined_table(repo, node)
    return None


@memoised
def candidates_in(repo: Repo, module: ir.Module) -> list[ir.Class | ir.Call]:
    """The classes and calls that could be models, found without resolving anything."""
    is_deep = not module.is_python and module.mentions(b"sequelize")
    classes = [each for each in module.find(ir.Class, deep=is_deep) if _has_fields(each)]
    calls = module.find(ir.Call, deep=is_deep)
    return [*classes, *(call for call in calls if call.name == "define" or call.name.lower().endswith("table"))]


def _has_fields(definition: ir.Class) -> bool:
    return bool(definition.bases or definition.decorators)
