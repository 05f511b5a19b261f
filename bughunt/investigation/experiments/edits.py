"""A change cut into hunks, any of which can be left out."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from bughunt.core.errors import Unreadable
from bughunt.investigation.logs.lines import shortened
from bughunt.investigation.places import function_at
from bughunt.investigation.records import Hunk
from bughunt.resolve.repo import Repo
from bughunt.snapshots.change import Change
from bughunt.snapshots.snapshot import Snapshot

_CONTEXT = 1
_SHOWN_LINES = 40
_SHOWN_WIDTH = 300


class Edit(NamedTuple):
    path: str
    steps: tuple[tuple[str, int, int, int, int], ...]
    """difflib's, with context at either end. A file that is new, gone or binary is one step."""


class Edits:
    def __init__(self, change: Change, leaving: Collection[str]) -> None:
        assert change.base is not None
        self.all: list[Edit] = []
        self._sides: dict[str, tuple[bytes | None, bytes | None]] = {}
        self._head = Repo(change.head)
        for path in sorted({*change.touched, *change.removed}.difference(leaving)):
            with suppress(Unreadable):
                self._sides[path] = old, new = _content(change.base, path), _content(change.head, path)
                is_whole = not (old and new) or b"\0" in old + new
                whole = [[("replace", 0, len(_lines(old)), 0, len(_lines(new)))]]
                matcher = None if is_whole else SequenceMatcher(None, _lines(old), _lines(new))
                groups = matcher.get_grouped_opcodes(_CONTEXT) if matcher else whole
                self.all += [Edit(path, tuple(group)) for group in groups]

    def keeping(self, kept: Iterable[Edit]) -> dict[str, bytes | None]:
        """The files that differ from the change's head when only these edits are made."""
        files: dict[str, bytes | None] = {}
        chosen = set(kept)
        for path, steps in reversed([edit for edit in self.all if edit not in chosen]):
            old, new = self._sides[path]
            lines = _lines(files.get(path, new))
            lines[steps[0][3] : steps[-1][4]] = _lines(old)[steps[0][1] : steps[-1][2]]
            files[path] = None if old is None else b"".join(lines)
        return files

    def undone_in(self, snapshot: Snapshot, edits: Iterable[Edit]) -> dict[str, bytes | None] | None:
        """The files of a later tree with these edits taken back. None if one of them is no longer there."""
        files: dict[str, bytes | None] = {}
        for path, steps in edits:
            old, new = self._sides[path]
            now = files[path] if path in files else _content(snapshot, path)
            before = b"".join(_lines(old)[steps[0][1] : steps[-1][2]])
            after = b"".join(_lines(new)[steps[0][3] : steps[-1][4]])
            if now == new and (old is None or new is None):
                files[path] = old
            elif now and after and now.count(after) == 1:
                files[path] = now.replace(after, before)
            else:
                return None
        return files

    def described(self, edit: Edit) -> Hunk:
        old, new = map(_lines, self._sides[edit.path])
        changed = [step for step in edit.steps if step[0] != "equal"]
        shown: list[bytes] = []
        for kind, old_start, old_end, start, end in edit.steps:
            shown += [(b" " if kind == "equal" else b"-") + line for line in old[old_start:old_end]]
            shown += [b"+" + line for line in new[start:end] if kind != "equal"]
        diff = [shortened(line.decode(errors="replace").rstrip(), _SHOWN_WIDTH) for line in shown[:_SHOWN_LINES]]
        diff += [f"… {len(shown) - _SHOWN_LINES} more lines"] if len(shown) > _SHOWN_LINES else []
        line = max(1, min(changed[0][3] + 1, len(new)))
        end_line = max(line, changed[-1][4])
        function = function_at(self._head, edit.path, line) or function_at(self._head, edit.path, end_line)
        text = "(binary)" if any("\0" in each for each in diff) else "\n".join(diff)
        removed = changed[-1][2] - changed[0][1]
        return Hunk(edit.path, line, end_line, changed[0][1] + 1, removed, function.name if function else "", text)


def _content(snapshot: Snapshot, path: str) -> bytes | None:
    return snapshot.read(path) if path in snapshot.files else None


def _lines(content: bytes | None) -> list[bytes]:
    return (content or b"").splitlines(keepends=True)
