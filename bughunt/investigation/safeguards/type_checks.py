"""Whether a type error was silenced in the faulty code."""

from __future__ import annotations

import re

from bughunt.investigation.records import Safeguard
from bughunt.investigation.safeguards.scene import Scene

_NAME = "Type checking"
_ON_THE_LINE = re.compile(
    r"#\s*(?:type|pyright|ty):\s*ignore(?:\[[^\]]*\])?|\bas (?:any|unknown as)\b|\bcast\(\s*Any\b"
)
_ABOVE_THE_LINE = re.compile(r"@ts-(?:ignore|expect-error)")
_WHOLE_FILE = re.compile(r"@ts-nocheck|#\s*mypy:\s*ignore-errors|^#\s*type:\s*ignore")
_HEADER_LINES = 10


def type_safeguard(scene: Scene) -> Safeguard:
    if not scene.sites:
        return Safeguard(_NAME, "unknown", "No faulty code was located.")
    for path, first, last, _ in scene.sites:
        lines = scene.repo.text(path).split("\n")
        for mark, start, end in (
            (_ON_THE_LINE, first, last),
            (_ABOVE_THE_LINE, first - 1, last),
            (_WHOLE_FILE, 1, _HEADER_LINES),
        ):
            for number in range(max(1, start), min(end, len(lines)) + 1):
                if found := mark.search(lines[number - 1]):
                    finding = f"`{found[0]}` silenced the type checker on the faulty code {scene.when}."
                    prevention = f"Remove `{found[0]}` from {path}, and mend the error that it hides."
                    return Safeguard(_NAME, "failed", finding, f"{path}:{number}", prevention)
    return Safeguard(_NAME, "not at fault", f"No type error was silenced on the faulty lines {scene.when}.")
