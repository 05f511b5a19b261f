"""One Markdown file as headings, sentences and code blocks, each with its line and its surroundings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bughunt.core.pattern import Pattern
from bughunt.planning.fences import untangled
from bughunt.planning.tags import lone_tag

CELL = " | "
"""Joins the cells of a table's row, which is read as one sentence."""
_PASTED_MARKER = Pattern(r"(?m)^( *(?:#+|[-*+]|\d+\.))\xa0")  # Copied from a page, with a no-break space.
_FRONT_MATTER = Pattern(r"---[ \t]*\n(?=[\w-]+:).*?\n---[ \t]*(?=\n|\Z)", re.DOTALL)
_SPAN = Pattern(r"`([^`]+)`")
_SPAN_OR_BREAK = Pattern(r"`[^`]*`|(?P<end>(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\d)[.!?]\s+(?=[A-Z`])|\f\n)", re.NOFLAG)
_CHECKBOX = Pattern(r"^\[[ x]\]\s*")
_LABEL = Pattern(r"[A-Z][\w ]{0,20}:", re.NOFLAG)
_LONGEST_SENTENCE = 1500
_LONGEST_PLAIN_SENTENCE = 180


class Heading(NamedTuple):
    """`end` is the first line past its section."""

    title: str
    level: int
    line: int
    end: int


class Sentence(NamedTuple):
    """`text` has no markup but the backticks of code spans. A heading is a sentence too.

    `lead` is what introduces it: the list item above, the paragraph before its list, or its table's header.
    """

    file: str
    line: int
    text: str
    paragraph: str
    lead: str
    headings: tuple[str, ...]

    @property
    def spans(self) -> list[str]:
        return _SPAN.regex.findall(self.text)

    @property
    def is_plain(self) -> bool:
        """Short enough to say one thing, so that a few of its words can be taken for its meaning."""
        return len(self.text) <= _LONGEST_PLAIN_SENTENCE and CELL not in self.text

    @property
    def is_heading(self) -> bool:
        return self.headings[-1:] == (self.paragraph,)


class Block(NamedTuple):
    """`line` is that of the first line of code. `lead` is the paragraph or heading just before it."""

    file: str
    line: int
    text: str
    info: str
    lead: str
    headings: tuple[str, ...]
    is_fenced: bool

    @property
    def language(self) -> str:
        return re.split(r"[\s:{,]", self.info.lower(), maxsplit=1)[0]

    def holds(self, file: str, line: int) -> bool:
        return self.file == file and 0 <= line - self.line < self.text.count("\n")


Piece = Sentence | Block


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Nothing is rendered, so a `file:` link is a link too."""
        return True


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark").enable(["table", "strikethrough"])
    parser.block.ruler.before("code", "lone_tag", lone_tag, {"alt": ["paragraph", "blockquote"]})
    return parser


class Document:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.lines = text.split("\n")
        self.headings: list[Heading] = []
        self.pieces: list[Piece] = []
        self.quotations: list[tuple[int, int]] = []
        """The first line of each, and the line past its last."""
        self.paragraphs: list[tuple[int, int]] = []
        """Likewise, for those outside lists and quotations."""
        self.unclosed_fence: int | None = None
        """The line of a fence that swallows the rest of the text."""
        self.missing_fence = ""
        """What would close the last block, even an empty one."""
        self._open: list[int] = []
        text, self.tangled_fence = untangled(_PASTED_MARKER.regex.sub(r"\1 ", text))
        matter = _FRONT_MATTER.match(text)
        self.front_matter = matter[0].count("\n") + 1 if matter else 0
        """Its number of lines."""
        self._read(_parser().parse("\n" * matter[0].count("\n") + text[matter.end() :] if matter else text))

    @property
    def title(self) -> str:
        """Empty if the file starts with one section among others."""
        levels = [each.level for each in self.headings]
        is_titled = bool(levels) and (levels[0] == 1 or self.headings[0].end > len(self.lines))
        return self.headings[0].title if is_titled else ""

    def _read(self, tokens: Sequence[Token]) -> None:
        leads: list[str] = []
        cells: list[str] = []
        previous = nearest = header = ""
        for position, token in enumerate(tokens):
            line, end = (token.map[0] + 1, token.map[1] + 1) if token.map else (0, 0)
            opener = tokens[position - 1]
            if token.type.endswith("list_open"):
                leads.append(previous)
            elif token.type.endswith("list_close"):
                leads.pop()
                previous = ""
            elif token.type == "blockquote_open":
                self.quotations.append((line, end))
            elif token.type == "paragraph_open" and token.level == 0 and token.map:
                self.paragraphs.append((line, end))
            elif token.type in ("fence", "code_block"):
                self._add_block(token, line, end, nearest)
                previous = nearest = ""
            elif token.type == "inline" and opener.type in ("th_open", "td_open"):
                cells.append(_plain(token).replace(CELL, " / "))
                if tokens[position + 2].type == "tr_close":
                    if opener.type == "th_open":
                        header = CELL.join(cells)
                    else:
                        row = CELL.join(cells)[:_LONGEST_SENTENCE]
                        self.pieces.append(Sentence(self.name, line, row, row, header, self._titles()))
                    cells = []
            elif token.type == "inline":
                text = _CHECKBOX.regex.sub("", _plain(token))
                whole = " ".join(text.split())
                if opener.type == "heading_open":
                    self._add_heading(whole, int(opener.tag[1]), line)
                lead = leads[-1] if leads else previous if previous.endswith(":") else ""
                for offset, each in _sentences(text):
                    self.pieces.append(Sentence(self.name, line + offset, each, whole, lead, self._titles()))
                previous = nearest = whole

    def _add_heading(self, title: str, level: int, line: int) -> None:
        while self._open and self.headings[self._open[-1]].level >= level:
            closed = self._open.pop()
            self.headings[closed] = self.headings[closed]._replace(end=line)
        self._open.append(len(self.headings))
        self.headings.append(Heading(title, level, line, len(self.lines) + 1))

    def _add_block(self, token: Token, line: int, end: int, lead: str) -> None:
        is_fenced = token.type == "fence"
        inner_lines = len(token.content.removesuffix("\n").split("\n")) if token.content else 0
        if is_fenced and token.level == 0 and end - line < inner_lines + 2:
            self.unclosed_fence, self.missing_fence = line if token.content else None, token.markup
        info = token.info.strip()
        self.pieces.append(Block(self.name, line + is_fenced, token.content, info, lead, self._titles(), is_fenced))

    def _titles(self) -> tuple[str, ...]:
        return tuple(self.headings[each].title for each in self._open)


def _plain(inline: Token) -> str:
    """Struck-out text is gone. A form feed marks a line that starts anew with a label, `**File**:` or `<files>`."""
    parts: list[str] = []
    children, is_struck = inline.children or [], False
    for position, child in enumerate(children):
        if child.type in ("s_open", "s_close"):
            is_struck = child.type == "s_open"
        elif child.type in ("softbreak", "hardbreak"):
            ahead = children[position + 1 : position + 3]
            is_label = any(each.type == "strong_open" or _LABEL.match(each.content) for each in ahead)
            is_label |= any(each.type == "html_inline" for each in ahead[:1])
            parts.append("\f\n" if is_label else "\n")
        elif child.markup == "__":
            parts.append(child.markup)  # Nearly always part of a name such as __init__.py.
        elif not is_struck and child.type in ("text", "code_inline"):
            parts.append(child.content if child.type == "text" else f"`{child.content.replace('`', chr(39))}`")
    return "".join(parts)


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of lines before it."""
    start = lines = 0
    for end in [*(each.end() for each in _SPAN_OR_BREAK.regex.finditer(text) if each["end"]), len(text)]:
        if words := text[start:end].split():
            yield lines, " ".join(words)[:_LONGEST_SENTENCE]
        start, lines = end, lines + text.count("\n", start, end)
