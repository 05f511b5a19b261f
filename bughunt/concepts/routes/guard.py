"""A check that turns a caller away."""

from __future__ import annotations

from typing import NamedTuple

from bughunt.concepts.routes.guard_names import (
    Level,
)
from bughunt.syntax.ir import Node


class Guard(NamedTuple):
    name: str
    node: Node
    """The middleware, decorator, base class or call; for a check that is written out, its test."""
    level: Level
    is_inline: bool = False

    @property
    def label(self) -> str:
        return f"`{self.name}`"
