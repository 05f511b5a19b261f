"""Reads a unified diff into edits. unidiff reads the hunks; names are worked out here, since it leaves them quoted."""

from __future__ import annotations

import codecs
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from bughunt.core.errors import CouldNotCheck

_NO_FILE = "/dev/null"
_GIT_HEADER = "diff --git "
_SECTION = r"(?m)^(?=diff --git |From [0-9a-f]{40,64} |commit [0-9a-f]{40})"
_HEADER_FIELD = r"(?m)^(rename from|rename to|copy from|copy to|new file mode|deleted file mode|index) (.*)"
_LINK_OR_SUBMODULE = r"(?m)^(?:new file mode|deleted file mode|index \S+) 1[26]0000$"
_BINARY = r"(?m)^(?:Binary files |GIT binary patch)"

Locate = Callable[[str], str | None]
"""The path from the root of the file that a patch calls by this name, if the tree has one."""


class Edit(NamedTuple):
    """What a patch does to one file. `old` is None for a new file, and `new` for a deleted one."""

    old: str | None
    new: str | None
    hunks: list[Hunk]
    old_blob: str | None = None
    is_copy: bool = False
    is_binary: bool = False


def edits_in(name: str, text: str, locate: Locate) -> list[Edit]:
    """In order, so a series of commits may edit one file several times."""
    if not text.strip():
        raise CouldNotCheck(f"{name} is empty. If a command made it, see whether that command failed.")
    if text.startswith("\x1b["):
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if re.search(r"(?m)^diff --(cc|combined) ", text):
        raise CouldNotCheck(f"{name} is the combined diff of a merge. Make it with `git diff MERGE^ MERGE`.")
    text = text if text.endswith("\n") else f"{text}\n"
    sections = re.split(_SECTION, text)
    by_git = [section for section in sections if section.startswith(_GIT_HEADER)]
    try:
        plain = [] if by_git else [_plain_edit(file, locate) for file in _parsed(text) if file or file.is_binary_file]
        edits = [edit for section in by_git for edit in _git_edits(section, locate)]
    except UnidiffParseError as error:
        problem = str(error).strip()[:120]
        raise CouldNotCheck(f"{name} is a damaged diff ({problem}). Was it cut short, or edited?") from None
    if not (by_git or plain):
        raise CouldNotCheck(f"{name} is not a unified diff. Make one with `git diff` or `diff -u`.")
    return plain + edits


def _parsed(text: str) -> list[PatchedFile]:
    """unidiff passes over lines that a hunk's header does not count, and those would go unchecked."""
    files, lines = list(PatchSet(text)), text.split("\n")
    for hunk in (hunk for file in files for hunk in file):
        last = max((line.diff_line_no or 0 for line in hunk), default=0)
        if re.match(r"\+|-(?!-)", lines[last]):
            raise UnidiffParseError(f"a hunk is longer than its header says, at `{lines[last]}`")
    return files


def _git_edits(section: str, locate: Locate) -> Iterator[Edit]:
    header, found, body = section.partition("\n--- ")
    fields = dict(re.findall(_HEADER_FIELD, header))
    if re.search(_LINK_OR_SUBMODULE, header):
        return
    files = _parsed(f"--- {body}") if found else []
    is_binary = bool(re.search(_BINARY, header))
    is_new, is_deleted = "new file mode" in fields, "deleted file mode" in fields
    if not (files and files[0]) and (found or ("index" in fields and not (is_binary or is_new or is_deleted))):
        raise UnidiffParseError(f"no hunk follows `{header.splitlines()[0]}`")
    verb = "copy" if "copy from" in fields else "rename"
    if f"{verb} from" in fields and f"{verb} to" in fields:
        old, new = _unquoted(fields[f"{verb} from"]), _unquoted(fields[f"{verb} to"])
    elif name := _shared_name(header.partition("\n")[0].removeprefix(_GIT_HEADER)):
        old = new = locate(name) or name
    else:
        yield from (_plain_edit(file, locate) for file in files)  # `git diff --no-index` of two unrelated names.
        return
    blob = re.match(r"[0-9a-f]{7,}", fields.get("index", ""))
    hunks = list(files[0]) if files else []
    yield Edit(
        None if is_new else _inside(old),
        None if is_deleted else _inside(new),
        hunks,
        blob[0] if blob else None,
        is_copy=verb == "copy",
        is_binary=is_binary,
    )
    yield from (_plain_edit(file, locate) for file in files[1:])


def _shared_name(names: str) -> str | None:
    """The path in `a/x y.py b/x y.py`, with any prefixes or none."""
    for space in re.finditer(" ", names):
        left, right = _unquoted(names[: space.start()]), _unquoted(names[space.end() :])
        if left == right:
            return left
        if "/" in left and left.partition("/")[2] == right.partition("/")[2]:
            return left.partition("/")[2]
    return None


def _plain_edit(file: PatchedFile, locate: Locate) -> Edit:
    """`diff -u` names two copies of a file, such as `old/x.py` and `new/x.py`, or `x.py.orig` and `x.py`."""
    names = [_inside(_unquoted(name)) for name in (file.target_file, file.source_file) if name.strip() != _NO_FILE]
    if not names:
        raise UnidiffParseError("a file has no name")
    tails = [[name.split("/", cut)[-1] for cut in range(name.count("/") + 1)] for name in names]
    if len(names) == 1:
        name = re.sub(r"^[ab]/", "", names[0])
    else:
        backup = names[0].startswith((f"{names[1]}.", f"{names[1]}~"))
        name = next((tail for tail in tails[0] if tail in tails[1]), names[backup])
    # A hunk at line 0 also inserts at the top of a file, but only in a diff that has no context lines.
    is_new, is_deleted = file.is_added_file, file.is_removed_file
    candidates = [name, names[0]] if is_new else [name, *(tail for each in tails for tail in each)]
    path = next(filter(None, map(locate, candidates)), name)
    return Edit(None if is_new else path, None if is_deleted else path, list(file), is_binary=file.is_binary_file)


def _unquoted(name: str) -> str:
    name = name.rstrip("\t ")
    if len(name) < 2 or not name[0] == name[-1] == '"':
        return name
    try:
        return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))
    except UnicodeError:
        return name


def _inside(path: str) -> str:
    """A path that cannot lead out of the tree."""
    return posixpath.normpath(f"/{path}").lstrip("/")
