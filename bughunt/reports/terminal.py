"""Text made safe for a terminal or a CI log."""

from __future__ import annotations


def printable(text: str) -> str:
    """Control and direction characters are shown as escapes, and `##[` cannot start a CI runner's command."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return text.replace("##[", r"##\[")


def printable_path(path: str) -> str:
    """A path starts its line, where `::` would be a command to GitHub's runner."""
    return printable(f"./{path}" if path.lstrip().startswith("::") else path)
