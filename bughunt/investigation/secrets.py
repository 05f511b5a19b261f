"""Finds and hides credentials, with the patterns of detect-secrets. Its online verification is never called."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import BasePlugin, RegexBasedDetector
from detect_secrets.plugins.keyword import QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP

REDACTED = "[REDACTED]"
_NOT_SECRET = ("Public IP (ipv4)",)
_NAME = r"(?:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key)"
_NO_ARGUMENT = rf"(?!=(?:[a-z_]+\.[a-z_.]+|[a-z_]*{_NAME})[,)])"  # As in `connect(password=settings.password)`.
# detect-secrets is made for source code. Logs also hold credentials as headers, URLs and bare assignments.
_LOG_FORMS = (
    ("Authorization header", r"""authorization["']?\s*[:=]\s*["']?(?:bearer|basic|token)\s+([^\s"']{6,})"""),
    ("Bearer token", r"\bbearer\s+(?=[a-z._~+/-]*\d)([\w.~+/=-]{12,})"),
    ("Cookie", r"""\bcookie["']?\s*:\s*["']?([\w.-]+=[^\n"']{8,})"""),
    ("Basic Auth Credentials", r"://[^\s:/@]*:([^\s/]+)@"),
    ("Secret Keyword", _NAME + r"""["']?\s*[:=]\s*["']([^\s"']{6,})["']"""),
    ("Secret Keyword", _NAME + _NO_ARGUMENT + r"""=(?![=\[{(<$])([^\s"'&,;()]{4,})(?![^\s"'&,;)])"""),
    ("Secret Keyword", _NAME + r"""(?::| =) +(?=[a-z_-]*\d)([^\s"'&,;()\[\]]{8,})"""),
    ("GitHub Token", r"\bgithub_pat_\w{20,}"),
    ("API key", r"\bsk-(?=[a-z_-]*\d)[\w-]{32,}"),
)
_KEY_BODY = re.compile(r"(PRIVATE KEY(?: BLOCK)?-----)(?:\s|\\n)*[A-Za-z0-9+/=]{16}[^-]*")
_REST_OF_TOKEN = re.compile(r"[\w+/=-]*")
_PLACEHOLDER = re.compile(r"[*x.•]+|\[?redacted\]?|\[(masked|filtered)\]|<.*>|\$?\{.*\}|%s|none|null|undefined", re.I)
# A line of a large log goes to the detector only if, in lower case, it has one of these.
_HINTS = [
    re.compile(hint + rb"[^\r\n]{0,1500}")
    for hint in (
        rb"://[^\s:/@]*:[^\s/]+@",
        rb"pass(?:w|[\"' ]?[=:])",
        rb"secret",
        rb"token[\"' ]?[=: ]",
        rb"key[\"' ]?[=:-]",
        rb"bearer ",
        rb"authorization",
        rb"cookie",
        rb"a[ks]ia[0-9a-z]{16}",
        rb"gh[pousr]_",
        rb"_(?:live|pat)_",
        rb"glpat-",
        rb"xox[abposr]-",
        rb"hooks\.slack",
        rb"eyj",
        rb"sk-[\w-]{32}",
        rb"sg\.[\w-]{22}",
        rb"pypi-age",
    )
]
_LINES_PER_HINT = 400
_LOOK_BACK = 500
_SAME_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)


@cache
def _detectors() -> list[tuple[str, re.Pattern[str], int | None]]:
    """Each pattern's kind, and the group that holds the secret where that is known."""
    found: list[tuple[str, re.Pattern[str], int | None]] = []
    plugins: Mapping[str, type[BasePlugin]] = get_mapping_from_secret_type_to_class()
    for kind, plugin in sorted(plugins.items()):
        if kind not in _NOT_SECRET and isinstance(detector := plugin(), RegexBasedDetector):
            found += [(kind, pattern, None) for pattern in detector.denylist]
    found += [("Secret Keyword", *each) for each in QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP.items()]
    return found + [(kind, re.compile(source, re.I), None) for kind, source in _LOG_FORMS]


def _secrets_in(line: str) -> Iterator[tuple[str, int, int]]:
    for kind, pattern, group in _detectors():
        for match in pattern.finditer(line):
            start, end = match.span(group or min(1, pattern.groups))
            if start <= match.start():  # The group is only the token's prefix, as in `(ghp|gho)_…`.
                start, end = match.span()
                start += len(match[0]) - len(match[0].lstrip(' \t=:"'))
                end -= len(match[0]) - len(match[0].rstrip(' \t"'))
            if group is None and (rest := _REST_OF_TOKEN.match(line, end)):
                end = rest.end()
            if not _PLACEHOLDER.fullmatch(line[start:end]):
                yield kind, start, end


class Secrets:
    """The credentials met in one investigation. `leaks` holds the kind and first place of each."""

    def __init__(self) -> None:
        self.leaks: dict[tuple[str, str], None] = {}
        self.unsearched: dict[str, None] = {}
        """Sources with more suspect lines than are examined."""
        self._values: set[str] = set()
        self._examined: dict[tuple[str, int], set[bytes]] = {}

    def search(self, source: str, first_line: int, block: bytes) -> None:
        """Looks through whole lines of a log."""
        lowered = block.lower()
        suspects: dict[int, int] = {}
        for index, hint in enumerate(_HINTS):
            examined = self._examined.setdefault((source, index), set())
            if len(examined) >= _LINES_PER_HINT:
                self.unsearched[source] = None
            elif not examined.issuperset(_shaped(b"\n".join(hint.findall(lowered))).splitlines()):
                for match in hint.finditer(lowered):
                    if (shape := _shaped(match[0])) not in examined:
                        examined.add(shape)
                        start = max(lowered.rfind(b"\n", 0, match.start()) + 1, match.start() - _LOOK_BACK)
                        suspects[start] = max(match.end(), suspects.get(start, 0))
        for start, end in sorted(suspects.items()):
            self.note(block[start:end].decode(errors="replace"), f"{source}:{first_line + block.count(10, 0, start)}")

    def note(self, line: str, place: str) -> None:
        taken: list[tuple[int, int]] = []
        for kind, start, end in _secrets_in(line):
            if line[start:end] not in self._values and not any(start < last and first < end for first, last in taken):
                self.leaks[kind, place] = None
            self._values.add(line[start:end])
            taken.append((start, end))

    def redacted(self, text: str) -> str:
        text = _KEY_BODY.sub(rf"\1{REDACTED}", text)
        # A password such as `postgres` is hidden where it stands as one, not wherever the word is used.
        for value in sorted((each for each in self._values if each in text), key=lambda each: (-len(each), each)):
            if len(value) >= 8 and not value.replace("_", "").replace(".", "").isalpha():
                text = text.replace(value, REDACTED)
        return "\n".join(map(_hidden, text.split("\n")))


def _shaped(text: bytes) -> bytes:
    """Lines that differ only in their digits are examined once."""
    return text.translate(_SAME_DIGITS)


def _hidden(line: str) -> str:
    pieces, done = [], 0
    for start, end in sorted((start, end) for _, start, end in _secrets_in(line)):
        if start >= done:
            pieces += [line[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + line[done:]
