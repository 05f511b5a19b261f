"""All that a format needs to print a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from bughunt.api.declarations import Rule
from bughunt.engine.history import Delta
from bughunt.engine.results import Outcome
from bughunt.resolve.repo import Repo
from bughunt.snapshots.tree_state import TreeCheck

if TYPE_CHECKING:
    from bughunt.fixes.edits import LineEdit
    from bughunt.fixes.siblings.search import Sibling

FORMATS_WITH_EDITS = ("sarif", "rdjson")


class Report(NamedTuple):
    outcome: Outcome
    rules: Sequence[Rule]
    repo: Repo
    """The head."""
    tree: TreeCheck | None
    delta: Delta | None
    shows_all: bool = False
    suggests: bool = False
    has_previous: bool = False
    """Whether `delta` comes from --previous. Formats for programs show no other, so that a rerun repeats them."""
    notes: Sequence[str] = ()
    """Sentences on how the run was set up, where that bears on the verdict."""
    siblings: Sequence[Sibling] = ()
    edits: Mapping[str, Sequence[LineEdit]] = MappingProxyType({})
    """Each finding's own fix, by its fingerprint."""
