"""Histories in which each migration names its parents, as Alembic's and Django's do."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping

from bughunt.core.pattern import Pattern

Graph = dict[str, list[str]]
_REVISION = Pattern(r"""\nrevision\b[^=\n]*=\s*["']([^"']+)""", re.NOFLAG)
_PARENTS = Pattern(r"\ndown_revision\b[^=\n]*=\s*([(\[][^)\]]*|[^\n#]*)", re.NOFLAG)
_QUOTED = Pattern(r"""["']([^"']+)["']""")
_PAIR = Pattern(r"""["'](\w+)["'],\s*["']([\w.-]+)["']""")
_LISTS = Pattern(r"\n +(dependencies|replaces|run_before)\b[^=\n]*=\s*(\[[^\]]*|\(.*?\)\s*,?\s*\)|[^\n]*)", re.DOTALL)


def app_of(home: str) -> str:
    """The Django app that a folder of migrations is in."""
    return posixpath.basename(posixpath.dirname(home)) or "app"


def parents_by_path(texts: Mapping[str, str], home: str) -> Graph:
    """Each file's parents. One that is named but not found is "". A file that a squash replaces is left out."""
    django = {path: text for path, text in texts.items() if "class Migration(" in text}
    return _django_graph(django, app_of(home)) if django else _alembic_graph(texts)


def _alembic_graph(texts: Mapping[str, str]) -> Graph:
    by_id, named = {}, {}
    for path, text in texts.items():
        if (own := _REVISION.search("\n" + text)) and (parents := _PARENTS.search("\n" + text)):
            by_id[own[1]], named[path] = path, _QUOTED.regex.findall(parents[1])
    return {path: [by_id.get(parent, "") for parent in parents] for path, parents in named.items()}


def _django_graph(texts: Mapping[str, str], app: str) -> Graph:
    by_name = {posixpath.basename(path)[:-3]: path for path in texts}
    lists = {path: _lists_in(text) for path, text in texts.items()}
    labels = {label for each in lists.values() for label, name in each.get("dependencies", ()) if name in by_name}
    label = app if app in labels or len(labels) != 1 else labels.pop()

    def named(path: str, kind: str) -> list[str]:
        return [name for owner, name in lists[path].get(kind, ()) if owner == label]

    by_name |= {name: path for path in texts for name in named(path, "replaces")}
    kept = set(by_name.values())
    graph = {path: [by_name.get(name, "") for name in named(path, "dependencies")] for path in texts if path in kept}
    for path in graph:
        for name in named(path, "run_before"):
            graph.get(by_name.get(name, ""), []).append(path)
    return graph


def _lists_in(text: str) -> dict[str, list[tuple[str, str]]]:
    found = _LISTS.regex.findall(text, text.index("class Migration("))
    return {kind: _PAIR.regex.findall(items) for kind, items in found}
