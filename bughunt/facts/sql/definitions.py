"""A second look before a name is called unknown: the schema's readers can miss a definition that the text shows."""

from __future__ import annotations

import re
from itertools import islice

from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.history import steps_on_table
from bughunt.facts.schema.models import models_of_table
from bughunt.facts.schema.packages import package_root
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir


@memoised
def texts_naming(repo: Repo, name: str, language: Language) -> dict[str, str]:
    """The SQL files, and the files in this language, that hold the name."""
    paths = (path for each in dict.fromkeys((Language.SQL, language)) for path in repo.mentioning(name, each))
    return {path: repo.text(path) for path in paths}


@memoised
def may_have_column(repo: Repo, table: str, column: str, module: ir.Module) -> bool:
    """Whether a model has the column or some file seems to add it, while no migration is known to remove it."""
    steps = steps_on_table(repo, table, module.path)
    if any(step.kind in ("drop_column", "rename_column") and step.name.lower() == column.lower() for step in steps):
        return False
    if any(model.column(column) for model in models_of_table(repo, table, package_root(repo, module.path))):
        return True
    adds = Pattern(
        rf"(?:alter\W*table|add_?column|\.table)\W+(?:\w+\W+){{0,3}}{re.escape(table)}\W"
        rf"(?:(?!\btable\b\s|create|update|select)[\s\S]){{0,200}}?(?:\badd\b[\w\s]*|[\"'`\[]){re.escape(column)}\b"
    )
    return any(map(adds.search, texts_naming(repo, column, module.language).values()))


def may_be_unique(repo: Repo, table: str, columns: list[str], module: ir.Module) -> bool:
    """Whether some file seems to make the columns unique, while no migration is known to drop a key of the table."""
    if any(step.kind == "drop_key" for step in steps_on_table(repo, table, module.path)):
        return False
    listed = r"\W+".join(map(re.escape, columns))
    creates = Pattern(rf"\bunique\s+index\b[^;(]*\b{re.escape(table)}\b[^;(]*\(\W*{listed}\W*\)")
    return any(map(creates.search, texts_naming(repo, table, module.language).values()))


def may_be_a_table(repo: Repo, name: str, module: ir.Module) -> bool:
    """Whether some file seems to create it, or another file queries it too."""
    is_created, readers = _mentions_of_table(repo, name, module.language)
    return is_created or bool(readers - {module.path}) or _is_of_relabelled_app(repo, name)


def _is_of_relabelled_app(repo: Repo, name: str) -> bool:
    """A Django app's `label` takes the place of its folder in the names of its tables."""
    label, _, model = name.lower().rpartition("_")
    states = Pattern(rf"""\blabel\s*=\s*["']{re.escape(label)}["']""")
    configs = (path for path in repo.paths(Language.PYTHON) if path.endswith("/apps.py"))
    apps = (path for path in configs if states.search(repo.text(path)))
    return any(models_of_table(repo, f"{path.split('/')[-2]}_{model}", package_root(repo, path)) for path in apps)


@memoised
def _mentions_of_table(repo: Repo, name: str, language: Language) -> tuple[bool, frozenset[str]]:
    """Whether a file creates it, and the first two that query it."""
    spelled = rf"\W+(?:if not exists\W+)?(?:\w+\.)?{re.escape(name)}\b"
    creates, reads = Pattern(rf"(?:table|view|rename\s+to|tablename_*){spelled}"), Pattern(rf"\b(?:from|join){spelled}")
    texts = texts_naming(repo, name, language)
    readers = (path for path, text in texts.items() if reads.search(text))
    return any(map(creates.search, texts.values())), frozenset(islice(readers, 2))
