"""Walks a Django field path from model to model, to the first part that certainly does not fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.tables.reading import decorators_of, vocabulary
from bughunt.concepts.tables.table import Column, Relation, Table
from bughunt.core.pattern import Pattern
from bughunt.facts.schema.field_paths import FieldPath
from bughunt.facts.schema.migrated import migrated_table
from bughunt.facts.schema.querysets import attributes_of, is_self_contained, target_of
from bughunt.facts.schema.relations import relation_of
from bughunt.facts.schema.reverse_names import may_be_reverse_name
from bughunt.resolve.manifests import Version, version_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir

_CHECKS_JOINS = (1, 8)
"""An older Django ignores what `select_related` cannot join."""
_DJANGO_LINK = Pattern(r"(?:djangoproject\.com/download/|/django(?:-|(?:\.git)?@|/archive/)(?:stable/)?)(\d)\.(\d\d?)")
"""A requirement that is the address of a release, a tag or a branch."""
_NEAR_MISS = 0.85
_ANNOTATING = ("annotate", "alias", "values", "extra")


class Break(NamedTuple):
    """`fault` ends the sentence that begins with the model's name. `choices` are what `part` may have meant."""

    table: Table
    part: str
    fault: str
    choices: list[str]


def break_in(repo: Repo, path: FieldPath) -> Break | None:
    table, parts = path.rows.table, path.text.split("__")
    if path.kind == "joins" and () < _django_version(repo, path.node.module.path) < _CHECKS_JOINS:
        return None
    if path.kind not in ("joins", "values") and _is_annotated_here(path):
        return None
    lookups = vocabulary(repo, "django")["lookups"].split()
    for position, part in enumerate(parts):
        relation, column = table.relations.get(part), _column_named(table, part)
        if column and not relation:
            found = _after_column(repo, table, column, parts[position:], path.kind)
        elif position and part in lookups and not relation:
            return None
        elif (relation := relation or _reverse(repo, table, part, path.kind)) is None:
            is_absent = lacks_field(repo, table, part, path.kind)
            found = Break(table, part, f"has no field `{part}`", names_of(table)) if is_absent else None
        elif path.kind == "joins" and relation.is_many:
            found = Break(table, part, f"has many `{part}`, which `select_related` cannot join", [])
        elif following := parts[position + 1 :] and target_of(repo, relation):
            table = following
            continue
        elif path.kind == "search" and position == len(parts) - 1:
            found = Break(table, part, f"has a relation in `{part}`, which cannot be searched as text", [])
        else:
            return None
        aliases = ("__".join(parts[: end + 1]) for end in range(position, len(parts)))
        may_be_alias = found and path.kind not in ("joins", "values") and not path.rows.is_seen
        return None if may_be_alias and any(is_annotated_anywhere(repo, each) for each in aliases) else found
    return None


def _django_version(repo: Repo, path: str) -> Version:
    if declared := version_of(repo, "django", path):
        return declared
    linked = _DJANGO_LINK.search(repo.text("requirements.txt").lower())
    return (int(linked[1]), int(linked[2])) if linked else ()


def names_of(table: Table) -> list[str]:
    return [*(column.attribute for column in table.columns.values()), *table.relations]


def _column_named(table: Table, name: str) -> Column | None:
    column = table.column(name)
    return column if column and name in (column.attribute, f"{column.attribute}_id", "pk") else None


def _reverse(repo: Repo, table: Table, name: str, kind: str) -> Relation | None:
    relation = None if kind == "values" or name in attributes_of(repo, table) else relation_of(repo, table, name)
    is_accessor_only = relation and name.endswith("_set") and "related_name" not in relation.node.text
    return None if is_accessor_only and kind not in ("attributes", "joins") else relation


def is_plain_column(repo: Repo, table: Table, column: Column) -> bool:
    """False for a Django field of another package's or the project's class, which may stand for other columns."""
    call = column.node.value if isinstance(column.node, ir.Assign) and table.library == "django" else None
    return not isinstance(call, ir.Call) or origin_of(repo, call.callee).startswith(("django.", "models."))


def _after_column(repo: Repo, table: Table, column: Column, parts: list[str], kind: str) -> Break | None:
    known = vocabulary(repo, "django")
    if not (re.search(known["plain_types"], column.type) and is_plain_column(repo, table, column)):
        return None
    if kind in ("joins", "attributes"):
        return Break(table, parts[0], f"holds a plain value in `{parts[0]}`, and no relation", list(table.relations))
    lookups = known["lookups"].split()
    part = next((each for each in parts[1:] if each not in lookups), None)
    if part is None or _is_quoted_after(repo, part, r"lookup_name\s*="):
        return None
    return Break(table, part, f"has no lookup `{part}` on its field `{parts[0]}`", lookups)


def _may_inherit(repo: Repo, table: Table, name: str, kind: str) -> bool:
    """A package's base class may bring any field, which the migrations then list, and relations that lead here."""
    from difflib import get_close_matches

    if is_self_contained(repo, table):
        return False
    if kind == "attributes" or (kind != "values" and not get_close_matches(name, names_of(table), cutoff=_NEAR_MISS)):
        return True
    migrated = migrated_table(repo, table.name, table.node.module.path)
    if migrated is None or any(column.endswith("_ptr_id") for column in migrated.columns):
        return True
    return not (migrated.lacks(name) and migrated.lacks(f"{name}_id"))


def lacks_field(repo: Repo, table: Table, name: str, kind: str) -> bool:
    member = attributes_of(repo, table).get(name)
    if name in vocabulary(repo, "django")["added_names"] or _may_inherit(repo, table, name, kind):
        return False
    if name.startswith("_") or name.endswith(("_ptr", "_ptr_id")) or _may_be_a_companion(repo, table, name):
        return False
    # A query cannot use a method or a property, but a constructor can set one, and a prefetch can read one.
    is_method = isinstance(member, ir.Function) and set(decorators_of(member)) <= {"property", "cached_property"}
    if member and not (is_method and kind != "attributes" and (kind != "values" or "setter" not in table.node.text)):
        return False
    if is_added_by_name(repo, name) or (kind == "attributes" and _is_quoted_after(repo, name, "to_attr=")):
        return False
    stem = name.removesuffix("_set") if kind == "attributes" else name
    return not any(may_be_reverse_name(repo, table, each) for each in {name, stem})


def _may_be_a_companion(repo: Repo, table: Table, name: str) -> bool:
    """Another package's field can bring more, such as `price_currency`, and a translated one has `title_de`."""
    stem, _, ending = name.rpartition("_")
    while stem:
        member = attributes_of(repo, table).get(stem)
        if isinstance(member, ir.Call):
            is_translated = len(ending) == 2 and repo.mentioning("modeltranslation", Language.PYTHON)
            if is_translated or not origin_of(repo, member.callee).startswith(("django.", "models.")):
                return True
        stem, _, ending = stem.rpartition("_")
    return False


def is_added_by_name(repo: Repo, name: str) -> bool:
    """Whether some code gives an attribute of this name to a class from outside it."""
    return _is_quoted_after(repo, name, r"(_to_class|setattr)\((\s*[\w.]+,)?")


def _is_quoted_after(repo: Repo, name: str, sign: str) -> bool:
    return any(re.search(rf"({sign})\s*.{re.escape(name)}\b", repo.text(path)) for path in _quoting(repo, name))


def _quoting(repo: Repo, name: str) -> Iterator[str]:
    return (path for quote in "\"'" for path in repo.mentioning(f"{quote}{name}{quote}", Language.PYTHON))


def _is_annotated_here(path: FieldPath) -> bool:
    """Whether a step of the query may have made up the name."""
    steps = [each for each in path.rows.steps if each.name in (*_ANNOTATING, "aggregate")]
    keywords = (
        each
        for step in steps
        for each in step.keywords
        if not (each.module is path.node.module and each.contains(path.node))
    )
    is_named = any(each.key is None or f"{path.text}__".startswith(f"{each.key}__") for each in keywords)
    return is_named or any(step.name == "extra" for step in steps)


@memoised
def is_annotated_anywhere(repo: Repo, name: str) -> bool:
    paths = (path for path in repo.mentioning(name, Language.PYTHON) if _may_annotate(repo.text(path)))
    for module in filter(None, map(repo.module, paths)):
        keywords = {
            each.key for call in module.find(ir.Call, deep=True) if call.name in _ANNOTATING for each in call.keywords
        }
        if name in keywords or (not keywords.isdisjoint((None, "select")) and module.path in _quoting(repo, name)):
            return True
    return False


def _may_annotate(text: str) -> bool:
    return any(f".{method}(" in text for method in _ANNOTATING)
