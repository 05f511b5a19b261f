"""What every format of a plan's report is made from."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from bughunt.planning.concern import Concern, Evidence
from bughunt.planning.loop.hardening import Hardened
from bughunt.planning.necessity import Addition
from bughunt.planning.review import Review


class PlanReport(NamedTuple):
    """`folder` is where the plan's files are, as the user named it. The last three fields are the loop's."""

    review: Review
    folder: str
    concerns: list[Concern]
    accepted: list[tuple[Concern, str]]
    shows_all: bool
    passed_over: list[str]
    """The folder's Markdown files that are not named as a plan's are."""
    hardened: Hardened | None = None
    additions: Sequence[Addition] = ()
    next_steps: Sequence[str] = ()

    def place(self, evidence: Evidence) -> str:
        return f"{self.path(evidence)}:{evidence.line}"

    def path(self, evidence: Evidence) -> str:
        return posixpath.normpath(posixpath.join(self.folder, evidence.file))

    def unread(self) -> list[Evidence]:
        """The code blocks that do not parse, even as fragments, or are never closed."""
        survey = self.review.survey
        fences = [
            Evidence(name, line, "") for name, each in survey.plan.documents.items() if (line := each.unclosed_fence)
        ]
        return [*(survey.quote(each.block) for each in survey.snippets if not each.is_readable), *fences]
