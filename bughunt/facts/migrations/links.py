"""Links between Alembic's or Django's migrations that the runner cannot follow."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.concepts.migrations.django import setting_of
from bughunt.concepts.migrations.folders import (
    is_placed_as_migration,
    migration_folders,
    parents_in,
    positions_in,
    python_texts,
)
from bughunt.concepts.migrations.migration import Migration
from bughunt.concepts.migrations.parents import app_of, replaced_by, revision_in
from bughunt.core.naming import did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.facts.migrations.existing import is_new_file
from bughunt.facts.schema.dialect import dialects_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.shapes import string_of

_JOINS_OTHER_HISTORIES = Pattern(r"""\n(?:branch_labels|depends_on)\b[^=\n]*=[\s(\[]*["'#]""")
_WIDENS_LEDGER = Pattern(
    r"(?s)\b(?:alter|create)\w*\b.{0,200}\bversion_num\b|\bversion_num\b.{0,40}(?:string|char|text)"
)
_LABEL = Pattern(r"""\blabel\s*=\s*["'](\w+)""")


class BrokenLink(NamedTuple):
    node: ir.Node
    fault: str
    outcome: str
    remedy: str


def broken_links(migration: Migration) -> Iterator[BrokenLink]:
    if migration.runner.name == "django":
        yield from _missing_dependencies(migration)
        link = setting_of(migration.module, "dependencies")
    else:
        stated = {each.target.text: each for each in migration.module.find(ir.Assign)}
        link = stated.get("down_revision")
        if link and "revision" in stated:
            yield from _unusable_id(migration, stated["revision"])
            yield from _missing_revisions(migration, link)
    if link and _follows_itself(migration):
        fault = f"`{migration.name}` follows itself, directly or through its parents"
        yield BrokenLink(link, fault, "it stops at the cycle", "name the migration that comes before it")


def orphans_of(repo: Repo, path: str) -> list[str]:
    """The files that name a migration which the change removes, or gives another id."""
    old = repo.before.text(path) if repo.before and path.endswith(".py") and is_placed_as_migration(path) else ""
    if not old or (path in repo and revision_in(old) == revision_in(repo.text(path))):
        return []
    return list(filter(is_placed_as_migration, repo.mentioning(revision_in(old) or _stem(path), Language.PYTHON)))


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".py")


def _follows_itself(migration: Migration) -> bool:
    """Parents are put first wherever that can be done."""
    repo, home, path = migration.repo, migration.home, migration.path
    positions = positions_in(repo, home)
    is_late = any(parent and positions[parent] >= positions[path] for parent in parents_in(repo, home).get(path, ()))
    return is_late and all(len(paths) == 1 for paths in _paths_by_id(repo, home).values())


def _is_whole(repo: Repo, home: str) -> bool:
    """Whether the folder holds its history from the start. An excerpt, or a plug-in's, names what is elsewhere."""
    texts = python_texts(repo, home).items()
    is_open = any(not text or _JOINS_OTHER_HISTORIES.search(text) for path, text in texts if "__init__" not in path)
    return [] in parents_in(repo, home).values() and not is_open


@memoised
def _paths_by_id(repo: Repo, home: str) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for path, text in python_texts(repo, home).items():
        if own := revision_in(text):
            paths[own].append(path)
    return dict(paths)


def _missing_revisions(migration: Migration, link: ir.Node) -> Iterator[BrokenLink]:
    repo, known = migration.repo, _paths_by_id(migration.repo, migration.home)
    for literal in link.find(ir.Literal):
        if not (name := string_of(literal)) or name in known or not _is_whole(repo, migration.home):
            continue
        if all(revision_in(repo.text(path)) != name for path in repo.mentioning(name, Language.PYTHON)):
            remedy = f"name the revision that this one follows.{did_you_mean(name, sorted(known))}"
            yield BrokenLink(literal, f"no migration has the revision `{name}`", "it raises KeyError", remedy)


def _unusable_id(migration: Migration, stated: ir.Node) -> Iterator[BrokenLink]:
    repo, own, known = migration.repo, revision_in(migration.text), _paths_by_id(migration.repo, migration.home)
    twins = sorted(known.get(own, ()), key=lambda path: (is_new_file(repo, path), path))
    if migration.path in twins[1:]:
        fault = f"the revision `{own}` is also that of `{posixpath.basename(twins[0])}`"
        yield BrokenLink(stated, fault, "it cannot tell the two apart", "give this migration an id of its own")
    longest = migration.runner.facts["longest_id"]
    if [name for name in (known if len(own) > longest else ()) if len(name) > longest] == [own]:
        is_widened = any(
            _WIDENS_LEDGER.search(repo.text(path)) for path in repo.mentioning("version_num", Language.PYTHON)
        )
        if dialects_of(repo, migration.path) - {"sqlite"} and not is_widened:
            fault = f"the revision `{own}` has {len(own)} characters, and `alembic_version` holds {longest}"
            yield BrokenLink(stated, fault, "the database refuses the id as too long", "shorten the id")


def _missing_dependencies(migration: Migration) -> Iterator[BrokenLink]:
    repo, listed = migration.repo, setting_of(migration.module, "dependencies")
    for pair in listed.items if isinstance(listed, ir.List) else ():
        app, name = map(string_of, pair.items) if isinstance(pair, ir.List) and len(pair.items) == 2 else (None, None)
        homes = _homes_by_app(repo).get(app or "", [])
        if not (homes and name) or name.startswith("__") or any(f"{home}/{name}.py" in repo for home in homes):
            continue
        texts = {path: text for home in homes for path, text in python_texts(repo, home).items()}
        is_replaced = any(name in replaced_by(text) for text in texts.values())
        if not is_replaced and all(_is_whole(repo, home) and _is_labelled(repo, home) for home in homes):
            remedy = f"name a migration that `{app}` has.{did_you_mean(name, sorted(map(_stem, texts)))}"
            yield BrokenLink(pair, f"`{app}` has no migration `{name}`", "it raises NodeNotFoundError", remedy)


@memoised
def _homes_by_app(repo: Repo) -> dict[str, list[str]]:
    homes = defaultdict(list)
    for home, paths in migration_folders(repo).items():
        if paths[0].endswith(".py"):
            homes[app_of(home)].append(home)
    return dict(homes)


def _is_labelled(repo: Repo, home: str) -> bool:
    """Whether the app goes by its folder's name, which may otherwise be the label of an installed one."""
    texts = (repo.text(posixpath.join(posixpath.dirname(home), name)) for name in ("apps.py", "__init__.py"))
    return all(label == app_of(home) for text in texts for label in _LABEL.regex.findall(text))
