"""Loads models. `docs/models.md` describes the format."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

import rtoml

from bughunt.core.errors import CouldNotCheck
from bughunt.core.vocabulary import Seam
from bughunt.snapshots.kinds import Language

_FOLDER = os.path.dirname(__file__)


class Library:
    """One TOML file: what one library means for one topic. `data` is the whole file."""

    def __init__(self, name: str, topic: str, data: Mapping[str, Any]) -> None:
        self.name = name
        self.topic = topic
        self.data = data
        self.language = Language(data["language"])
        self.packages: list[str] = data.get("packages", [])
        self.seams = [Seam(seam) for seam in data.get("seams", [])]
        self.calls = [CallModel(self, entry) for entry in data.get("calls", [])]


class CallModel:
    """One `[[calls]]` entry: some `methods` of a receiver have a `role`. Other keys are read with `get`."""

    def __init__(self, library: Library, data: Mapping[str, Any]) -> None:
        self.library = library
        self.role: str = data["role"]
        self.methods: list[str] = data["methods"]
        self.get = data.get

    @cached_property
    def on(self) -> re.Pattern[str] | None:
        """Receivers by where they come from, such as `pg.Pool()`."""
        return _any_glob(self.get("on"))

    @cached_property
    def written(self) -> re.Pattern[str] | None:
        """Receivers by how they are spelled, such as `*.objects`, for when their origin is not a known package."""
        return _any_glob(self.get("written"))


def _any_glob(globs: list[str] | None) -> re.Pattern[str] | None:
    return None if globs is None else re.compile("|".join(re.escape(glob).replace(r"\*", ".*") for glob in globs))


def read_library(path: str, text: str, topic: str | None = None) -> Library:
    """A project's own model names its topic; a built-in one has it from its folder."""
    try:
        data = rtoml.loads(text)
        return Library(os.path.basename(path).removesuffix(".toml"), topic or data["topic"], data)
    except KeyError as missing:
        raise CouldNotCheck(f"the model {path} lacks the key {missing}.") from None
    except ValueError as error:
        raise CouldNotCheck(f"the model {path} is not valid: {error}") from None


@cache
def topics() -> list[str]:
    return sorted(entry.name for entry in os.scandir(_FOLDER) if entry.is_dir() and not entry.name.startswith("_"))


@cache
def built_in(topic: str) -> list[Library]:
    libraries = []
    for name in sorted(os.listdir(os.path.join(_FOLDER, topic))) if topic in topics() else ():
        if name.endswith(".toml"):
            with open(os.path.join(_FOLDER, topic, name), encoding="utf-8") as file:
                libraries.append(read_library(name, file.read(), topic))
    return libraries


@cache
def by_package() -> dict[tuple[Language, str], list[Library]]:
    index: dict[tuple[Language, str], list[Library]] = {}
    for topic in topics():
        for library in built_in(topic):
            for package in library.packages:
                index.setdefault((library.language, package), []).append(library)
    return index
