"""Finds a repository's settings files and combines them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from posixpath import split

from bughunt.api.declarations import Rule
from bughunt.core.errors import CouldNotCheck, Unreadable
from bughunt.core.settings import SETTINGS_FILES, Settings
from bughunt.snapshots.snapshot import Snapshot

Reader = Callable[[str], str | None]
"""The text of a file, by its path from the root; None if there is none."""


def reader_of(snapshot: Snapshot) -> Reader:
    def read(path: str) -> str | None:
        try:
            return snapshot.text(path) if path in snapshot.files else None
        except Unreadable as problem:
            raise CouldNotCheck(f"{path}: {problem}.") from None

    return read


def settings_paths(tree: Snapshot) -> list[str]:
    """The root's own, present or not, then those of packages, outer before inner."""
    endings = tuple(f"/{name}" for name in SETTINGS_FILES)
    nested = [path for path in tree.files if path.endswith(endings) and not tree.why_left_out(path)]
    return [*SETTINGS_FILES, *sorted(nested, key=lambda path: (path.count("/"), path))]


def load_settings(
    read: Reader, tree: Snapshot, rules: Sequence[Rule], explicit: tuple[str, str] | None = None
) -> Settings:
    """`explicit` is the name and text of a file that stands in for all those in the tree."""
    found = [("", *explicit)] if explicit else [(split(p)[0], p, read(p) or "") for p in settings_paths(tree)]
    found = [each for each in found if each[2] and (not each[1].endswith("pyproject.toml") or "bughunt" in each[2])]
    if not found:
        return Settings()
    from bughunt.engine.settings_file import SettingsFile, settings_table

    settings = Settings()
    names: dict[str, str] = {}
    for folder, name, text in found:
        if (table := settings_table(name, text)) is None:
            continue
        if names.setdefault(folder, name) != name:
            raise CouldNotCheck(f"both {names[folder]} and {name} hold settings for bughunt. Keep one.")
        file = SettingsFile(name, folder, table)
        own = file.with_policy(settings.at(f"{folder}/"), rules)
        settings = settings._replace(packages={**settings.packages, folder: own}) if folder else own
        settings = file.with_paths(settings, read)
    return settings
