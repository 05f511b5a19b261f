"""Uses whose failure is no surprise."""

from __future__ import annotations

from bughunt.concepts.forms import tries_around
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node


def is_expected(use: Node, *errors: str) -> bool:
    """Whether a handler names one of the errors, or a test before it may keep the use from running."""
    attempts = tries_around(use)
    caught = (kind.text for each in attempts for handler in each.handlers for kind in handler.types)
    probes: tuple[str, ...] = ("TYPE_CHECKING", "hasattr(", "isinstance(", "signature(", "typeof ", "instanceof ")
    if not use.is_python and isinstance(use, ir.Member):
        probes = (*probes, use.text)
    return any(kind in errors for kind in caught) or any(
        probe in test.text for test, holds in conditions_at(use) if holds for probe in probes
    )
