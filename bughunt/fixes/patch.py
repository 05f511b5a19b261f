"""The patch, as `git apply` takes it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from difflib import diff_bytes, unified_diff
from io import BytesIO

from bughunt.snapshots.snapshot import Snapshot


def patch_of(snapshot: Snapshot, contents: Mapping[str, bytes]) -> bytes:
    """From the snapshot to these files, which may be new."""
    return b"".join(line for path in sorted(contents) for line in _file_patch(snapshot, path, contents[path]))


def _file_patch(snapshot: Snapshot, path: str, content: bytes) -> Iterator[bytes]:
    is_new = path not in snapshot.files
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield b"diff --git %s %s\n%s" % (old_name, new_name, b"new file mode 100644\n" * is_new)
    old, new = BytesIO(b"" if is_new else snapshot.read(path)).readlines(), BytesIO(content).readlines()
    for line in diff_bytes(unified_diff, old, new, b"/dev/null" if is_new else old_name, new_name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name)
    return b'"%s"' % escaped if escaped != name or b" " in name else name
