"""What a project can tell bughunt. Nothing here is required."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from bughunt.core.vocabulary import Seam


class Settings(NamedTuple):
    dialect: str | None = None
    """One of postgres, sqlite and mysql; inferred when None."""
    dialect_version: int | None = None
    models: tuple[str, ...] = ()
    """Paths, in the repository, of TOML models for its own wrappers."""
    seam_paths: Mapping[Seam, tuple[str, ...]] = MappingProxyType({})
    """Folders or globs that belong to a seam whatever they contain."""
