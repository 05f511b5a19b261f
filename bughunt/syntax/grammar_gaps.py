"""Valid code that the grammars reject, rewritten for the parser alone.

Offsets are kept, and names and strings are read from the real source, so the IR is not affected.
"""

from __future__ import annotations

import re

# What to find, and the byte that fills its place.
_SCRIPT_GAPS = (
    (rb"(?<!&)&(?![&=]|#?\w+;)", b"|"),  # A bare ampersand in JSX text.
    (rb"\0", b" "),
    (rb"(?<=export )type(?= \*)", b" "),
    (rb"""(?<=typeof )import\(["'][^"'\n]*["']\)|import\(["'][^"'\n]*["']\)(?=\.[A-Z])""", b"_"),
    (rb"\b(?:using|unique|abstract)\b(?! +(?!of |in )[\w{])", b"_"),  # Keywords used as names.
    (rb"(?<=static )accessor(?= \w)|(?<=<)(?:in out|in|out)(?= [A-Z])", b" "),
)
_PYTHON_GAPS = ((rb"(?<=[=,n] )\*(?=[\[(])", b" "),)  # A starred display in a bare tuple.
_LONGEST_TAG_TYPE = 1500


def mended(source: bytes, *, is_python: bool) -> bytes:
    """For a file that did not parse as it is."""
    for pattern, filler in _PYTHON_GAPS if is_python else _SCRIPT_GAPS:
        source = _filled(source, pattern, filler)
    return source


def _filled(source: bytes, pattern: bytes, filler: bytes) -> bytes:
    return re.sub(pattern, lambda gap: filler * len(gap[0]), source)


def without_tag_types(source: bytes) -> bytes:
    """Blanks the `<Row>` in sql<Row>`…` for the grammar, which reads it as two comparisons. Offsets are kept."""
    blanked = bytearray(source)
    end = source.find(b">`")
    while end >= 0:
        depth = 0
        for start in range(end, max(0, source.rfind(b"`", 0, end), end - _LONGEST_TAG_TYPE), -1):
            depth += (source[start] == ord(">") and source[start - 1] != ord("=")) - (source[start] == ord("<"))
            if depth == 0:
                before, written = source[start - 1 : start], source[start : end + 1]
                if (before.isalnum() or before == b")") and b"${" not in written and not written.startswith(b"</"):
                    blanked[start : end + 1] = b" " * len(written)
                break
        end = source.find(b">`", end + 2)
    return bytes(blanked)
