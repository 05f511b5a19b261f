"""A new migration's place among those that were merged before it."""

from __future__ import annotations

from bughunt.concepts.migrations.folders import home_of, series_in, stamp_of
from bughunt.concepts.migrations.migration import Migration
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_file
from bughunt.facts.migrations.mentions import files_mentioning
from bughunt.resolve.manifests import json_file
from bughunt.resolve.repo import Repo, memoised

_SEEDS = Pattern(r"(^|/)seeds?(/|$)")
_STAMP = Pattern(r"v?\d+(?:[-._T]\d+)*(?![a-z])")


def overtaken_by(migration: Migration) -> list[str]:
    """For a migration that the change adds: the base's migrations that are stamped no earlier, oldest first."""
    repo, own = migration.repo, _stamp(migration.repo, migration.home, migration.path)
    if repo.before is None or not is_new_file(repo, migration.path) or not own:
        return []
    kept = (path for path in series_in(repo.before, migration.home) if path in repo)
    merged = [(_stamp(repo.before, migration.home, path), path) for path in kept]  # As databases have recorded them.
    if _SEEDS.search(migration.home) and any(stamp == own for stamp, _ in merged):
        return []  # Seeds that share a number are alternatives, of which one is chosen.
    refuses_twins = bool(migration.runner.fact("skips_older"))
    return [path for stamp, path in sorted(merged) if stamp > own or (stamp == own and refuses_twins)]


def _stamp(repo: Repo, home: str, path: str) -> list[str]:
    """Drizzle goes by the time in its journal, and other runners by the start of the name."""
    name = path[len(home) :].lstrip("/")
    if entries := _journal(repo, home):
        return stamp_of(entries[name]) if name in entries else []
    stamp = _STAMP.match(name)
    return stamp_of(stamp[0]) if stamp else []


@memoised
def _journal(repo: Repo, home: str) -> dict[str, str]:
    entries = json_file(repo, f"{home}/meta/_journal.json".lstrip("/")).get("entries")
    listed = [each for each in entries if isinstance(each, dict)] if isinstance(entries, list) else []
    return {f"{each.get('tag')}.sql": str(each.get("when")) for each in listed}


def is_passed_over(repo: Repo, path: str) -> bool:
    """Whether the folder has a journal that leaves the file out, so that the runner never applies it."""
    home = home_of(path)
    entries = _journal(repo, home)
    return bool(entries) and path[len(home) :].lstrip("/") not in entries


def is_order_enforced(migration: Migration) -> bool:
    """False where the change rewrites the history, so that nothing upgrades from it, or the check is switched off."""
    repo, switch = migration.repo, migration.runner.fact("order_switch")
    is_rewritten = repo.change and any(home_of(path) == migration.home for path in repo.change.removed)
    return (
        not is_rewritten and not (switch and any(files_mentioning(repo, switch))) and not _is_set_unordered(migration)
    )


def _is_set_unordered(migration: Migration) -> bool:
    repo, runner = migration.repo, migration.runner
    paths = repo.snapshot.files if runner.fact("settings") else ()
    return any(runner.finds("unordered", repo.text(path)) for path in paths if runner.finds("settings", path))
