"""A read-only tree of files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from bughunt.core.cache import digest
from bughunt.core.errors import Unreadable
from bughunt.snapshots.blobs import Blobs
from bughunt.snapshots.kinds import left_out_by_path

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def decoded(content: bytes) -> str:
    """With no BOM and with LF line ends. Raises Unreadable."""
    if b"\0" in content[:512]:
        raise Unreadable("binary, or text that is not UTF-8")
    text = content.decode(errors="replace").removeprefix("\ufeff")  # Quicker than the codec `utf-8-sig`.
    return text.replace("\r\n" if b"\n" in content else "\r", "\n") if b"\r" in content else text


class Snapshot:
    """`files` maps each regular file's path to its blob id. Symlinks and submodules are not in it."""

    def __init__(self, label: str, files: dict[str, str], blobs: Blobs) -> None:
        self.label = label
        self.files = files
        self.blobs = blobs

    @classmethod
    def of_texts(cls, texts: Mapping[str, str], label: str = "memory") -> Snapshot:
        return cls(label, {}, Blobs()).edited({path: text.encode() for path, text in texts.items()})

    def edited(self, contents: Mapping[str, bytes | None], label: str = "") -> Snapshot:
        """A copy in which these files are replaced, or deleted where the content is None."""
        files = dict(self.files)
        for path, content in contents.items():
            if content is None:
                files.pop(path, None)
            else:
                files[path] = self.blobs.add(content)
        return Snapshot(label or self.label, files, self.blobs)

    def read(self, path: str) -> bytes:
        """The bytes as saved. Raises Unreadable."""
        return self.blobs.read(self.files[path])

    def text(self, path: str) -> str:
        """The file with no BOM and with LF line ends. Raises Unreadable."""
        content = self.read(path)
        if content.startswith(_LFS_POINTER):
            raise Unreadable("a Git LFS pointer, not the file's content")
        return decoded(content)

    def is_absent(self, path: str) -> bool:
        """Whether a partial clone lacks the file's content."""
        return self.blobs.is_absent(self.files[path])

    def why_left_out(self, path: str) -> str | None:
        """Why rules do not look at this file by default, as far as the tree's paths say."""
        return "vendored" if path.startswith(self._install_folders) else left_out_by_path(path)

    @cached_property
    def _install_folders(self) -> tuple[str, ...]:
        """Those that `pip install --target` has filled. The root is never one: it holds the project too."""
        records = (path.partition(".dist-info/")[0] for path in self.files if ".dist-info/" in path)
        return tuple({record.rpartition("/")[0] + "/" for record in records if "/" in record})

    @cached_property
    def sorted_paths(self) -> list[str]:
        return sorted(self.files)

    def preload(self, paths: Iterable[str]) -> None:
        self.blobs.load(self.files[path] for path in paths)

    @cached_property
    def digest(self) -> str:
        return digest(*self.files, *self.files.values())
