"""Whether another Django model may give this one a name, by a relation that leads here or by inheriting from it."""

from __future__ import annotations

import re

from bughunt.concepts.tables.declared import candidates_in, table_declared_by
from bughunt.concepts.tables.reading import class_value, last_name, members_of, text_value
from bughunt.concepts.tables.table import Table
from bughunt.facts.schema.querysets import target_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import own_classes
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of


@memoised
def may_be_reverse_name(repo: Repo, table: Table, name: str) -> bool:
    """Errs towards yes: it serves to show that a name is absent."""
    owners = (each for part in name.split("_") for each in (part, part.removesuffix("s")))
    signs = [name, "%(class)s", *(f"class {each}(" for each in owners)]
    paths = (path for path, text in _model_texts(repo).items() if any(sign in text for sign in signs))
    for module in filter(None, map(repo.module, paths)):
        for model in candidates_in(repo, module):
            other = table_declared_by(repo, model) if isinstance(model, ir.Class) else None
            if other and isinstance(model, ir.Class) and _gives(repo, model, other, table, name):
                return True
            if other is None and re.search(rf"related_(query_)?name=.{re.escape(name)}\b", model.text):
                return True  # A mixin, or a model whose base is out of sight.
    return False


@memoised
def _model_texts(repo: Repo) -> dict[str, str]:
    """Also those in folders that are left out, as an app may well be called `test`."""
    named = (path for path in repo.snapshot.sorted_paths if path.endswith(".py") and "models" in path)
    texts = {path: repo.text(path) for path in (*repo.paths(Language.PYTHON), *named) if "/migrations/" not in path}
    return {path: text.lower() for path, text in texts.items() if "models" in path or "models." in text}


def _gives(repo: Repo, model: ir.Class, other: Table, table: Table, name: str) -> bool:
    classes, is_its_name = own_classes(repo, model), name == model.name.lower()
    if is_its_name and classes[1:] and table.node in classes:
        return True  # A parent has a link to each child, which the child inherits.
    meta = class_value(repo, model, "Meta")
    default = class_value(repo, meta, "default_related_name") if isinstance(meta, ir.Class) else None
    for field, member in members_of(classes).items():
        call, relation = member.value if isinstance(member, ir.Assign) else None, other.relations.get(field)
        if not isinstance(call, ir.Call):
            continue
        if not relation and table.model not in map(last_name, (*call.args, *(each.value for each in call.keywords))):
            continue
        stated = [
            *(each.value for each in call.keywords if each.key in ("related_name", "related_query_name")),
            *filter(string_of, call.args[1:]),
            default,
        ]
        patterns = [_pattern_of(text_value(repo, each), other) for each in stated if each]
        is_named = any(not each or re.fullmatch(each, name) for each in patterns) if patterns else is_its_name
        if relation is None:
            is_named = is_named or model.name.lower() in name.replace("_", "")  # A field class of the project's own.
        if is_named and (relation is None or _may_be(repo, target_of(repo, relation), relation.target, table)):
            return True
    return False


def _pattern_of(template: str, owner: Table) -> str:
    spelled = template.strip("+").replace("%(class)s", owner.model.lower())
    return ".+".join(map(re.escape, re.split(r"%\(\w+\)s", spelled)))


def _may_be(repo: Repo, target: Table | None, written: str, table: Table) -> bool:
    """A proxy or a child shares the relations that lead to its parent."""
    if target is None:
        return written not in ("User", "AUTH_USER_MODEL", "get_user_model", "ContentType") or "User" in table.model
    pairs = ((target.node, table.node), (table.node, target.node))
    return any(isinstance(child, ir.Class) and parent in own_classes(repo, child) for child, parent in pairs)
