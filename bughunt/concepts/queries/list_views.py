"""Django and REST framework views that leave their list to the framework: their rows, and whether they cut pages."""

from __future__ import annotations

import re
from typing import Any

from bughunt.concepts.tables.reading import class_value, outside_bases, vocabulary
from bughunt.core.pattern import Pattern
from bughunt.resolve.constants import constant_of
from bughunt.resolve.members import declared_members
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import member_bindings, resolve
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import is_null

_SETTINGS = Pattern(r"settings|(^|/)conf(ig)?\b")
_MAX_SETTINGS_FILES = 40
_ROOM_FOR_ALL = 1000
"""A page size that is chosen so that there is no second page."""


def _signs(repo: Repo) -> Any:
    return vocabulary(repo, "django")["paging"]


def listed_rows(repo: Repo, view: ir.Class) -> list[Node]:
    """The querysets that the view's own body gives to its list, if no code of the project's takes them over."""
    members = declared_members(view)
    source = members.get("get_queryset") or members.get("queryset")
    if not source or not any(re.search(_signs(repo)["lists"], base) for base in outside_bases(repo, view)):
        return []
    hooks = (*_signs(repo)["hooks"], *(() if "get_queryset" in members else ("get_queryset",)))
    if any(class_value(repo, view, name) for name in hooks):
        return []
    return list(filter(None, [each.value for each in source[-1].site.find(ir.Return)] or [source[-1].value]))


def paging_view_at(repo: Repo, node: Node) -> ir.Class | None:
    """The view around the node, if it names a page size or a paginator that cuts pages by an offset."""
    view = node if isinstance(node, ir.Class) else node.enclosing(ir.Class, across_functions=True)
    pager = class_value(repo, view, "pagination_class") or class_value(repo, view, "paginate_by")
    if pager is None or not _cuts_by_offset(repo, pager):
        return None
    sizes = member_bindings(repo, resolve(repo, pager), "page_size")
    return view if _leaves_more(repo, (sizes[-1].value if sizes else None) or pager) else None


def cuts_pages(repo: Repo, view: ir.Class) -> bool:
    """By its own paginator, or by the one that the settings give to every REST framework list."""
    if class_value(repo, view, "pagination_class") or class_value(repo, view, "paginate_by"):
        return paging_view_at(repo, view) is not None
    is_rest = any(re.search(_signs(repo)["rest_lists"], base) for base in outside_bases(repo, view))
    if not is_rest:
        return False
    found = (_pages_by_setting(repo, path) for path in (view.module.path, *_settings_files(repo)))
    return next((each for each in found if each is not None), False)


@memoised
def _settings_files(repo: Repo) -> list[str]:
    paths = [path for path in repo.paths(Language.PYTHON) if _SETTINGS.search(path)]
    return sorted(paths, key=len)[:_MAX_SETTINGS_FILES]


@memoised
def _pages_by_setting(repo: Repo, path: str) -> bool | None:
    """None if the file does not say. REST framework's own paginators do nothing without a page size."""
    setting = _signs(repo)["setting"]
    module = repo.module(path) if setting in repo.text(path) else None
    for record in module.find(ir.Record, deep=True) if module else ():
        if pager := record.get(setting):
            size = record.get("PAGE_SIZE")
            has_size = _leaves_more(repo, size) if size else "rest_framework." not in pager.text
            return has_size and _cuts_by_offset(repo, pager)
    return None


def _cuts_by_offset(repo: Repo, pager: Node) -> bool:
    kind = resolve(repo, pager)
    bases = outside_bases(repo, kind) if isinstance(kind, ir.Class) else []
    return not is_null(pager) and not any("Cursor" in name for name in (pager.text, *bases))


def _leaves_more(repo: Repo, size: Node) -> bool:
    rows = constant_of(repo, size)
    return not is_null(size) and not (isinstance(rows, int) and rows >= _ROOM_FOR_ALL)
