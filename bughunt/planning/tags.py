"""Plans for agents often put Markdown between tags such as `<task>`, which CommonMark would skip as HTML."""

from __future__ import annotations

from markdown_it.common.html_blocks import block_names
from markdown_it.rules_block import StateBlock

from bughunt.core.pattern import Pattern

_LONE_TAG = Pattern(r"<(?P<closes>/?)(?P<name>[a-z][\w-]*)(?: [^<>]*)?>(?:(?<=<title>)[^<]*</title>)?\s*")
_OF_HTML = {*block_names, "a", "br", "img", "picture", "pre", "script", "style", "svg", "textarea"} - {"title"}


def lone_tag(state: StateBlock, line: int, last: int, is_probe: bool) -> bool:
    """A rule for markdown-it. An opening tag on a line of its own is read as a label, such as "verify:"."""
    tag = _LONE_TAG.fullmatch(state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]])
    if tag is None or tag["name"].lower() in _OF_HTML:
        return False
    if not is_probe:
        state.line = line + 1
        if not tag["closes"]:
            state.push("paragraph_open", "p", 1)
            label = state.push("inline", "", 0)
            label.content, label.map, label.children = f"{tag['name'].replace('_', ' ')}:", [line, line + 1], []
            state.push("paragraph_close", "p", -1)
    return True
