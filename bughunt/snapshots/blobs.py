"""File contents by id: from git's object store, or held in memory."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha1
from threading import Thread
from typing import IO, cast

from bughunt.core.errors import Unreadable
from bughunt.core.limits import MAX_FILE_BYTES
from bughunt.snapshots.git import Git

TOO_LARGE = f"larger than {MAX_FILE_BYTES // 2**20} MiB"
ABSENT = "its content is not in this partial clone; run `git fetch --refetch --no-filter`"
_PIPE_HOLDS_IDS = 50
_FILES_WORTH_TRYING_ON_DISK = 50


class Blobs:
    """Shared by the snapshots of one run, so a file that they have in common is read once."""

    def __init__(self, git: Git | None = None) -> None:
        self._git = git
        self._known: dict[str, bytes | str] = {}  # Content, or the reason why there is none.
        self._on_disk: dict[str, str] = {}
        self._checkout: tuple[str, dict[str, str]] = ("", {})
        self._readers: dict[int, subprocess.Popen[bytes]] = {}  # By process id: a forked worker needs its own.

    def add(self, content: bytes) -> str:
        """Holds `content` under the id that git would give it."""
        blob = _id_of(content)
        self._known[blob] = content if len(content) <= MAX_FILE_BYTES else TOO_LARGE
        return blob

    def add_file(self, path: str, *, now: bool) -> str:
        """An id for a file on disk: by content if it is read now, else by its size and time, and read on demand."""
        if not now:
            status = os.stat(path)
            blob = f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            self._on_disk[blob] = path
            return blob
        content = disk_content(path)
        if isinstance(content, bytes):
            return self.add(content)
        self._known[path] = content
        return path

    def note_checkout(self, root: str, files: dict[str, str]) -> None:
        """Many files are read several times faster from a work tree than git can unpack them."""
        self._checkout = (root, files)

    def read(self, blob: str) -> bytes:
        if blob not in self._known:
            self.load([blob])
        content = self._known[blob]
        if isinstance(content, str):
            raise Unreadable(content)
        return content

    def is_absent(self, blob: str) -> bool:
        self.load([blob])
        return self._known[blob] is ABSENT

    def load(self, blobs: Iterable[str]) -> None:
        """Reads many blobs in one exchange with git."""
        unread = [blob for blob in dict.fromkeys(blobs) if blob not in self._known]
        self._known |= {blob: disk_content(self._on_disk[blob]) for blob in unread if blob in self._on_disk}
        wanted = [blob for blob in unread if blob not in self._on_disk]
        if len(wanted) >= _FILES_WORTH_TRYING_ON_DISK:
            self._load_checked_out(set(wanted))
            wanted = [blob for blob in wanted if blob not in self._known]
        while wanted:
            wanted = wanted[self._exchange(wanted) :]

    def close(self) -> None:
        if reader := self._readers.pop(os.getpid(), None):
            reader.kill()
            with suppress(OSError), reader:
                pass

    def _load_checked_out(self, blobs: set[str]) -> None:
        """A file that git converted or left out on checkout does not match its id, and is left to git."""
        root, files = self._checkout
        for path, blob in files.items():
            if blob in blobs and os.path.isfile(location := f"{root}/{path}"):
                content = disk_content(location)
                if isinstance(content, bytes) and _id_of(content) == blob:
                    self._known[blob] = content

    def _exchange(self, blobs: list[str]) -> int:
        """Returns how many were settled: git may die at a blob that a partial clone lacks."""
        assert self._git is not None
        if os.getpid() not in self._readers:
            self._readers[os.getpid()] = self._git.open("cat-file", "--batch")
        reader = self._readers[os.getpid()]
        requests, answers = cast(IO[bytes], reader.stdin), cast(IO[bytes], reader.stdout)

        def send() -> None:
            with suppress(OSError, ValueError):
                requests.write("\n".join([*blobs, ""]).encode())
                requests.flush()

        if len(blobs) <= _PIPE_HOLDS_IDS:
            send()
        else:
            Thread(target=send, daemon=True).start()
        for count, blob in enumerate(blobs, 1):
            header = answers.readline().split()
            self._known[blob] = _content(answers, int(header[2])) if len(header) == 3 else ABSENT
            if not header:
                self.close()
                return count
        return len(blobs)


def _id_of(content: bytes) -> str:
    return sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def _content(stream: IO[bytes], size: int) -> bytes | str:
    if size <= MAX_FILE_BYTES:
        return stream.read(size + 1)[:-1]
    for start in range(0, size + 1, MAX_FILE_BYTES):
        stream.read(min(MAX_FILE_BYTES, size + 1 - start))
    return TOO_LARGE


def disk_content(path: str) -> bytes | str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read() if os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES else TOO_LARGE
    except OSError as error:
        return f"cannot be read: {error.strerror}"
