"""Where migrations are kept, and in what order they run. Paths alone tell most of it."""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from itertools import takewhile

from bughunt.concepts.migrations.parents import Graph, parents_by_path
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import is_code

OTHER_STORE = Pattern(r"clickhouse|bigquery|snowflake|cassandra|duckdb|surreal")
"""Paths for databases whose SQL means something else."""
_FOLDER = Pattern(r"(?:\w+[-_.])?migrat(?:ions?|e)(?:[-_]\w+)?|alembic|drizzle|deltas?|evolutions")
_STAMPED = Pattern(r"[vu]?\d|.*\d{8}")
_SCRIPT_NAME = Pattern(r"(?:[vu]\d[\d._]*__.*|patch[-_\d].*|(?:.*[-_])?migrat(?:ion|e)s?(?:[-_].*)?)\.sql")
_NUMBERED_SCRIPT = Pattern(r"\d+[-_].*\.sql")
_SQL_SUFFIXES = (".sql", ".sql.postgres", ".sql.sqlite", ".sql.mysql")
_DOWN_NAME = Pattern(r"(?:^|[-_./])(?:down|undo|rollback|revert)\.sql$|(?:^|/)U\d[\d._]*__[^/]*\.sql$")
_DAY = Pattern(r"20\d\d-?\d\d-?\d\d")
_DIGITS = Pattern(r"(\d+)")


def is_sql(path: str) -> bool:
    return path.lower().endswith(_SQL_SUFFIXES)


def is_numbered_script(path: str) -> bool:
    return bool(_NUMBERED_SCRIPT.fullmatch(posixpath.basename(path)))


def is_down_file(path: str) -> bool:
    return is_sql(path) and bool(_DOWN_NAME.search(path))


@cache
def home_of(path: str) -> str:
    """The folder of the whole series, where a migration or a release has a numbered folder of its own."""
    folder = posixpath.dirname(path)
    above, name = posixpath.split(folder)
    return above if name[:1].isdigit() or name == "sqls" else folder


@cache
def is_placed_as_migration(path: str) -> bool:
    if not _is_hinted(path.lower()) or not (is_code(path) or is_sql(path)) or OTHER_STORE.search(path):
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
    for path in repo.snapshot.sorted_paths:
        if is_placed_as_migration(path) and not repo.snapshot.why_left_out(path):
            folders[home_of(path)].append(path)
    return dict(folders)


def _is_hinted(path: str) -> bool:
    """A plain test that most paths fail, ahead of the patterns."""
    is_named = "migra" in path or "drizzle" in path or "alembic" in path or "delta" in path or "evolutions" in path
    return is_named or path.endswith(".sql")


@memoised
def files_in(repo: Repo, home: str) -> list[str]:
    """The files of one series, by their stamps. The folder need not be named as such folders usually are."""
    prefix, paths = home and home + "/", repo.snapshot.sorted_paths
    below = takewhile(lambda path: path.startswith(prefix), paths[bisect_left(paths, prefix) :])
    near = [path for path in below if home_of(path) == home]
    placed = [path for path in near if is_placed_as_migration(path)]
    named = (path for path in {*near} - {*placed} if path.endswith(".py") and "class Migration(" in repo.text(path))
    members = {*placed, *filter(is_numbered_script, near), *named} if placed else filter(is_code, near)
    return sorted(sorted(members), key=stamp_of)


@memoised
def series_in(repo: Repo, home: str) -> list[str]:
    """The up migrations of a folder, in the order in which they run."""
    paths = [path for path in files_in(repo, home) if not is_down_file(path)]
    graph = parents_in(repo, home)
    ordered: dict[str, None] = {}
    pending, entered = paths[::-1], set()
    while pending:  # Parents first, and otherwise by name.
        path = pending.pop()
        if path in entered:
            ordered[path] = None
        else:
            entered.add(path)
            pending += [path, *(parent for parent in graph.get(path, ()) if parent and parent not in entered)]
    return list(ordered)


@memoised
def positions_in(repo: Repo, home: str) -> dict[str, int]:
    return {path: position for position, path in enumerate(series_in(repo, home))}


@memoised
def parents_in(repo: Repo, home: str) -> Graph:
    return parents_by_path(python_texts(repo, home), home)


@memoised
def python_texts(repo: Repo, home: str) -> dict[str, str]:
    paths = [path for path in files_in(repo, home) if path.endswith(".py")]
    repo.snapshot.preload(paths)
    return {path: repo.text(path) for path in paths}


def day_of(path: str) -> str:
    """The date that a migration's name starts with; empty if it has none."""
    day = _DAY.match(path[len(home_of(path)) :].lstrip("/"))
    return day[0] if day else ""


def days_between(earlier: str, later: str) -> int | None:
    """Roughly, by the dates in two migrations' names; None if one has no date."""
    dates = [day_of(path).replace("-", "") for path in (earlier, later)]
    days = [365 * int(each[:4]) + 30 * int(each[4:6]) + int(each[6:]) for each in dates if each]
    return days[1] - days[0] if all(dates) else None


@cache
def stamp_of(path: str) -> list[str]:
    """Sorts `9_a` before `10_a`, and `V1__a` before `V1.1__a`. Dates sort as text, however many digits follow."""
    if day_of(path):
        return [path]
    parts = _DIGITS.regex.split(path.replace("__", " "))
    return [part.zfill(20) if part.isdigit() else part for part in parts]
