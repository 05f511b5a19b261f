"""The folder that `--out` names. The ledger is replaced by a longer one; nothing else is ever written twice."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count

from bughunt.core.cache import write_atomically
from bughunt.core.errors import CouldNotCheck
from bughunt.core.pattern import Pattern
from bughunt.planning.loop.ledger import LEDGER_FILE, Ledger
from bughunt.snapshots.snapshot import Snapshot

_LOCK_FILE = "ledger.lock"
_FIRST_REPORT = "pass-1-report.md"
_WRITTEN = Pattern(r"ledger\.(?:json|lock)|(?:pass-\d+-report|handoff-v\d+)(?:\.\d+)?\.md|v\d+(?:\.\d+)?/[^/]+")


def without_loop_files(snapshot: Snapshot) -> Snapshot:
    """A loop's folder may be in the repository, where its ledger would pass for a user of the plan's new names."""
    homes = [path.removesuffix(_FIRST_REPORT) for path in snapshot.files if f"/{path}".endswith(f"/{_FIRST_REPORT}")]
    written = {
        path: None
        for home in homes
        if home + LEDGER_FILE in snapshot.files
        for path in snapshot.files
        if path.startswith(home) and _WRITTEN.fullmatch(path.removeprefix(home))
    }
    return snapshot.edited(written) if written else snapshot


class Folder:
    def __init__(self, root: str) -> None:
        self.root = root
        self.ledger_path = os.path.join(root, LEDGER_FILE)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Two passes at once would each append to the same ledger, and one would be lost."""
        lock = os.path.join(self.root, _LOCK_FILE)
        try:
            os.makedirs(self.root, exist_ok=True)
            if os.path.lexists(lock):
                raise CouldNotCheck(f"another pass is using {self.root}. If none is running, delete {lock}.")
            with open(lock, "x"):
                try:
                    yield
                finally:
                    os.remove(lock)
        except OSError as error:
            raise CouldNotCheck(f"cannot write to {error.filename or self.root}: {error.strerror}.") from None

    def add_version(self, version: int, texts: Mapping[str, str]) -> str:
        """Returns the new folder's name: `v2`, or `v2.1` and so on if that is taken."""
        name = self._free(f"v{version}", "")
        os.mkdir(os.path.join(self.root, name))
        for file, text in texts.items():
            self._create(os.path.join(name, file), text)
        return name

    def add_file(self, stem: str, text: str) -> str:
        """Returns the new file's path."""
        return self._create(self._free(stem, ".md"), text)

    def save(self, ledger: Ledger) -> None:
        write_atomically(self.ledger_path, ledger.text.encode())

    def _free(self, stem: str, suffix: str) -> str:
        names = (f"{stem}{f'.{number}' if number else ''}{suffix}" for number in count())
        return next(name for name in names if not os.path.lexists(os.path.join(self.root, name)))

    def _create(self, name: str, text: str) -> str:
        path = os.path.join(self.root, name)
        with open(path, "x", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
        return path
