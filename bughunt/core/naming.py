"""Identifiers and counts as English."""

import re
from collections.abc import Iterable
from functools import lru_cache

from bughunt.core.pattern import Pattern

_WORD = Pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", re.NOFLAG)


@lru_cache(maxsize=16384)
def words(identifier: str) -> tuple[str, ...]:
    """`fetchHTTPUser` and `fetch_http_user` both give `("fetch", "http", "user")`."""
    return tuple(word.lower() for word in _WORD.regex.findall(identifier))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; empty when none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean `{nearest[0]}`?" if nearest else ""


def column_letters(name: str) -> str:
    """An ORM or a runner may turn `createdAt` into `created_at`, and add `_id` to a link."""
    return name.lower().removesuffix("_id").removesuffix("_id").replace("_", "")
