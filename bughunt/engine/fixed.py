"""Which findings a change removes. The edited files' old versions are examined meanwhile, on another core."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from bughunt.api.declarations import Rule
from bughunt.engine.examine import examine
from bughunt.engine.focus import Focus
from bughunt.engine.identity import fingerprinted, subtract
from bughunt.engine.results import Examination, Reported, distinct_findings
from bughunt.engine.workers import in_background
from bughunt.resolve.repo import Repo

MOST_FILES_IN_A_FIX = 30
"""Looking for what a change fixes doubles the work, so it is not done for a larger change."""


class FixedFindings:
    def __init__(self, base: Repo, paths: Sequence[str], rules: Sequence[Rule], focus: Focus | None) -> None:
        edited = [path for path in paths if path in base]
        examiner = partial(examine, base, rules=rules, maps_seams=False, focus=focus)
        self._at_base = in_background(examiner, edited if len(edited) <= MOST_FILES_IN_A_FIX else [])

    def given(self, at_head: list[Reported], examinations: list[Examination], crashes: list[str]) -> list[Reported]:
        """Nothing counts as fixed in a file that the head's `examinations` could not check."""
        unchecked = {each.path for each in examinations if each.skipped or each.left_out}
        olds = (old for old in distinct_findings(self._at_base(), crashes) if old.examined not in unchecked)
        audible = [old for old in fingerprinted(olds) if old.suppression is None]
        return subtract(audible, at_head, {}, across_files=True)[0]
