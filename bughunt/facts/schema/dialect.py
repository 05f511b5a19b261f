"""Which database a file's queries run on."""

from __future__ import annotations

from bughunt.resolve.repo import Repo


def dialect_of(repo: Repo, path: str) -> str | None:
    """One of "postgres", "sqlite" and "mysql"; None if unknown, or if the project runs on several."""
    return repo.settings.dialect
