"""What a zod schema demands of a row. The names of zod's methods are in the `[schemas]` tables of the models."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import sender_model, traits_of
from bughunt.resolve.repo import Repo, memoised_cyclic
from bughunt.resolve.values import definition_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted


class Demand(NamedTuple):
    """Each is true only when it is certain."""

    rejects_null: bool = False
    rejects_absence: bool = False


def row_schema_of(repo: Repo, query: Query) -> Node | None:
    model = sender_model(repo, query)
    return query.params[-1] if model and model.get("validates") and query.params else None


def demand_of(repo: Repo, schema: Node) -> Demand:
    return _demand(repo, schema) or Demand()


@memoised_cyclic
def _demand(repo: Repo, schema: Node) -> Demand | None:
    if isinstance(schema, ir.Name) and schema.id in traits_of(repo, "schemas", "published"):
        return Demand(True, True)
    if isinstance(schema, ir.Member) and isinstance(schema.base, ir.Member) and schema.base.name == "shape":
        field = (fields_of(repo, schema.base.base) or {}).get(schema.name)
        return _demand(repo, field) if field else None
    definition = definition_of(repo, schema)
    if definition is not schema:
        return _demand(repo, definition)
    if (
        not isinstance(schema, ir.Call)
        or schema.receiver is None
        or schema.name in traits_of(repo, "schemas", "unreadable")
    ):
        return None
    if dotted(schema.receiver) in traits_of(repo, "schemas", "namespaces"):
        return (
            Demand(True, True)
            if schema.name in traits_of(repo, "schemas", "strict") and "coerce" not in schema.text[:30]
            else None
        )
    inner = demand_of(repo, schema.receiver)
    return Demand(
        inner.rejects_null and schema.name not in traits_of(repo, "schemas", "allow_null"),
        inner.rejects_absence and schema.name not in traits_of(repo, "schemas", "allow_absence"),
    )


@memoised_cyclic
def fields_of(repo: Repo, schema: Node) -> dict[str, Node] | None:
    """The fields that an object schema certainly has; None if it is not known to be one."""
    call = definition_of(repo, schema)
    if not isinstance(call, ir.Call) or call.receiver is None:
        return None
    record = call.args[0] if call.args and isinstance(call.args[0], ir.Record) else ir.Record([])
    listed = {field.key: field.value for field in record.fields if field.key}
    if call.name in traits_of(repo, "schemas", "object"):
        return listed
    base = fields_of(repo, call.receiver)
    if base is None or call.name in traits_of(repo, "schemas", "keep_fields"):
        return base
    if call.name in ("pick", "omit") and record.fields and record.is_complete:
        return {key: value for key, value in base.items() if (key in listed) == (call.name == "pick")}
    return base | listed if call.name == "extend" and record.fields and record.is_complete else None
