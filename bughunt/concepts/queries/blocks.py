"""Named blocks of SQL in `.sql` files, and the code that names them.

In the "queries" topic, a call with the role "load_blocks" gives an object whose members are the blocks of a file.
With `beside = true` the file is the caller's own path ending in `.sql`; otherwise the first argument names a file
or a folder. With `runs = true` a member is a method that runs its block, and the library's `[endings]` table gives
`rows` for each mark that may follow a block's name.
"""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.models.library import CallModel
from bughunt.resolve.calls import model_of
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import definition_of
from bughunt.snapshots.kinds import Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import string_of

TOPIC = "queries"
_HEADER = Pattern(r"[ \t]*--[ \t]*(?:(?-i:BLOCK)[ \t]+(\S+)|name[ \t]*:[ \t]*([\w-]+)(?:\([^)]*\))?([\^$!<*#]*))\s*$")
_CALLER_SUFFIXES = ("ts", "js", "tsx", "jsx", "mts", "mjs", "cts", "cjs")


class Block(NamedTuple):
    name: str
    ending: str
    header: Node
    statements: list[Node]

    @property
    def body(self) -> Node:
        first, last = self.statements[0], self.statements[-1]
        return first if first is last else first.spot(first.start, last.end)


class BlockReference(NamedTuple):
    """`block` is None when none of the `files` has one of this name."""

    node: Node
    name: str
    block: Block | None
    files: list[ir.Module]
    loader: CallModel


@cache
def blocks_in(module: ir.Module) -> list[Block]:
    headers = []
    for number, line in enumerate(module.source.split(b"\n")):
        if b"--" in line and (match := _HEADER.match(line.decode(errors="replace"))):
            start = module.line_starts[number]
            headers.append((match, module.spot(start, start + len(line))))
    statements = module.body.statements
    cuts = [*(bisect_left(statements, header.start, key=attrgetter("start")) for _, header in headers), len(statements)]
    return [
        Block(match[1] or match[2].replace("-", "_"), match[3] or "", header, statements[first:last])
        for (match, header), first, last in zip(headers, cuts, cuts[1:], strict=False)
    ]


@memoised
def block_reference(repo: Repo, node: Node) -> BlockReference | None:
    """What `sql.select_user` stands for, where `sql` holds the blocks of a file that is in the repository."""
    if isinstance(node, ir.Member):
        name: str | None = node.name
    elif isinstance(node, ir.Index):
        name = string_of(node.key)
    else:
        return None
    loader = definition_of(repo, node.base)
    model = model_of(repo, loader, TOPIC) if name and isinstance(loader, ir.Call) else None
    if not (name and model and model.role == "load_blocks" and isinstance(loader, ir.Call)):
        return None
    files = list(filter(None, map(repo.module, _loaded_paths(repo, loader, model))))
    names = (name, name.removesuffix("_cursor")) if model.get("runs") else (name,)
    block = next((block for each in names for file in files for block in blocks_in(file) if block.name == each), None)
    if block is None and name == model.get("whole_file") and files:
        block = Block(name, "", files[0], files[0].body.statements)
    return BlockReference(node, name, block, files, model) if files else None


@memoised
def _loaded_paths(repo: Repo, loader: ir.Call, model: CallModel) -> list[str]:
    here = loader.module.path
    if model.get("beside"):
        return [posixpath.splitext(here)[0] + ".sql"]
    argument = loader.argument(0, "sql_path")
    pieces = [string_of(each) for each in definition_of(repo, argument).find(ir.Literal)] if argument else []
    written = "/".join(piece.strip("/") for piece in pieces if piece)
    for folder in (posixpath.dirname(here), ""):
        path = posixpath.normpath(posixpath.join(folder, written))
        if path in repo:
            return [path]
        if model.get("runs") and (
            inside := [each for each in repo.paths(Language.SQL) if (posixpath.dirname(each) or ".") == path]
        ):
            return inside
    return []


def block_users(repo: Repo, path: str) -> Iterator[str]:
    """The files that may run the blocks of a changed `.sql` file. A changed caller reaches its blocks by itself."""
    module = repo.module(path) if language_of(path) is Language.SQL else None
    blocks = blocks_in(module) if module else []
    if not blocks:
        return
    stem = posixpath.splitext(path)[0]
    if beside := [caller for suffix in _CALLER_SUFFIXES if (caller := f"{stem}.{suffix}") in repo]:
        yield from beside
    elif "BLOCK" in blocks[0].header.text:
        yield from repo.mentioning(posixpath.basename(path), Language.JAVASCRIPT)
    else:
        before = repo.before.module(path) if repo.before else None
        old = {(b.name, b.ending, *(each.text for each in b.statements)) for b in (blocks_in(before) if before else ())}
        new = {(b.name, b.ending, *(each.text for each in b.statements)) for b in blocks}
        for name in sorted({version[0] for version in old ^ new}):
            yield from repo.mentioning(name, Language.PYTHON)
