"""Searches that span code and SQL."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language


def files_mentioning(repo: Repo, *words: str) -> Iterator[str]:
    """Those with any of the words, once for each."""
    for language in (Language.SQL, Language.PYTHON, Language.JAVASCRIPT):
        for word in sorted(set(words)):
            yield from repo.mentioning(word, language)
