"""Replacements in a module's source, and the file's own bytes after them."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple

from bughunt.snapshots.snapshot import decoded
from bughunt.syntax.ir import Node

_UNDECODED = "\ufffd"


class Declined(Exception):
    """Why a finding is left to its author, as a clause."""


class Edit(NamedTuple):
    """`start` and `end` are byte offsets into the text with no BOM and with LF line ends, as those of the IR are."""

    path: str
    start: int
    end: int
    text: str


class LineEdit(NamedTuple):
    """`text` replaces the whole lines from `line` up to `end_line`, which stays. It has the file's own line ends."""

    path: str
    line: int
    end_line: int
    text: str


def replaced(node: Node, text: str) -> Edit:
    """Covers only what differs, so that it does not collide with edits to other parts of the node."""
    old, new = node.text, text
    head = commonprefix([old, new])  # noqa: RUF071 (text, not paths)
    tail = commonprefix([old[len(head) :][::-1], new[len(head) :][::-1]])  # noqa: RUF071
    start, end = node.start + len(head.encode()), node.end - len(tail.encode())
    return Edit(node.module.path, start, end, new[len(head) : len(new) - len(tail)])


def inserted(near: Node, offset: int, text: str) -> Edit:
    return Edit(near.module.path, offset, offset, text)


def applied(content: bytes, edits: Iterable[Edit]) -> bytes:
    """A file as saved, after its edits. Its BOM, its line ends and the bytes that are not UTF-8 stay."""
    old = decoded(content)
    source, pieces, done = old.encode(), [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start < done:
            raise Declined("its edits overlap")
        pieces += [source[done : edit.start], edit.text.encode()]
        done = edit.end
    return _saved(content, _lines(old), _lines(b"".join([*pieces, source[done:]]).decode()))


def line_edits(path: str, before: bytes, after: bytes) -> Iterator[LineEdit]:
    old, new = _saved_lines(before), _saved_lines(after)
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            yield LineEdit(path, start + 1, end + 1, b"".join(new[new_start:new_end]).decode(errors="replace"))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _saved_lines(content: bytes) -> list[bytes]:
    body = content.removeprefix(codecs.BOM_UTF8)
    return re.findall(rb"[^\n]*\n|[^\n]+" if b"\n" in content else rb"[^\r]*\r|[^\r]+", body)


def _saved(content: bytes, old: list[str], new: list[str]) -> bytes:
    saved = _saved_lines(content)
    result = [codecs.BOM_UTF8] if content.startswith(codecs.BOM_UTF8) else []
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    lost = b"".join(line for tag, start, end, _, _ in changes if tag != "equal" for line in saved[start:end])
    originals = list(_undecoded(lost))
    for tag, start, end, new_start, new_end in changes:
        if tag == "equal":
            result += saved[start:end]
            continue
        ending = re.search(rb"\r\n?|\n|\Z", b"".join(saved[max(0, min(start, len(saved) - 2)) :][:1]))
        first, *rest = "".join(new[new_start:new_end]).split(_UNDECODED)
        if len(rest) > len(originals):
            raise Declined("the edit would copy text that is not UTF-8")
        text = first.encode() + b"".join(originals.pop(0) + piece.encode() for piece in rest)
        result.append(text.replace(b"\n", (ending and ending[0]) or b"\n"))
    return b"".join(result)


def _undecoded(content: bytes) -> Iterator[bytes]:
    """The bytes behind each replacement character of the decoded text."""
    while True:
        try:
            yield from [_UNDECODED.encode()] * content.decode().count(_UNDECODED)
            return
        except UnicodeDecodeError as error:
            yield from _undecoded(content[: error.start])
            yield content[error.start : error.end]
            content = content[error.end :]
