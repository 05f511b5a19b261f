"""Lends the copy the project's installed dependencies, and turns editable installs towards the copy."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from glob import escape, glob

_CACHES = (".cache", ".vite", ".vitest", ".vite-temp", ".tmp")
_MAPPED_PATH = re.compile(r"'(\w+)': '(/[^']+)'")


def is_dependency_folder(location: str) -> bool:
    return os.path.basename(location) in ("node_modules", "__pypackages__") or any(
        os.path.exists(os.path.join(location, mark)) for mark in ("pyvenv.cfg", "conda-meta")
    )


def lend(source: str, target: str, root: str, copy: str) -> None:
    """`node_modules` is linked package by package, so that tools write their caches into the copy."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.basename(source) == "node_modules":
        _link_packages(source, target, root, copy)
    else:
        os.symlink(source, target)


def _link_packages(source: str, target: str, root: str, copy: str) -> None:
    os.mkdir(target)
    for entry in os.scandir(source):
        link = os.path.join(target, entry.name)
        if entry.is_symlink():
            real = os.path.realpath(entry.path)
            is_workspace = is_within(real, root) and "node_modules" not in os.path.relpath(real, root).split(os.sep)
            os.symlink(moved(real, root, copy) if is_workspace else real, link)
        elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
            _link_packages(entry.path, link, root, copy)
        elif entry.is_file():
            shutil.copy2(entry.path, link)
        elif entry.name not in _CACHES:
            os.symlink(entry.path, link)


def is_within(location: str, folder: str) -> bool:
    return os.path.join(location, "").startswith(os.path.join(folder, ""))


def moved(location: str, root: str, copy: str) -> str:
    return copy + location[len(root) :] if is_within(location, root) else location


def environment_for(command: str, root: str, copy: str, lent: Sequence[str]) -> dict[str, str]:
    """The user's own environment, with whatever pointed into the work tree pointing into the copy."""
    environment = without_git_variables()
    folders = [os.path.join(root, path) for path in lent]

    def redirected(entries: str) -> list[str]:
        kept = [entry for entry in entries.split(os.pathsep) if entry]
        return [each if any(is_within(each, f) for f in folders) else moved(each, root, copy) for each in kept]

    programs = (shutil.which(word) or word for word in [*command.split()[:20], "python3"])
    prefixes = [*folders, environment.get("VIRTUAL_ENV", ""), *(os.path.dirname(os.path.dirname(p)) for p in programs)]
    editable = [path for prefix in dict.fromkeys(prefixes) if prefix for path in _editable_paths(prefix)]
    own = [path for path in map(os.path.realpath, editable) if is_within(path, root)]
    if search := redirected(os.pathsep.join([environment.get("PYTHONPATH", ""), *own])):
        environment["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(search))
    tools = [os.path.join(copy, path, ".bin" if path.endswith("node_modules") else "bin") for path in lent]
    environment["PATH"] = os.pathsep.join([*redirected(environment.get("PATH", "")), *tools])
    # Bytecode would be written into the lent folders, and could outlive the source that it came from.
    return environment | {"PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1"}


def without_git_variables() -> dict[str, str]:
    """A hook's variables would send git, run in the copy, to the user's repository."""
    redirecting = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
    return {name: value for name, value in os.environ.items() if name not in redirecting}


def _editable_paths(prefix: str) -> Iterator[str]:
    packages = os.path.join(escape(prefix), "lib", "python*", "site-packages")
    for location in sorted(glob(f"{packages}/*.pth") + glob(f"{packages}/__editable__*finder.py")):
        with open(location, encoding="utf-8", errors="replace") as file:
            text = file.read()
        yield from (line.strip() for line in text.splitlines() if line.startswith("/"))
        for package, path in _MAPPED_PATH.findall(text):
            if os.path.basename(path) == package:
                yield os.path.dirname(path)
