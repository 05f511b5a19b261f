"""Maps the frames of a log, with their container and build paths, to the repository's files."""

from __future__ import annotations

import re
from posixpath import basename, splitext
from urllib.parse import unquote

from msgspec import Struct

from bughunt.investigation.failures import Failure, Frame
from bughunt.investigation.logs.postgres import STATEMENT
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import Language, is_code, is_test, is_vendored, language_of
from bughunt.syntax import ir

_INSTALLED = re.compile(r".*/(?:site-packages|dist-packages|node_modules)/")
_RUNTIME = re.compile(r"node:|internal/|<|.*/lib/python[\d.]+/|.*/Python\d+/Lib/", re.I)
_BUILD_FOLDERS = frozenset({"dist", "build", "out", "lib", "src", "cjs", "esm"})
_MOST_FRAMES = 200
_SQL_VALUE = re.compile(r"'[^']*'|\$\d+|\b\d+\b")
_SQL_TABLE = re.compile(r'\b(?:from|into|update|table)\s+"?(\w+)', re.I)


class Place(Struct, frozen=True):
    path: str
    line: int
    """0 when only the file is known."""
    function: str
    log_line: int
    assumption: str = ""
    """What had to be taken on trust to arrive here."""
    is_stale: bool = False
    """The code that the log quotes is no longer in the file."""
    is_quoted: bool = False
    """The log quotes the code, and it is on this line."""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def function_at(repo: Repo, path: str, line: int) -> ir.Function | None:
    """The innermost named function around a line."""
    module = repo.module(path) if is_code(path) else None
    functions = module.find(ir.Function, deep=True) if module else ()
    around = [each for each in functions if each.name and each.line <= line <= each.end_line]
    return max(around, key=lambda each: each.start, default=None)


class Places:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._known: dict[tuple[Frame, ...], list[Place]] = {}
        self._by_stem: dict[str, list[str]] = {}
        for path in repo.snapshot.sorted_paths:
            if is_code(path) and not is_vendored(path):
                self._by_stem.setdefault(splitext(basename(path))[0], []).append(path)

    def of(self, failure: Failure) -> list[Place]:
        """Those of the first error in the chain come first, innermost first."""
        frames = tuple(frame for each in reversed(failure.chain) for frame in each.frames)
        if frames not in self._known:
            found: dict[str, Place] = {}
            for place in filter(None, map(self._placed, frames[:_MOST_FRAMES])):
                found.setdefault(str(place), place)
            self._known[frames] = list(found.values())
        return self._known[frames] or self._of_statement(failure)

    def origin(self, failure: Failure) -> Place | None:
        """The innermost frame of the project's working code, or else of its tests."""
        places = self.of(failure)
        return next((place for place in places if not is_test(place.path)), places[0] if places else None)

    def agree(self, one: Failure, other: Failure) -> bool:
        """Whether both were raised at one place, as far as they say. With no code quoted, a function is a place."""
        first, second = self.origin(one), self.origin(other)
        if first is None or second is None:
            return True
        if first.path != second.path or first.line == second.line or not (first.line and second.line):
            return first.path == second.path
        return not (first.is_quoted and second.is_quoted) and first.function == second.function

    def has_module(self, name: str) -> bool:
        return name in self._by_stem or any(f"/{name}/" in f"/{path}" for path in self._repo.snapshot.files)

    def file(self, spelled: str) -> str | None:
        place = self._placed(Frame(spelled, 0)) if spelled else None
        return place.path if place else None

    def _placed(self, frame: Frame) -> Place | None:
        spelled = unquote(frame.file).replace("\\", "/").partition("?")[0]
        installed = _INSTALLED.match(f"/{spelled}")
        if not installed and _RUNTIME.match(spelled) and spelled not in self._repo:
            return None
        parts = [part for part in spelled[installed.end() - 1 if installed else 0 :].split("/") if part.strip(".")]
        candidates = self._by_stem.get(splitext(parts[-1])[0], []) if parts else []
        exact = _best(candidates, parts)
        if exact is None:
            return None if installed else self._source_of_built(frame, parts, candidates)
        shared = _shared_tail(exact.split("/"), parts)
        if installed and not 1 < shared == len(parts):
            return None
        is_whole = shared in (len(parts), exact.count("/") + 1)
        text = self._repo.text(exact)
        if not is_whole and shared == 1 and not _shows(text, frame):
            return None
        assumption = f"`{frame.file}` is an installed copy of {exact}" if installed else ""
        return _lined(frame, exact, text, assumption or ("" if is_whole else f"`{frame.file}` is {exact}"))

    def _source_of_built(self, frame: Frame, parts: list[str], candidates: list[str]) -> Place | None:
        """`dist/cart.js` for `src/cart.ts`. Lines do not survive a build, so the function is looked for by name."""
        if language_of(frame.file) is not Language.JAVASCRIPT or _BUILD_FOLDERS.isdisjoint(parts):
            return None
        sources = {_unbuilt(path.split("/")): path for path in candidates if language_of(path) is Language.JAVASCRIPT}
        path = sources.get(_best(list(sources), _unbuilt(parts).split("/")) or "")
        module = self._repo.module(path) if path else None
        if module is None:
            return None
        named = [each for each in module.find(ir.Function, deep=True) if each.name and each.name == frame.function]
        assumption = f"`{frame.file}` was built from {module.path}; its line numbers do not carry over"
        return Place(module.path, named[0].line if len(named) == 1 else 0, frame.function, frame.log_line, assumption)

    def _of_statement(self, failure: Failure) -> list[Place]:
        """A server log has no stack, but the statement's text may stand in exactly one place."""
        sql = next((each.removeprefix(STATEMENT) for each in failure.details if each.startswith(STATEMENT)), "")
        table = _SQL_TABLE.search(sql)
        if table is None:
            return []
        pieces = [r"\s+".join(map(re.escape, piece.split())) for piece in _SQL_VALUE.split(sql.rstrip("; "))[:3]]
        pattern = re.compile(r"[^\n]{1,40}?".join(pieces), re.I)
        languages = (Language.PYTHON, Language.JAVASCRIPT, Language.SQL)
        texts = {path: self._repo.text(path) for each in languages for path in self._repo.mentioning(table[1], each)}
        found = [
            (path, text.count("\n", 0, hit.start()) + 1)
            for path, text in texts.items()
            for hit in pattern.finditer(text)
        ]
        if len(found) != 1:
            return []
        return [Place(*found[0], "", failure.log_line, f"the logged statement is the one written in {found[0][0]}")]


def _shared_tail(one: list[str], other: list[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _best(candidates: list[str], parts: list[str]) -> str | None:
    """The one path that ends most like `parts`. A tie is no answer, unless one of the two fits whole."""
    scores = {}
    for path in candidates:
        if shared := _shared_tail(path.split("/"), parts):
            scores[path] = (shared, shared == path.count("/") + 1)
    best = [path for path, score in scores.items() if score == max(scores.values())]
    return best[0] if len(best) == 1 else None


def _unbuilt(parts: list[str]) -> str:
    return splitext("/".join(part for part in parts if part not in _BUILD_FOLDERS))[0]


def _shows(text: str, frame: Frame) -> bool:
    quoted = frame.code or frame.function
    return bool(quoted) and quoted in text


def _lined(frame: Frame, path: str, text: str, assumption: str) -> Place:
    """The log may come from another revision. The code that it quotes says where the line is now."""
    lines = [" ".join(line.split()) for line in text.split("\n")]
    code = " ".join(frame.code.split())
    if frame.line <= len(lines) and (not code or lines[frame.line - 1] == code):
        return Place(path, frame.line, frame.function, frame.log_line, assumption, is_quoted=bool(code))
    if code and code in lines:
        line = min((n for n, each in enumerate(lines, 1) if each == code), key=lambda n: abs(n - frame.line))
        moved = f"line {frame.line} of {path} has since moved to line {line}"
        return Place(path, line, frame.function, frame.log_line, moved, is_quoted=True)
    return Place(path, 0, frame.function, frame.log_line, assumption, is_stale=True)
