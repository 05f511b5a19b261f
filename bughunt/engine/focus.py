"""The parts of a changed file on which the change can bear.

A function that is the same as at base, uses nothing that changed and is used by nothing that changed has the
findings that it had at base. Leaving it out spares the repository-wide questions that its old suspects would raise.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeVar

from bughunt.api.declarations import Finder
from bughunt.core.limits import CALL_DEPTH
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Seam
from bughunt.engine.catalogue import seam_profiles
from bughunt.resolve.finders import NodeFinder
from bughunt.resolve.repo import Repo
from bughunt.resolve.variables import bound_by
from bughunt.snapshots.kinds import MIGRATION_PATH, Language, is_code
from bughunt.snapshots.search import words_in
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import root_of

T = TypeVar("T")
# Where a concept keeps the node that it is about.
_ANCHORS = ("handler", "node", "call", "function", "opener", "use", "first")
_CONSTRUCTORS = ("__init__", "constructor")
_MOST_FILES = 200


class _Unit(NamedTuple):
    """An outermost function or a SQL statement, or with `is_frame` the rest of the statement around such functions."""

    start: int
    end: int
    text: bytes
    names: frozenset[bytes]
    is_frame: bool = False


class Focus:
    """Serves the files of both sides. `whole` are those in which every finding is wanted, old or new."""

    def __init__(self, repo: Repo, whole: Collection[str] = ()) -> None:
        self._repo = repo
        self._whole = set(whole)
        self._defined: set[bytes] = set()  # Names whose meaning changed.
        self._used: set[bytes] = set()  # Words in the code that changed.
        self._edited: dict[ir.Module | None, list[_Unit]] = {}
        self._calm: dict[ir.Module, tuple[list[int], list[int]]] = {}
        self._near_nodes: dict[tuple[ir.Module, type[Node]], list[Node]] = {}
        change = repo.change
        is_left_out = repo.snapshot.why_left_out
        paths = [path for path in (*change.touched, *change.removed) if not is_left_out(path)] if change else []
        # The settings may bring in files that are left out by default.
        self._whole.update(filter(is_left_out, change.touched if change else ()))
        # A new schema or library version can bear on anything.
        self.is_on = change is not None and len(paths) <= _MOST_FILES and not any(map(_is_foundation, paths))
        if self.is_on and change and repo.before:
            code = [path for path in paths if is_code(path)]
            repo.before.snapshot.preload(path for path in code if path in repo.before)
            for path in code:
                self._compare(path, repo.before.module(path), repo.module(path))

    def narrowed_seams(self, path: str) -> frozenset[Seam]:
        """Those whose rules need only the parts of this file that are `near` the change."""
        local = (each for each in seam_profiles() if each.is_local and self.is_on)
        return frozenset(each.seam for each in local if not (each.habit and self._shifts(each.habit, path)))

    def near(self, repo: Repo, finder: Finder[T], module: ir.Module) -> list[T]:
        if isinstance(finder, NodeFinder):
            return finder.among(repo, self._nodes(module, finder.kind))
        return [each for each in finder(repo, module) if self._bears_on(each, module)]

    def _nodes(self, module: ir.Module, kind: type[Node]) -> list[Node]:
        if (module, kind) not in self._near_nodes:
            nodes = module.find(kind, deep=True)
            self._near_nodes[module, kind] = [node for node in nodes if self._bears_on(node, module)]
        return self._near_nodes[module, kind]

    def _shifts(self, habit: Pattern, path: str) -> bool:
        """Whether the change adds or removes a match in the file; so does one that it reaches from elsewhere."""
        before = self._repo.before
        if before is None or before.snapshot.files.get(path) == self._repo.snapshot.files.get(path):
            return True
        old, new = (Counter(repo.text(path).split("\n")) for repo in (before, self._repo))
        lost, gained = ("\n".join(lines.elements()) for lines in (old - new, new - old))
        return len(habit.regex.findall(lost)) != len(habit.regex.findall(gained))

    def _bears_on(self, subject: object, module: ir.Module) -> bool:
        node = subject if isinstance(subject, Node) else _anchor_of(subject)
        if node is None or node.scope.home is not module:
            return True
        if module not in self._calm:
            self._calm[module] = self._calm_spans(module)
        starts, ends = self._calm[module]
        index = bisect_right(starts, node.start) - 1
        return index < 0 or node.end > ends[index]

    def _compare(self, path: str, old: ir.Module | None, new: ir.Module | None) -> None:
        before, after = (_units(module) if module else [] for module in (old, new))
        old_texts, new_texts = {unit.text for unit in before}, {unit.text for unit in after}
        self._edited[new] = [unit for unit in after if unit.text not in old_texts]
        self._edited[old] = gone = [unit for unit in before if unit.text not in new_texts]
        for unit in (*self._edited[new], *gone):
            self._defined |= unit.names
            self._used |= words_in(unit.text)
        if old and new and (b"bughunt:" in old.source or b"bughunt:" in new.source):
            self._whole.add(path)  # The report counts what is suppressed.
        if any(not unit.names and unit.is_frame for unit in gone):
            self._whole.add(path)  # Some set-up is gone, such as an import for its effect.

    def _calm_spans(self, module: ir.Module) -> tuple[list[int], list[int]]:
        if module.path in self._whole:
            return [], []
        edited = self._edited.get(module, [])
        starts = {unit.start for unit in edited if not unit.is_frame}
        frames = [unit for unit in edited if unit.is_frame]
        frame_starts = [frame.start for frame in frames]
        calm = {}
        for unit in _units(module):
            around = bisect_right(frame_starts, unit.start) - 1
            is_edited = unit.start in starts or (around >= 0 and unit.end <= frames[around].end)
            if not unit.is_frame and not is_edited and self._used.isdisjoint(unit.names):
                calm[unit] = words_in(unit.text)
        changed = self._defined
        for _ in range(CALL_DEPTH):
            reached = [unit for unit, words in calm.items() if not changed.isdisjoint(words)]
            changed = {name for unit in reached for name in unit.names}
            for unit in reached:
                del calm[unit]
        spans = sorted((unit.start, unit.end) for unit in calm)
        return [start for start, _ in spans], [end for _, end in spans]


def _is_foundation(path: str) -> bool:
    return bool(MIGRATION_PATH.search(path)) or path.lower().endswith((".prisma", "schema.sql", "structure.sql"))


def _anchor_of(subject: object) -> Node | None:
    for name in _ANCHORS:
        if isinstance(node := getattr(subject, name, None), Node):
            return node
    return None


@cache
def _units(module: ir.Module) -> list[_Unit]:
    if module.language is Language.SQL:
        return list(_sql_units(module))
    return [unit for statement in module.body.statements for unit in _code_units(statement, b"")]


def _sql_units(module: ir.Module) -> Iterator[_Unit]:
    """A statement goes by the name in the last comment that labels a block, and with the rest of that block."""
    source = module.source
    blocks: list[list[Node]] = []
    labels: list[bytes] = []
    end = 0
    for statement in module.body.statements:
        gap, end = source[end : statement.start], statement.end
        label = next((line for line in gap.splitlines() if b"BLOCK" in line or b"name:" in line), None)
        if label or not blocks or not labels[-1]:
            blocks.append([])
            labels.append(label or b"")
        blocks[-1].append(statement)
    for label, statements in zip(labels, blocks, strict=True):
        start, end = statements[0].start, statements[-1].end
        names = words_in(label) - {b"BLOCK", b"name"} or words_in(source[start:end].partition(b"(")[0][:200])
        yield _Unit(start, end, label + source[start:end], frozenset(names))


def _code_units(statement: Node, owner: bytes) -> Iterator[_Unit]:
    source, names = statement.module.source, frozenset(name.encode() for name in _names_bound(statement))
    if isinstance(statement, ir.Class):
        start = min([statement.start, *(each.start for each in statement.decorators)])
        yield _Unit(start, statement.end, owner + source[start : statement.body.start], names, is_frame=True)
        for member in statement.body.statements:
            for unit in _code_units(member, owner + statement.name.encode() + b"."):
                yield unit._replace(names=unit.names | names) if _shapes_construction(member) else unit
        return
    functions = [statement] if isinstance(statement, ir.Function) else statement.find(ir.Function)
    frame, position = [owner], statement.start
    for function in functions:
        start = min([function.start, *(each.start for each in function.decorators)])
        frame.append(source[position:start])
        position = function.end
        own = names | {function.name.encode()} - {b""} | _fields_set(function)
        yield _Unit(start, function.end, owner + source[start : function.end], own)
    if not isinstance(statement, ir.Function):
        text = b"".join([*frame, source[position : statement.end]])
        spelled = (
            f"{statement.source} {statement.member} {statement.local}".encode()
            if isinstance(statement, ir.Import)
            else text
        )
        yield _Unit(statement.start, statement.end, spelled, names, is_frame=True)


def _shapes_construction(member: Node) -> bool:
    """A constructor, or a field that a data class turns into a parameter."""
    if isinstance(member, ir.Assign):
        return member.is_python and member.annotation is not None
    return isinstance(member, ir.Function) and member.name in _CONSTRUCTORS


def _fields_set(function: ir.Function) -> frozenset[bytes]:
    if function.name not in _CONSTRUCTORS:
        return frozenset()
    members = (each.target.name for each in function.find(ir.Assign) if isinstance(each.target, ir.Member))
    return frozenset(name.encode() for name in (*members, *(each.name for each in function.params if each.is_field)))


def _names_bound(statement: Node) -> Iterable[str]:
    match statement:
        case ir.Function() | ir.Class() | ir.TypeDef():
            return [statement.name]
        case ir.Import():
            return [statement.local] if statement.local not in ("", "*") else []
        case ir.Assign(target=ir.Member() as target):
            root = root_of(target)
            return [
                target.name,
                *([root.id] if isinstance(root, ir.Name) and root.id not in ("module", "exports") else []),
            ]
        case ir.Assign():
            return [each.target.text for each in bound_by(statement, statement.target)]
    return []
