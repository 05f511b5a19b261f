"""Uses whose failure is no surprise, or harms nobody."""

from __future__ import annotations

from bughunt.concepts.scripts import is_sample
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node


def is_aside(repo: Repo, use: Node) -> bool:
    """In a grown project's examples, a plain class's `__repr__`, or the `__main__` block that tried a module out."""
    is_trial = any(isinstance(each, ir.If) and "__main__" in each.test.text for each in use.ancestors())
    method = use.function
    is_for_debugging = method and method.name in ("__str__", "__repr__") and method.owner and not method.owner.bases
    return bool(is_trial or is_for_debugging or is_sample(use.module)) and not is_in_full_sight(repo, use)


def is_expected(use: Node, *errors: str) -> bool:
    """Whether a handler names one of the errors, or a test before it may keep the use from running."""
    attempts = (each for each in use.ancestors() if isinstance(each, ir.Try) and each.body.contains(use))
    caught = (kind.text for each in attempts for handler in each.handlers for kind in handler.types)
    probes: tuple[str, ...] = ("TYPE_CHECKING", "hasattr(", "isinstance(", "signature(", "typeof ", "instanceof ")
    if not use.is_python and isinstance(use, ir.Member):
        probes = (*probes, use.text)
    return any(kind in errors for kind in caught) or any(
        probe in test.text for test, holds in conditions_at(use) if holds for probe in probes
    )
