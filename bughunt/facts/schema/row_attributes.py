"""Whether the rows of a Python model certainly lack an attribute."""

from __future__ import annotations

import re

from bughunt.concepts.tables.reading import class_value, outside_bases, vocabulary
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.broken_paths import is_added_by_name, is_annotated_anywhere, lacks_field
from bughunt.facts.schema.fields import is_given_elsewhere
from bughunt.facts.schema.querysets import is_self_contained
from bughunt.facts.schema.relations import relation_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import own_classes
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir


@memoised
def lacks_attribute(repo: Repo, table: Table, name: str) -> bool:
    model = table.node
    if not isinstance(model, ir.Class) or table.column(name) or name in table.relations:
        return False
    if re.fullmatch(vocabulary(repo, table.library)["row_attributes"], name) or class_value(repo, model, name):
        return False
    if class_value(repo, model, "__getattr__") or any(each.decorators for each in own_classes(repo, model)):
        return False
    if relation_of(repo, table, name):
        return False
    if table.library == "django":
        is_absent = lacks_field(repo, table, name, "attributes") and not is_annotated_anywhere(repo, name)
    else:
        is_given = is_added_by_name(repo, name) or is_given_elsewhere(repo, table, name)
        has_mixin = any("Mixin" in base for base in outside_bases(repo, model))
        is_absent = is_self_contained(repo, table) and not (is_given or has_mixin)
    return is_absent and not _is_set_from_outside(repo, name) and not _is_extended(repo, table)


@memoised
def _is_set_from_outside(repo: Repo, name: str) -> bool:
    """By an assignment, or by the `to_attr` of a prefetch."""
    setting = re.compile(rf"""(?<!self)\.{name}\s*(=(?!=)|,[^=\n()]+=(?!=))|to_attr=["']{name}\b""")
    return any(setting.search(repo.text(path)) for path in repo.mentioning(name, Language.PYTHON))


def _is_extended(repo: Repo, table: Table) -> bool:
    """By a subclass, or by attributes that are set on the class at run time."""
    heading = re.compile(rf"\b(class \w+\([^)]*\b|setattr\(\s*){table.model}\s*[,)]")
    return any(heading.search(repo.text(path)) for path in repo.mentioning(table.model, Language.PYTHON))
