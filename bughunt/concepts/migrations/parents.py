"""Histories in which each migration names its parents, as Alembic's and Django's do."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from functools import cache

from bughunt.core.pattern import Pattern

Graph = dict[str, list[str]]
_REVISION = Pattern(r"""\nrevision\b[^=\n]*=\s*u?["']([^"']+)""", re.NOFLAG)
_PARENTS = Pattern(r"\ndown_revision\b[^=\n]*=\s*([(\[][^)\]]*|[^\n#]*)", re.NOFLAG)
_QUOTED = Pattern(r"""["']([^"']+)["']""")
_PAIR = Pattern(r"""["'](\w+)["'],\s*[ub]?["']([\w.-]+)["']""")
_COMMENT = Pattern(r"#[^\n]*")
_LISTS = Pattern(
    r"\n[ \t]+(dependencies|replaces|run_before)\b[^=\n]*=\s*(\[[^\]]*|\(.*?\)\s*,?\s*\)|[^\n]*)", re.DOTALL
)


def app_of(home: str) -> str:
    """The Django app that a folder of migrations is in."""
    return posixpath.basename(posixpath.dirname(home)) or "app"


def parents_by_path(texts: Mapping[str, str], home: str) -> Graph:
    """Each file's parents. One that is named but not found is "". A file that a squash replaces is left out."""
    django = {path: text for path, text in texts.items() if "class Migration(" in text}
    return _django_graph(django, app_of(home)) if django else _alembic_graph(texts)


def revision_in(text: str) -> str:
    """An Alembic migration's own id; empty in any other file."""
    own = _REVISION.search("\n" + text)
    return own[1] if own else ""


def replaced_by(text: str) -> list[str]:
    """The names of the migrations that a Django squash stands for."""
    is_squash = "replaces" in text and "class Migration(" in text
    return [name for _, name in _lists_in(text).get("replaces", ())] if is_squash else []


def _alembic_graph(texts: Mapping[str, str]) -> Graph:
    by_id, named = {}, {}
    for path, text in texts.items():
        if (own := revision_in(text)) and (parents := _PARENTS.search("\n" + text)):
            by_id[own], named[path] = path, _QUOTED.regex.findall(parents[1])
    return {path: [by_id.get(parent, "") for parent in parents] for path, parents in named.items()}


def _django_graph(texts: Mapping[str, str], app: str) -> Graph:
    by_name = {posixpath.basename(path)[:-3]: path for path in texts}
    lists = {path: _lists_in(text) for path, text in texts.items()}
    links = ((path, *link) for path, each in lists.items() for link in each.get("dependencies", ()))
    labels = {label for path, label, name in links if by_name.get(name, path) != path}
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


@cache
def _lists_in(text: str) -> dict[str, list[tuple[str, str]]]:
    """Remembered across trees, which share most of their files."""
    found = _LISTS.regex.findall(_COMMENT.regex.sub("", text[text.index("class Migration(") :]))
    return {kind: _PAIR.regex.findall(items) for kind, items in found}
