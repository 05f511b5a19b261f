"""Which findings are the same: fingerprints, and head minus base."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from bughunt.core.cache import digest
from bughunt.engine.results import Reported
from bughunt.engine.saved import Accepted
from bughunt.syntax import ir

Key = Callable[[Reported | Accepted, str], Hashable]
F = TypeVar("F", Reported, Accepted)
_SHAPE_NODES = 200

# From the surest match to the loosest, so that an untouched finding is paired before a moved or edited one.
_SAME_FILE: tuple[Key, ...] = (
    lambda finding, path: (path, finding.symbol, finding.subject, finding.shape),
    lambda finding, path: (path, finding.symbol, finding.subject),
    lambda finding, path: (path, finding.symbol, finding.shape),
    lambda finding, path: (path, finding.subject, finding.shape),
)
_ANY_FILE: tuple[Key, ...] = (
    lambda finding, path: (finding.subject, finding.shape),
    lambda finding, path: (finding.symbol, finding.subject) if finding.symbol else (path, finding.subject),
    lambda finding, path: (path, finding.subject),
    lambda finding, path: finding.shape,
)


def shape_of(node: ir.Node) -> str:
    """The same for two statements that differ only in layout, quoting and the names of variables."""
    root = node.body if isinstance(node, ir.Scope) else node.statement
    traits = []
    for part in root.find(ir.Node)[:_SHAPE_NODES]:
        text = part.parts if isinstance(part, ir.Template) else [part.value] if isinstance(part, ir.Literal) else []
        written = "".join("".join(str(piece).split()).lower() for piece in text if not isinstance(piece, ir.Node))
        traits.append(f"{type(part).__name__} {part.name if isinstance(part, ir.Member) else written}")
    return digest(*traits) if traits else digest(node.text)


def fingerprinted(findings: Iterable[Reported]) -> list[Reported]:
    """No line and no message goes in. Twins in one function are numbered in source order."""
    seen: Counter[tuple[str, ...]] = Counter()
    marked = []
    for finding in sorted(findings, key=lambda finding: (finding.location, finding.rule, finding.subject)):
        key = (finding.rule, finding.path, finding.symbol, finding.subject)
        seen[key] += 1
        marked.append(finding._replace(fingerprint=digest(*key, str(seen[key]))))
    return marked


def subtract(
    head: list[F], base: list[F], renamed_from: Mapping[str, str], *, across_files: bool
) -> tuple[list[F], list[F]]:
    """What is left of each side once equal findings are paired off. One that got worse is not equal."""
    for key in _SAME_FILE + _ANY_FILE if across_files else _SAME_FILE:
        waiting = defaultdict(list)
        for old in reversed(base):
            waiting[old.rule, key(old, old.path)].append(old)
        unpaired = []
        for new in head:
            twins = waiting.get((new.rule, key(new, renamed_from.get(new.path, new.path))), [])
            twin = next((i for i in reversed(range(len(twins))) if twins[i].severity >= new.severity), None)
            if twin is None:
                unpaired.append(new)
            else:
                del twins[twin]
        head, base = unpaired, [old for twins in waiting.values() for old in reversed(twins)]
    return head, base
