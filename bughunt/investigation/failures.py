"""A failure as a log shows it, and when two of them are the same."""

from __future__ import annotations

import re

from msgspec import Struct

_CUT_SHORT = ("...", "…")
# What differs between two runs of one fault: folders, addresses, ids, times and counts.
_VOLATILE = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?(?:[/\\][\w.@+-]+){2,}|0x[\da-f]+|\b[\da-f-]{12,}\b|\d+(?:\.\d+)?")


class Frame(Struct, frozen=True):
    file: str
    """As the log spells it."""
    line: int
    function: str = ""
    code: str = ""
    log_line: int = 0


class Failure(Struct, frozen=True):
    error: str
    message: str
    log_line: int
    frames: tuple[Frame, ...] = ()
    """Innermost first."""
    causes: tuple[Failure, ...] = ()
    """The errors that led to it, nearest first, or the members of its group."""
    details: tuple[str, ...] = ()
    runner: str = ""
    test_file: str = ""
    test: tuple[str, ...] = ()
    """The names of the suites around the failing test, then its own."""

    @property
    def headline(self) -> str:
        return ": ".join(filter(None, (self.error, self.message)))

    @property
    def chain(self) -> list[Failure]:
        return [self, *(each for cause in self.causes for each in cause.chain)]

    @property
    def test_name(self) -> str:
        joiner = {"pytest": "::", "unittest": "."}.get(self.runner, " > ")
        return joiner.join(filter(None, (self.test_file, *self.test)))

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for repeats of one failure within a log."""
        places = tuple((frame.file, frame.line) for frame in self.frames[:3])
        return self.error, _steady(self.message), self.test, places, tuple(each.identity for each in self.causes)


def are_alike(one: Failure, other: Failure) -> bool:
    """The same error and message in the same test, as far as both say. Where they were raised is not compared."""
    if one.error and other.error and one.error.rpartition(".")[2] != other.error.rpartition(".")[2]:
        return False
    if one.test and other.test:
        shorter, longer = sorted((" " + " ".join(one.test), " " + " ".join(other.test)), key=len)
        if not longer.endswith(shorter):
            return False
        if not (one.headline and other.headline):
            return True
    if one.causes and other.causes and not any(are_alike(a, b) for a in one.causes for b in other.causes):
        return False
    first, second = _steady(one.message), _steady(other.message)
    return first == second or _is_start_of(first, second) or _is_start_of(second, first)


def _is_start_of(cut: str, whole: str) -> bool:
    return cut.endswith(_CUT_SHORT) and whole.startswith(cut.rstrip(".…"))


def _steady(message: str) -> str:
    return " ".join(_VOLATILE.sub("#", message).split())
