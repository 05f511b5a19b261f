"""`bughunt: ignore[rule-name] reason`, in a comment on a finding's statement or on the line above it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from bughunt.core.pattern import Pattern
from bughunt.engine.results import Suppression
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir

_MARK = Pattern(r"\bbughunt:\s*ignore\s*\[([^\]\n]*)\](.*)")
_OPENS_COMMENT = Pattern(r"#|//|--|/\*|^\s*\*")
_ONLY_COMMENT = Pattern(r"\s*(#|//|--|\{?/?\*)")


def suppression_of(node: ir.Node, rule: str) -> Suppression | None:
    module = node.module
    if not module.mentions(b"bughunt:"):
        return None
    statement = node.statement
    # A compound statement's comments are those of its header, not of all that it holds.
    bodies = [block.start for block in statement.find(ir.Block, deep=True) if block.start > node.start]
    last = module.line_at(len(module.source[: min(bodies)].rstrip())) if bodies else statement.end_line
    above = [
        line - 1 for line in (statement.line, node.line) if line > 1 and _ONLY_COMMENT.match(module.line_text(line - 1))
    ]
    for line in (*above, *range(statement.line, max(last, node.line) + 1)):
        comment = _comment(module.path, line, module.line_text(line))
        if comment and rule in comment.rules:
            return comment
    return None


def added_suppressions(base: Repo, old_paths: Iterable[str], head: Repo, new_paths: Iterable[str]) -> list[Suppression]:
    """The comments that head has more of than base, whether or not they silence anything yet."""
    new = _comments(head, new_paths)
    old = _comments(base, old_paths) if new else []
    for width in (3, 2):  # First those that stand by the same code, so that the right line is blamed.
        unmatched = Counter(key[:width] for key, _ in old)
        surplus = Counter(key[:width] for key, _ in new)
        new, old = _without(new, unmatched, width), _without(old, surplus, width)
    return [comment for _, comment in new]


_Keyed = tuple[tuple[object, ...], Suppression]


def _without(comments: list[_Keyed], counts: Counter[tuple[object, ...]], width: int) -> list[_Keyed]:
    left = []
    for key, comment in comments:
        counts[key[:width]] -= 1
        if counts[key[:width]] < 0:
            left.append((key, comment))
    return left


def _comments(repo: Repo, paths: Iterable[str]) -> list[_Keyed]:
    found: list[_Keyed] = []
    for path in paths:
        text = repo.text(path)
        lines = text.split("\n") if "bughunt:" in text.lower() else []
        for number, line in enumerate(lines, 1):
            if comment := _comment(path, number, line):
                code = "".join("".join(lines[number - 1 : number + 1]).split())
                found.append(((comment.rules, comment.reason, code), comment))
    return found


def _comment(path: str, number: int, line: str) -> Suppression | None:
    mark = _MARK.search(line)
    if mark is None or not _OPENS_COMMENT.search(line[: mark.start()]):
        return None
    rules = tuple(name.strip().lower() for name in mark[1].split(","))
    return Suppression(path, number, rules, mark[2].strip().removesuffix("}").removesuffix("*/").strip())
