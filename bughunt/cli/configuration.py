"""The rules, settings and baseline of a run, and where each is read from."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import NamedTuple

from bughunt.api.declarations import Rule
from bughunt.cli.files import located, read_file, read_named
from bughunt.cli.selection import Selection
from bughunt.core.errors import CouldNotCheck
from bughunt.core.settings import BASELINE_FILE, Settings
from bughunt.engine.configuration import Reader, load_settings, reader_of, settings_paths
from bughunt.engine.extensions import all_rules
from bughunt.engine.saved import Accepted, read_baseline
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot
from bughunt.snapshots.sources import INDEX, PATCHED
from bughunt.snapshots.workspace import Workspace


class Configuration(NamedTuple):
    rules: list[Rule]
    settings: Settings
    read: Reader
    notes: list[str]


def rules_for(arguments: Namespace, root: str | None = None) -> list[Rule]:
    for folder in arguments.rules:
        if os.path.exists(folder) and not os.path.samefile(folder, located(arguments, folder)):
            # Guessing could run code from the repository under review.
            raise CouldNotCheck(f"--rules {folder} exists both here and in {arguments.folder}. Give its full path.")
    return all_rules([located(arguments, folder) for folder in arguments.rules], root)


def settings_of(workspace: Workspace, snapshot: Snapshot) -> Settings:
    """For a command that has no options for settings."""
    return load_settings(_reader(workspace, snapshot), snapshot, all_rules([], workspace.root))


def configured(selection: Selection, arguments: Namespace) -> Configuration:
    workspace, change, _ = selection
    rules = rules_for(arguments, workspace.root)
    judge = workspace.tree(arguments.settings_from) if arguments.settings_from else None
    read = reader_of(judge) if judge else _reader(workspace, change.head)
    explicit = (arguments.config, read_named(arguments, arguments.config)) if arguments.config else None
    settings = load_settings(read, judge or change.head, rules, explicit)
    notes = [f"This change edits {path}, which decides what is reported." for path in _edited(change, settings)]
    return Configuration(rules, settings, read, notes)


def baseline_for(configuration: Configuration, arguments: Namespace) -> list[Accepted]:
    if arguments.no_baseline:
        return []
    if arguments.baseline:
        return read_baseline(arguments.baseline, read_named(arguments, arguments.baseline))
    named = configuration.settings.baseline
    text = configuration.read(named or BASELINE_FILE)
    if text is None and named:
        raise CouldNotCheck(f"the settings name the baseline {named}, which is missing. `bughunt baseline` prints one.")
    return [] if text is None else read_baseline(named or BASELINE_FILE, text)


def _reader(workspace: Workspace, head: Snapshot) -> Reader:
    """Files on disk come first, so that an edit applies at once. A commit is judged by what is staged for it."""
    committed = reader_of(head)
    if workspace.git and not workspace.git.root:
        return committed

    def read(path: str) -> str | None:
        location = os.path.join(workspace.root, path)
        if (head.label == INDEX and path in head.files) or not os.path.isfile(location):
            return None if head.label == PATCHED else committed(path)
        return read_file(location, path)

    return read


def _edited(change: Change, settings: Settings) -> list[str]:
    """The files through which a change could silence itself."""
    if change.base is None:
        return []
    edited = {*change.touched, *change.removed}
    files = (*settings_paths(change.head), *settings_paths(change.base))
    paths = dict.fromkeys((*files, *settings.models, settings.baseline or BASELINE_FILE))
    sides = (reader_of(change.base), reader_of(change.head))
    return [
        path
        for path in paths
        if path in edited
        and (not path.endswith("pyproject.toml") or len({_own_section(read(path) or "") for read in sides}) > 1)
    ]


def _own_section(pyproject: str) -> str:
    return "".join(table.strip() for table in f"\n{pyproject}".split("\n[") if table.startswith("tool.bughunt"))
