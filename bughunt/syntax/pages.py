"""The inline scripts of HTML pages, templates and single-file components."""

from __future__ import annotations

import re

_SCRIPT = rb"(?is)<script\b((?:[^<>]|<%.{0,200}?%>){0,1000}+)>(.*?)(?:</script|\Z)"
_OTHER_TYPE = rb"(?i)\btype\s*=\s*[\"']?(?!module|(?:text|application)/javascript)\w"
_TEMPLATE_TAG = rb"(?s)(<%[=-].{0,2000}?%>|\{\{[^{}\n]{0,500}\}\}\}?)|<%.{0,2000}?%>|\{%[^\n]{0,500}?%\}"


def scripts_only(page: bytes) -> bytes:
    """The page with all else blanked, so offsets are kept; empty if it has no script.

    A template tag that prints something becomes a name of the same length.
    """
    kept = bytearray()
    for script in re.finditer(_SCRIPT, page):
        if script[2].strip() and not re.search(_OTHER_TYPE, script[1]):
            code = re.sub(_TEMPLATE_TAG, lambda tag: (b"_" if tag[1] else b" ") * len(tag[0]), script[2])
            kept += b"\n;".ljust(script.start(2) - len(kept)) + code
    return bytes(kept)
