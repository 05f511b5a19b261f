"""What a project can tell bughunt. Nothing here is required. `docs/settings.md` describes the file."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from bughunt.core.vocabulary import Seam, Severity

SETTINGS_FILES = ("bughunt.toml", "pyproject.toml")
BASELINE_FILE = "bughunt-baseline.json"
THRESHOLDS: Mapping[str, Severity | None] = {**{each.label: each for each in reversed(Severity)}, "never": None}


class Settings(NamedTuple):
    """All paths are relative to the repository's root."""

    dialect: str | None = None
    """One of postgres, sqlite and mysql; inferred when None."""
    dialect_version: int | None = None
    models: Mapping[str, str] = MappingProxyType({})
    """The text, by path, of the TOML models for the project's own wrappers."""
    seam_paths: Mapping[Seam, tuple[str, ...]] = MappingProxyType({})
    """Folders or globs that belong to a seam whatever they contain."""
    exclude: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    """Checked although they look like tests, or vendored or generated code."""
    disabled: frozenset[str] = frozenset()
    """Names of rules."""
    severities: Mapping[str, Severity] = MappingProxyType({})
    fail_on: str = "high"
    baseline: str | None = None
    packages: Mapping[str, Settings] = MappingProxyType({})
    """By folder, for those that have a settings file of their own."""

    def at(self, path: str) -> Settings:
        """The dialect, disabled rules and severities for one file: those of the nearest settings file above it."""
        while path and self.packages:
            path = path.rpartition("/")[0]
            if path in self.packages:
                return self.packages[path]
        return self
