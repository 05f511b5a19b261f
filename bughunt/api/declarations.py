"""How a rule, a finding and a seam are declared."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Seam, Severity
from bughunt.resolve.finders import NodeFinder
from bughunt.resolve.repo import Repo
from bughunt.syntax.ir import Module, Node

T = TypeVar("T")
Finder = Callable[[Repo, Module], Iterable[T]]


class Finding(NamedTuple):
    node: Node
    """What to point at: the smallest node that tells the story. It may be in another file."""
    bug: str
    """What is wrong, in the user's identifiers."""
    trigger: str
    """The input, sequence or role that fires it, and what then happens."""
    remedy: str
    """What to change, valid for the user's library. Shown only on request."""
    subject: str
    """Tells this finding from the rule's others in the same function. It must survive reformatting."""
    related: Sequence[tuple[Node, str]] = ()
    """Other places with a note each, the most telling first."""
    severity: Severity | None = None
    """The rule's own when None."""


class Rule(NamedTuple):
    name: str
    seam: Seam
    severity: Severity
    documentation: str
    subjects: Finder[Any]
    check: Callable[[Any, Repo], Iterable[Finding]]
    explains: Collection[str] = ()
    lasts: bool = False
    is_local: bool = False
    is_unproven: bool = False

    @property
    def rating(self) -> str:
        return f"{self.severity.label}; low in a grown project" if self.is_unproven else self.severity.label

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]


@cache
def _nodes_of(kind: Any) -> Finder[Node]:
    return (lambda repo, module: [module]) if kind is Module else NodeFinder(kind, lambda repo, node: (node,))


def rule(
    *,
    seam: Seam,
    severity: Severity,
    on: type[T] | Finder[T],
    explains: Collection[str] = (),
    lasts: bool = False,
    is_local: bool = False,
    is_unproven: bool = False,
) -> Callable[[Callable[[T, Repo], Iterable[Finding]]], Rule]:
    """Makes a Rule of a function, which gives it its name and documentation.

    `on` is an IR class, or a concept finder such as `queries`. The function is called once for each in a file.
    `explains` names rules whose findings, at this rule's own or related lines, are the same fault and are not shown.
    `lasts` says that the fault still bites in a file whose time is past (see `SeamProfile.is_past`).
    `is_local` says of this rule what `SeamProfile.is_local` says of a whole seam.
    `is_unproven` marks a rule that misses the precision bar: its findings are low unless their code is in full sight.
    """

    def declare(check: Callable[[T, Repo], Iterable[Finding]]) -> Rule:
        subjects: Finder[Any] = _nodes_of(on) if isinstance(on, type) else on
        name, documentation = check.__name__.replace("_", "-"), check.__doc__ or ""
        return Rule(name, seam, severity, documentation, subjects, check, explains, lasts, is_local, is_unproven)

    return declare


class SeamProfile(NamedTuple):
    """What puts a file in a seam, besides importing a library whose model names that seam."""

    seam: Seam
    contains: Mapping[str, Finder[Any]]
    """Finders, by what the `seams` command calls their results: "queries", "error handlers"."""
    path_hint: Pattern | None = None
    dependents: Callable[[Repo, str], Iterable[str]] | None = None
    """Given a changed or removed path, the other files whose findings it can alter."""
    is_local: bool = False
    """Whether code bears on a function's findings only by naming it or being named by it. Diffs skip the rest."""
    habit: Pattern | None = None
    """Text that siblings are compared by. A file whose count of it changes is examined whole, even so."""
    is_past: Callable[[Repo, str], bool] | None = None
    """Whether a file has already had its effect. A scan that does not name it then rates its findings low."""
