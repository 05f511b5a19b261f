"""A bounded store of JSON values in the user's cache folder. Any failure is a cache miss."""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from typing import Any

import bughunt

MAX_CACHE_BYTES = 128 * 1024 * 1024


def user_folder() -> str:
    from platformdirs import user_cache_dir

    return os.environ.get("BUGHUNT_CACHE_DIR") or user_cache_dir("bughunt")


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="surrogateescape"), digest_size=16).hexdigest()


@cache
def _installation() -> str:
    """Changes whenever bughunt's own code or models do, so no entry outlives the code that made it."""
    from importlib import import_module

    roots = {*bughunt.__path__, *import_module("bughunt.rules").__path__}
    stamps = []
    for root in roots:
        for folder, folders, names in os.walk(root):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for name in names:
                status = os.stat(path := os.path.join(folder, name))
                stamps.append(f"{path} {status.st_size} {status.st_mtime_ns}")
    return digest(*sorted(stamps))


def write_atomically(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    scratch = f"{path}.{os.getpid()}"
    with open(scratch, "wb") as file:
        file.write(content)
    os.replace(scratch, path)


class Cache:
    """One compressed file per entry: zlib's checksum turns corruption into a miss."""

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._has_written = False

    def get(self, *key: str) -> Any:
        """The value stored under `key`, or None."""
        if not self.enabled:
            return None
        with suppress(OSError, ValueError, zlib.error), open(self._path(key), "rb") as file:
            return json.loads(zlib.decompress(file.read()))
        return None

    def put(self, value: object, *key: str) -> None:
        if not self.enabled:
            return
        with suppress(OSError):
            write_atomically(self._path(key), zlib.compress(json.dumps(value).encode(), 1))
            self._has_written = True

    def trim(self) -> None:
        """Deletes the oldest entries once the folder is past its bound."""
        if not self._has_written:
            return
        with suppress(OSError):
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self._folder())]
            room = MAX_CACHE_BYTES
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                room -= max(status.st_size, 32 * 1024)  # The floor also bounds the number of files.
                if room < 0:
                    os.remove(path)

    def _folder(self) -> str:
        return os.path.join(user_folder(), "entries")

    def _path(self, key: tuple[str, ...]) -> str:
        return os.path.join(self._folder(), digest(_installation(), *key))
