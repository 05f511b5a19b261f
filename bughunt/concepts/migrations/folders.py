"""Where migrations are kept, and in what order they run. Paths alone tell most of it."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import is_code, left_out_by_path

_FOLDER = Pattern(r"(?:\w+[-_.])?migrat(?:ions?|e)(?:[-_]\w+)?|alembic|drizzle|deltas?|evolutions")
_STAMPED = Pattern(r"[vu]?\d|.*\d{8}")
_SCRIPT_NAME = Pattern(r"(?:[vu]\d[\d._]*__.*|patch[-_\d].*|(?:.*[-_])?migrat(?:ion|e)s?(?:[-_].*)?)\.sql")
_DIALECT_SUFFIX = Pattern(r"\.sql\.(?:postgres|sqlite|mysql)$")
_DOWN_NAME = Pattern(r"(?:^|[-_./])(?:down|undo|rollback|revert)\.sql$|(?:^|/)U\d[\d._]*__[^/]*\.sql$")
_DIGITS = Pattern(r"(\d+)")
_REVISION = Pattern(r"""^revision\b[^=\n]*=\s*["']([^"']+)""", re.MULTILINE)
_PARENTS = Pattern(r"^down_revision\b[^=\n]*=\s*([(\[][^)\]]*|[^\n#]*)", re.MULTILINE)
_QUOTED = Pattern(r"""["']([^"']+)["']""")


class Revision(NamedTuple):
    """A link of a chain in which each migration names its parents, as Alembic's do."""

    id: str
    parents: list[str]


def is_sql(path: str) -> bool:
    return path.lower().endswith(".sql") or bool(_DIALECT_SUFFIX.search(path))


def is_down_file(path: str) -> bool:
    return bool(_DOWN_NAME.search(path))


def home_of(path: str) -> str:
    """The folder of the whole series, where a migration or a release has a numbered folder of its own."""
    folder = posixpath.dirname(path)
    above, name = posixpath.split(folder)
    return above if name[:1].isdigit() or name == "sqls" else folder


def is_placed_as_migration(path: str) -> bool:
    if not (is_code(path) or is_sql(path)):
        return False
    home = home_of(path)
    folders, name = home.split("/"), posixpath.basename(path)
    is_stamped = bool(_STAMPED.match(path[len(home) :].lstrip("/")))
    if _FOLDER.fullmatch(folders[-1]):
        return is_stamped or (is_sql(path) and not name.startswith(("index.", "schema.")))
    if folders[-1] == "versions" and name.endswith(".py") and len(folders) > 1 and _FOLDER.fullmatch(folders[-2]):
        return name != "__init__.py"
    is_nested = is_stamped and len(folders) > 1 and _FOLDER.fullmatch(folders[-2])
    return bool(is_nested or _SCRIPT_NAME.fullmatch(name))


@memoised
def migration_folders(repo: Repo) -> dict[str, list[str]]:
    """Each folder of migrations, with its files by name. Down files are among them."""
    folders = defaultdict(list)
    for path in sorted(path for path in repo.snapshot.files if _is_hinted(path.lower())):
        if is_placed_as_migration(path) and not left_out_by_path(path):
            folders[home_of(path)].append(path)
    return dict(folders)


def _is_hinted(path: str) -> bool:
    return "migra" in path or "drizzle" in path or "alembic" in path or "delta" in path or path.endswith(".sql")


@memoised
def files_in(repo: Repo, home: str) -> list[str]:
    """The files of one series, by their stamps. The folder need not be named as such folders usually are."""
    prefix = home and home + "/"
    near = [path for path in repo.snapshot.files if path.startswith(prefix) and home_of(path) == home]
    placed = [path for path in near if is_placed_as_migration(path)]
    return sorted(placed or [path for path in near if is_code(path)], key=stamp_of)


@memoised
def series_in(repo: Repo, home: str) -> list[str]:
    """The up migrations of a folder, in the order in which they run."""
    paths = [path for path in files_in(repo, home) if not is_down_file(path)]
    if not any(revision_of(repo, path) for path in paths[:3] if path.endswith(".py")):
        return paths
    repo.snapshot.preload(paths)
    revisions = {path: revision for path in paths if (revision := revision_of(repo, path))}
    by_id = {revision.id: path for path, revision in revisions.items()}
    graph = {path: [by_id[each] for each in revision.parents if each in by_id] for path, revision in revisions.items()}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:
        return paths


def stamp_of(path: str) -> list[str]:
    """Sorts `9_a` before `10_a`, and `V1__a` before `V1.1__a`."""
    parts = _DIGITS.regex.split(path.replace("__", " "))
    return [part.zfill(20) if part.isdigit() else part for part in parts]


@memoised
def revision_of(repo: Repo, path: str) -> Revision | None:
    text = repo.text(path)
    own, parents = _REVISION.search(text), _PARENTS.search(text)
    return Revision(own[1], _QUOTED.regex.findall(parents[1])) if own and parents else None
