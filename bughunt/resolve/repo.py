"""One snapshot as analysis sees it: its modules, a word search, and a memo for every question asked of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from bughunt.core.cache import Cache
from bughunt.core.errors import Unreadable
from bughunt.core.limits import MAX_CHAIN
from bughunt.core.settings import Settings
from bughunt.snapshots.change import Change
from bughunt.snapshots.kinds import Language, language_of
from bughunt.snapshots.search import WordSearch
from bughunt.snapshots.snapshot import Snapshot
from bughunt.syntax.ir import Module
from bughunt.syntax.parse import parse

F = TypeVar("F", bound=Callable[..., Any])
_UNSET: Any = object()
_NO_CYCLE = 1 << 30


class Repo:
    """At the head of a diff, `before` is the base and `change` lies between them. At the base, `after` is the head."""

    def __init__(
        self,
        snapshot: Snapshot,
        settings: Settings | None = None,
        cache: Cache | None = None,
        before: Repo | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.settings = settings or Settings()
        self.cache = cache or Cache(enabled=False)
        self.before = before
        self.after: Repo | None = None
        if before:
            before.after = self
        self.change = Change(before.snapshot, snapshot) if before else None
        self.memo: dict[object, dict[Hashable, Any]] = defaultdict(dict)
        self.open_questions: dict[Hashable, int] = {}
        self.cycle_floor = _NO_CYCLE
        self.provisional: dict[Hashable, Any] = {}
        self.provisional_floor = _NO_CYCLE
        self._parsed: dict[tuple[str, str], Module | Unreadable] = before._parsed if before else {}
        self._searches: dict[Language, WordSearch] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.snapshot.files

    def text(self, path: str) -> str:
        """The file's text; empty if it is absent or unreadable."""
        try:
            return self.snapshot.text(path) if path in self else ""
        except Unreadable:
            return ""

    def load(self, path: str) -> Module | Unreadable:
        key = (path, self.snapshot.files[path])
        if key not in self._parsed:
            try:
                self._parsed[key] = parse(path, self.snapshot.text(path))
            except Unreadable as problem:
                self._parsed[key] = problem
        return self._parsed[key]

    def module(self, path: str) -> Module | None:
        """None if the file is absent or unreadable."""
        loaded = self.load(path) if path in self else None
        return loaded if isinstance(loaded, Module) else None

    def paths(self, language: Language) -> list[str]:
        """The project's own files in a language: no tests, vendored or built files."""
        if language not in self.memo[Repo.paths]:
            own = [path for path in self._by_language[language] if not self.snapshot.why_left_out(path)]
            self.memo[Repo.paths][language] = own
        return cast("list[str]", self.memo[Repo.paths][language])

    def named(self, file_name: str) -> list[str]:
        """The project's own files with this exact name, such as `package.json`."""
        return sorted(path for path in self._by_name.get(file_name, ()) if not self.snapshot.why_left_out(path))

    def mentioning(self, text: str, language: Language) -> list[str]:
        """Those of `paths(language)` that hold `text` as whole words. The first call reads them all."""
        return self._search(language).paths_with(text)

    def index_words(self) -> None:
        """Done once ahead of a long run, so that its workers need not each do it."""
        for language in (Language.PYTHON, Language.JAVASCRIPT, Language.SQL):
            self._search(language).build_index()

    def _search(self, language: Language) -> WordSearch:
        if language not in self._searches:
            self._searches[language] = WordSearch(self.snapshot, self.paths(language))
        return self._searches[language]

    @cached_property
    def _by_language(self) -> dict[Language, list[str]]:
        grouped: dict[Language, list[str]] = {language: [] for language in Language}
        for path in self.snapshot.sorted_paths:
            grouped[language_of(path)].append(path)
        return grouped

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for path in self.snapshot.files:
            grouped[path.rpartition("/")[2]].append(path)
        return grouped


def memoised(question: F) -> F:
    """Remembers `question(repo, *arguments)` for the life of the Repo. Arguments are positional and hashable."""

    @wraps(question)
    def ask(repo: Repo, *arguments: Hashable) -> Any:
        answers = repo.memo[question]
        answer = answers.get(arguments, _UNSET)
        if answer is _UNSET:
            answer = answers[arguments] = question(repo, *arguments)
        return answer

    return cast(F, ask)


def memoised_cyclic(question: F) -> F:
    """For a question that can lead back to itself, where the inner answer is None.

    An answer that rested on such a None is provisional. It is kept only until the outermost question of its cycle is
    answered: so results do not depend on what was asked first, and a dense cycle is not walked along every path.
    """

    @wraps(question)
    def ask(repo: Repo, *arguments: Hashable) -> Any:
        answers = repo.memo[question]
        answer = answers.get(arguments, _UNSET)
        if answer is not _UNSET:
            return answer
        key, open_questions = (question, arguments), repo.open_questions
        if key in open_questions:
            repo.cycle_floor = min(repo.cycle_floor, open_questions[key])
            return None
        provisional = repo.provisional
        if provisional and key in provisional:
            repo.cycle_floor = min(repo.cycle_floor, repo.provisional_floor)
            return provisional[key]
        if len(open_questions) > MAX_CHAIN:
            return None
        kept = len(provisional)
        depth = open_questions[key] = len(open_questions)
        outer_floor, repo.cycle_floor = repo.cycle_floor, _NO_CYCLE
        try:
            answer = question(repo, *arguments)
            if repo.cycle_floor >= depth:
                answers[arguments] = answer
            else:
                provisional[key] = answer
                repo.provisional_floor = min(repo.provisional_floor, repo.cycle_floor)
        finally:
            del open_questions[key]
            if repo.cycle_floor < depth:
                repo.cycle_floor = min(repo.cycle_floor, outer_floor)
            else:
                repo.cycle_floor = outer_floor
                if len(provisional) > kept:
                    _forget_provisional(repo, kept)
        return answer

    return cast(F, ask)


def _forget_provisional(repo: Repo, kept: int) -> None:
    while len(repo.provisional) > kept:
        repo.provisional.popitem()
    if not kept:
        repo.provisional_floor = _NO_CYCLE
