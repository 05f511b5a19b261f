"""What the checks share: the plan, the repository, and what is known of the names in each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Evidence, shortened
from bughunt.planning.document import Piece, Sentence
from bughunt.planning.mentions import PRESENT, SOURCE_SUFFIXES, Intent, Mention, file_mentions, name_mentions
from bughunt.planning.plan import Phase, Plan
from bughunt.planning.snippets import BACKOUT, Snippet, is_illustration, snippets_in
from bughunt.planning.stages import Code, schema_home, staged
from bughunt.resolve.repo import Repo
from bughunt.snapshots.kinds import is_code, is_vendored
from bughunt.snapshots.search import WordSearch
from bughunt.syntax.ir import Import, Node

_SEARCHED = Pattern(
    rf"\.(?:{SOURCE_SUFFIXES}|toml|ya?ml|tf|html|graphql|proto|example|ini|cfg)$|(?:package\.json|Dockerfile|\.txt)$"
    r"|(?:^|/)(?:bin|scripts)/[^./]+$"
)
_OTHER_SUFFIX = Pattern(r"\w(\.(?!mdx?\b|json|csv|png|jpe?g|gif|svg|pdf|zip|lock|log)[a-z]{1,6})`")
_DEFINITION = Pattern(
    r"\b(?:def|class|function\*?|const|let|var|interface|type|enum|model|fn|func|struct|as)[ \t]+([\w$]+)"
    r"|^[ \t+]*(?:(?:export|async|static|private|public"
    r"|readonly)[ \t]+)*(?:self\.)?([\w$]+)\??[ \t]*(?::|=(?!=)|\(.*\{$)",
    re.MULTILINE,
)
_MADE_BY_SQL = Pattern(r"\b(?:add column|create table)(?: if not exists)? \W?(\w+)")
_PRISMA_FIELD = Pattern(r"^[ \t+]*([a-z]\w*) +[A-Z]", re.MULTILINE)
_MOVES_CODE = Pattern(r"\bmoved (?:from|out of)\b|\bmove\b.{1,80}\binto\b")
_UNCHANGED = Pattern(r"\b(still|preserves?|keeps?|currently|already)\b")
_COMMENTARY = Pattern(
    r"\b(risks?|success criteria|acceptance|verif\w+|testing|tests?|qa|references?|notes?|considerations?|impact)\b"
)
_PLAN_OR_DESIGN = Pattern(r"[\w./-]{0,100}(?:plan|design|spec|prd)[\w./-]{0,100}\.md\b")
_BRIEF_CHARACTERS = 3000
_FEW_FILES = 40
_FILES_OF_A_HABIT = 5


class Survey:
    def __init__(self, plan: Plan, repo: Repo) -> None:
        self.plan = plan
        self.repo = repo
        # In a grown project, a long plan that never speaks of production leaves shipping to the project's routine.
        for phase in plan.releases() if self.is_small_project or self.is_brief or plan.speaks_of_production else ():
            phase.ships_alone = True
        self.files = list(file_mentions(plan))
        self.names = list(name_mentions(plan))
        self.snippets: list[Snippet] = [each for phase in plan.parts for each in snippets_in(phase, self.files)]
        self.code = list(staged(repo, [each for each in self.snippets if each.is_readable], self.locate))
        self.product = [code for code in self.code if not code.snippet.is_test]
        self.tests = [code for code in self.code if code.snippet.is_test]

    @property
    def is_small_project(self) -> bool:
        return len(self.repo.snapshot.files) <= _FEW_FILES

    @cached_property
    def is_brief(self) -> bool:
        """Whether the plan can be taken at its word.

        A long one says much in ways that no check reads, and so does a short one that is part of a larger.
        """
        if self.is_small_project and all(len(each.text) <= _BRIEF_CHARACTERS for each in self.plan.parts):
            return True
        return self.has_short_files and not self._is_part_of_more

    @property
    def stands_alone(self) -> bool:
        """A brief plan for a small project has no history to speak of, and is no part of a series."""
        return self.is_brief and self.is_small_project

    @property
    def _is_part_of_more(self) -> bool:
        cited = (path for each in self.plan.documents.values() for path in _PLAN_OR_DESIGN.regex.findall(each.text))
        return any(path.rpartition("/")[2] not in self.plan.documents for path in cited)

    @property
    def has_short_files(self) -> bool:
        return all(len(each.text) <= _BRIEF_CHARACTERS for each in self.plan.documents.values())

    def around(self, phase: Phase) -> str:
        """The text that may speak of the phase: its own and what is said of all, or for a mere step the whole plan."""
        return f"{phase.text}\n{self.plan.general.text}" if self.is_brief or phase.ships_alone else self.plan.text

    def matching(self, written: str) -> list[str]:
        """The repository's files that a path may mean: plans often leave out the leading folders."""
        if written in self.repo:
            return [written]
        alike = self._by_name.get(written.rpartition("/")[2], ())
        return [
            path for path in alike if path.endswith(f"/{written}") or ("/" in path and written.endswith(f"/{path}"))
        ]

    def in_other_case(self, written: str) -> str:
        """The repository's file whose whole path differs from this one in letter case alone."""
        return self._by_folded_path.get(written.lower(), "") if "/" in written else ""

    def locate(self, written: str) -> str | None:
        paths = self.matching(written)
        return paths[0] if len(paths) == 1 else None

    def holders(self, word: str) -> list[str]:
        """The source, test and configuration files that hold a word. The first call reads them all."""
        return self._search.paths_with(word)

    def has_anywhere(self, subject: str) -> bool:
        """Whether the repository has this file or name, if not where the plan says."""
        return bool(self.matching(subject) or (subject.isidentifier() and self.holders(subject)))

    def is_moved_into(self, path: str) -> bool:
        """Whether the plan fills a new file with code from elsewhere, so that a block is not all of it."""
        said = (each for each in self.files if path.endswith(each.name))
        return any(each.is_destination or _MOVES_CODE.search(each.sentence.text) for each in said)

    def is_habit(self, word: str) -> bool:
        return sum(map(is_code, self.holders(word))) >= _FILES_OF_A_HABIT

    @cached_property
    def imports(self) -> list[tuple[Code, Import]]:
        return [(code, each) for code in self.code for each in code.module.find(Import, deep=True)]

    @cached_property
    def schema_path(self) -> str:
        """A path that the repository's main schema serves."""
        return f"{schema_home(self.repo)}/".lstrip("/")

    @cached_property
    def introduced(self) -> dict[str, Phase]:
        """The first part of the plan that defines or says that it adds each name, in lower case.

        What the text outside the phases announces counts only if no phase does it.
        """
        found: list[tuple[str, Phase]] = [
            (each.name.rpartition(".")[2], each.phase) for each in self.names if each.intent is Intent.CREATES
        ]
        for phase in self.plan.parts:
            quoted = (span for sentence in phase.sentences for span in sentence.spans)
            found += [(name, phase) for span in quoted for name in _MADE_BY_SQL.regex.findall(span)]
            for block in (block for block in phase.blocks if not is_illustration(block)):
                found += [(match[1] or match[2], phase) for match in _DEFINITION.regex.finditer(block.text)]
            schemas = (block.text for block in phase.blocks if block.language == "prisma")
            found += [(name, phase) for text in schemas for name in _PRISMA_FIELD.regex.findall(text)]
        for code in self.product:
            made = (step for step in code.steps if step.kind.startswith(("create_", "add_", "rename_")))
            found += [(step.new_name or step.name or step.table, code.phase) for step in made]
        found.sort(key=lambda each: each[1].order or len(self.plan.parts), reverse=True)
        return {name.lower(): phase for name, phase in found}

    def actions(self, phase: Phase) -> Iterator[Sentence]:
        """The sentences that say what the phase does: not its background, its risks, its tests or its backout."""
        for sentence in phase.sentences:
            labels = [title for title in sentence.headings[1:] if title != phase.title]
            labels += [sentence.lead] if len(sentence.lead) < 30 else []
            labels += [sentence.text.partition(":")[0]] if ":" in sentence.text[:25] else []
            if sentence.text.endswith("?") or _UNCHANGED.search(sentence.lead):
                continue
            if not any(PRESENT.search(each) or _COMMENTARY.search(each) or BACKOUT.search(each) for each in labels):
                yield sentence

    def quote(self, piece: Piece | Phase, word: str = "") -> Evidence:
        """The line where the piece starts, or the first of its lines to hold the word."""
        lines = self.plan.documents[piece.file].lines
        span = range(piece.line, min(len(lines), piece.line + piece.text.count("\n") + 6) + 1) if word else ()
        line = next((number for number in span if word in lines[number - 1]), piece.line)
        return Evidence(piece.file, line, shortened(lines[line - 1]))

    def quote_mention(self, mention: Mention) -> Evidence:
        return self.quote(mention.sentence, mention.name)

    def quote_code(self, code: Code, place: Node | int) -> Evidence:
        block = code.snippet.block
        return self.quote(block._replace(line=code.snippet.plan_line(place if isinstance(place, int) else place.line)))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        grouped = defaultdict(list)
        for path in sorted(self.repo.snapshot.files):
            grouped[path.rpartition("/")[2]].append(path)
        return grouped

    @cached_property
    def _by_folded_path(self) -> dict[str, str]:
        return {path.lower(): path for path in sorted(self.repo.snapshot.files)}

    @cached_property
    def _search(self) -> WordSearch:
        # The plan's own paths show what other languages the project is written in.
        suffixes = tuple(set(_OTHER_SUFFIX.regex.findall(self.plan.text)))
        paths = [path for path in self.repo.snapshot.sorted_paths if not is_vendored(path)]
        paths = [path for path in paths if _SEARCHED.search(path) or path.endswith(suffixes)]
        return WordSearch(self.repo.snapshot, paths)
