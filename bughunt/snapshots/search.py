"""Finds the files that mention a word, without parsing any."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from bughunt.core.errors import Unreadable
from bughunt.snapshots.kinds import built_as
from bughunt.snapshots.snapshot import Snapshot

# Building the index costs about as much as this many plain searches. Both ways give the same answers.
_SEARCHES_BEFORE_INDEXING = 40
_SMALLEST_BUNDLE = 100_000
_IS_WORD_BYTE = [byte > 127 or chr(byte).isalnum() or byte == ord("_") for byte in range(256)]
_SPLIT_WORDS = bytes(byte if _IS_WORD_BYTE[byte] else ord(" ") for byte in range(256))


def words_in(content: bytes) -> set[bytes]:
    return set(content.translate(_SPLIT_WORDS).split())


class WordSearch:
    def __init__(self, snapshot: Snapshot, paths: Sequence[str]) -> None:
        snapshot.preload(paths)
        self._contents: dict[str, bytes] = {}
        for path in paths:
            with suppress(Unreadable):
                content = snapshot.read(path)
                # A bundle mentions almost any word, and takes seconds to parse.
                if len(content) < _SMALLEST_BUNDLE or not built_as(path, snapshot.text(path)):
                    self._contents[path] = content
        self._answers: dict[str, list[str]] = {}
        self._searches = 0
        self._index: dict[bytes, list[str]] | None = None

    def paths_with(self, text: str) -> list[str]:
        """Files in which `text` stands with no letter, digit or underscore joined to either end."""
        if text not in self._answers:
            self._answers[text] = self._searched(text)
        return self._answers[text]

    def _searched(self, text: str) -> list[str]:
        needle = text.encode(errors="replace")
        parts = needle.translate(_SPLIT_WORDS).split()
        candidates = self._indexed(max(parts, key=len)) if parts else None
        if candidates is not None and parts == [needle]:
            return candidates
        contents = self._contents
        holders = [path for path in (contents if candidates is None else candidates) if needle in contents[path]]
        if not holders or not parts:
            return holders
        whole = re.escape(needle)
        if _IS_WORD_BYTE[needle[0]]:
            whole += rb"(?<![\w\x80-\xff]" + whole + b")"
        if _IS_WORD_BYTE[needle[-1]]:
            whole += rb"(?![\w\x80-\xff])"
        pattern = re.compile(whole)
        return [path for path in holders if pattern.search(contents[path])]

    def build_index(self) -> None:
        if self._index is None:
            self._index = defaultdict(list)
            for path, content in self._contents.items():
                for found in words_in(content):
                    self._index[found].append(path)

    def _indexed(self, word: bytes) -> list[str] | None:
        self._searches += 1
        if self._searches > _SEARCHES_BEFORE_INDEXING:
            self.build_index()
        return None if self._index is None else self._index.get(word, [])
