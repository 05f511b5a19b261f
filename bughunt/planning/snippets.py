"""A plan's code blocks as source files. A fragment is wrapped until it parses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent, indent
from typing import NamedTuple

from bughunt.core.errors import Unreadable
from bughunt.core.pattern import Pattern
from bughunt.planning.document import Block
from bughunt.planning.mentions import PATH, PRESENT, Mention, words_of
from bughunt.planning.plan import Phase
from bughunt.snapshots.kinds import Language, is_test, language_of
from bughunt.syntax.ir import If, Node
from bughunt.syntax.parse import parse

WRAPPER = "this_step"
_SUFFIXES = {
    **dict.fromkeys(("python", "python3", "py"), "py"),
    **dict.fromkeys(("typescript", "ts"), "ts"),
    **dict.fromkeys(("javascript", "js", "jsx", "mjs", "node"), "js"),
    **dict.fromkeys(("sql", "postgres", "postgresql", "pgsql", "psql", "plpgsql", "sqlite", "mysql"), "sql"),
    "tsx": "tsx",
}
_WRONG = (
    r"(?:\u274c|\u2717|\U0001f6ab|(?:before|old|wrong|bad|incorrect|broken|buggy|don'?t|do not"
    r"|never|avoid|anti-?pattern"
    r"|current(?:ly)?|existing|original|today|problem|vulnerable|unsafe|instead of|was|from|remove|delete)\b)"
)
_WRONG_LEAD = Pattern(
    rf"^[^\w\u274c\u2717\U0001f6ab]*(?:the )?(?!before (?:\w+ing|the|you|we|any|each)\b|from \w){_WRONG}"
    r"(?:(?<!\w)|\s*[:,(\u2014-]|(?: \S+){0,4}$)|pseudo-?code"
    r"|\b(?:wrong way|(?:currently|today)\b.*:$|(?:current|existing|old) (?:code|implementation|version"
    r"|query)|not (?:like|do) this"
    r"|(?:replace|change|find|from|instead of)(?: this)?:$)|\((?:before|wrong|bad|current|old)\)"
)
_RIGHT = r"(?:\u2705|\u2713|(?:after|new|right|good|correct|fixed|do(?! not)|better|to|with|proposed|instead(?! of))\b)"
_RIGHT_LEAD = Pattern(rf"^\W*{_RIGHT}|\b(with|to|becomes?|instead|should be)( this| the following)?:$")
_MARK = Pattern(
    rf"\s*(?:#|//|--|/\*)[\s=*-]*(?!(?:remove|delete|existing|from)\s*$)(?:(?P<wrong>{_WRONG})|{_RIGHT})"
    r"(?:(?<=[^\w\s])|(?: (?:code|way|version|this|implementation))?\s*(?:[:(*!=\u2014-]|$))"
)
BACKOUT = Pattern(
    r"\b(roll(?:ing|ed)?[- ]?backs?|roll (?:it|this) back|back[- ]?out|revert\w*|undo|down(?:grade| migration))\b"
)
_SQL_BACKOUT = Pattern(r"^\s*--\W*(rollback|down|revert|undo|to roll ?back)\b.*", re.I | re.M | re.S)
ELISION = Pattern(
    r"(?:^|#|//|/\*|--)[ \t]*(?:\.\.\.(?![\w(\[])|\u2026|(?:rest of|existing|unchanged|same as)\b)", re.I | re.M
)
_BARE_DOTS = Pattern(r"^[ \t]*(?:\.\.\.|\u2026)[ \t,;]*$", re.M)
_DECLARES = Pattern(r"^(?:async def|def|class|@|export|function|async function|interface)\b|^@", re.M)
_TEST_CODE = Pattern(r"^\s*(?:(?:async )?def test_|(?:it|test|describe)(?:\.\w+)?\(\s*['\"`]|@pytest\.|expect\()", re.M)
_TEST_HEADING = Pattern(
    r"(?:(?:manual|automated|unit|integration) )?(?:test(?:s|ing)?|verification)(?: steps| strategy| plan)?:?"
)
_AS_A_SOURCE = Pattern(
    r"\b(?:(?:cop(?:y|ied)|adapted|taken|ported|moved|extracted|lifted)(?: \w+)? from|(?:based|modell?ed) on|same as"
    r"|mirror(?:s|ing)?|similar to|like|see|pattern (?:of|in|from)) `?$"
)
_FILE_LABELS = ("create", "modify", "test:")
_BIGGEST_BLOCK = 200_000


class Snippet(NamedTuple):
    """`source` has the block's lines in their order, after `offset` lines of wrapping, each indented by `shift` more.

    `target` is the file that the plan puts it in, if it says.
    """

    block: Block
    phase: Phase
    target: str
    suffix: str
    source: str
    offset: int = 0
    shift: int = 0
    is_readable: bool = True

    @property
    def is_test(self) -> bool:
        is_placed = not self.target and any(map(_TEST_HEADING.fullmatch, self.block.headings[1:]))
        return is_test(self.target) or is_placed or bool(_TEST_CODE.search(self.source))

    @property
    def is_partial(self) -> bool:
        """Whether the code around it, or within it, is left out."""
        return bool(self.offset or ELISION.search(self.block.text))

    def plan_line(self, line: int) -> int:
        return self.block.line + min(max(line - 1 - self.offset, 0), max(self.block.text.count("\n") - 1, 0))


def snippets_in(phase: Phase, files: list[Mention]) -> Iterator[Snippet]:
    """The code that the phase proposes: not what it shows as wrong, as the present state, or as its backout."""
    for block in phase.blocks:
        own = [each for each in files if each.phase is phase]
        target = _in_full(_target_of(block, own), [each for each in own if each.sentence.line < block.line])
        suffix = _SUFFIXES.get(target.rpartition(".")[2] if block.language == "diff" else block.language)
        if suffix and len(block.text) <= _BIGGEST_BLOCK and not is_illustration(block):
            code = _proposed(block)
            code = _SQL_BACKOUT.regex.sub("", code) if suffix == "sql" else code
            is_its_language = language_of(target) is language_of(f".{suffix}")
            if code.strip():
                yield _parsing(Snippet(block, phase, target if is_its_language else "", suffix, code))


def runs_on_load(node: Node) -> bool:
    return node.function is None or node.function.name == WRAPPER


def is_for_types(imported: Node) -> bool:
    condition = imported.enclosing(If)
    return bool(condition and "TYPE_CHECKING" in condition.test.text) or _is_type_import(imported)


def _is_type_import(imported: Node) -> bool:
    start = imported.module.source.rfind(b"import ", 0, imported.start + len("import "))
    return imported.module.source.startswith(b"import type ", start)


def is_illustration(block: Block) -> bool:
    last = words_of(re.split(r"(?<=[.!?])\s+(?=[A-Z])", block.lead)[-1])
    heading = block.headings[-1] if len(block.headings) > 1 else ""
    if _SUFFIXES.get(block.language) == "sql":  # "Remove the column:" leads to the statement that does so.
        last, heading = (re.sub(r"(?i)^(remove|delete)\b", "drop", each) for each in (last, heading))
    if BACKOUT.match(heading) or BACKOUT.search(last[:20]) or _WRONG_LEAD.search(block.info.partition(" ")[2]):
        return True
    if _RIGHT_LEAD.search(last) and not BACKOUT.search(last):
        return False
    is_short = len(heading.split()) <= 4 and not heading.lower().startswith(("remove", "delete", "avoid"))
    is_present = any(PRESENT.match(title) for title in block.headings[1:])
    return bool(_WRONG_LEAD.search(last) or (is_short and _WRONG_LEAD.search(heading)) or is_present)


def _proposed(block: Block) -> str:
    """Lines that a diff removes, or that follow a comment such as `# Before:`, are blanked."""
    lines, is_wrong, depth = [], False, 0
    for line in block.text.split("\n"):
        if block.language == "diff":
            line = "" if line.startswith(("-", "+++", "@@", "diff ", "index ")) else line[1:]
        if mark := _MARK.match(line):
            is_wrong, depth = bool(mark["wrong"]), len(line) - len(line.lstrip())
        elif line[:depth].strip():
            is_wrong = False
        lines.append("" if is_wrong else line)
    return "\n".join(lines)


def _in_full(target: str, files: list[Mention]) -> str:
    """A step may call a file `[id]/page.tsx` once its phase has listed the whole path."""
    whole = [each for each in files if each.name.endswith(f"/{target}")]
    nearest = {each.name for each in whole if each.sentence.headings == whole[-1].sentence.headings}
    is_listed = any(each.name == target and each.before.lower().startswith(_FILE_LABELS) for each in files)
    return nearest.pop() if len(nearest) == 1 and not is_listed else target


def stated_target(block: Block) -> str:
    """The file that the block itself names, after its fence or in a comment on its first line."""
    first = block.text.lstrip().partition("\n")[0][:200]
    stated = PATH.search(block.info) or (PATH.search(first) if first.startswith(("#", "//", "--")) else None)
    return stated["path"].removeprefix("a/") if stated else ""


def _target_of(block: Block, files: list[Mention]) -> str:
    if stated := stated_target(block):
        return stated
    language = language_of(f".{_SUFFIXES.get(block.language, '')}")
    near = [
        each
        for each in files
        if each.sentence.line < block.line
        and each.sentence.headings == block.headings[: len(each.sentence.headings)]
        and (each.sentence.headings == block.headings or each.sentence.is_heading)
        and (block.language == "diff" or language_of(each.name) is language)
        and not _AS_A_SOURCE.search(each.before)
    ]
    introducing = [each for each in near if each.sentence.paragraph == block.lead or each.before[:4].lower() == "file"]
    if introducing:
        return next(each.name for each in introducing if each.sentence is introducing[-1].sentence)
    is_test_code = bool(_TEST_CODE.search(block.text))
    names = {each.name for each in near if is_test(each.name) == is_test_code}
    return names.pop() if len(names) == 1 else ""


def _parsing(snippet: Snippet) -> Snippet:
    if snippet.suffix == "sql":
        return snippet
    code = dedent(snippet.source)
    shift = len(code.lstrip("\n").partition("\n")[0]) - len(snippet.source.lstrip("\n").partition("\n")[0])
    is_python = snippet.suffix == "py"
    if is_python:
        name = "def upgrade" if re.search(r"^op\.", code, re.M) else f"{'async ' * ('await ' in code)}def {WRAPPER}"
        wrapped = [snippet._replace(source=f"{name}():\n{indent(code, '    ')}", offset=1, shift=shift + 4)]
    else:
        code = _BARE_DOTS.regex.sub("", code)
        frames = (f"async function {WRAPPER}() {{", "class ThisClass {", "const thisObject = {")
        wrapped = [snippet._replace(source=f"{frame}\n{code}\n}}\n", offset=1, shift=shift) for frame in frames]
    plain = snippet._replace(source=code, shift=shift)
    is_whole = _DECLARES.search(code) or (not is_python and re.search(r"^import |^\w+\.\w+\(['\"]/|=> \{$", code, re.M))
    for candidate in [plain, *wrapped] if is_whole or snippet.is_test else [*wrapped, plain]:
        for suffix in (snippet.suffix, "tsx") if snippet.suffix == "ts" else (snippet.suffix,):
            with suppress(Unreadable):
                if not parse(f"block.{suffix}", candidate.source, Language.PYTHON if is_python else None).problem:
                    return candidate._replace(suffix=suffix)
    return plain._replace(is_readable=False)
