"""Takes off what terminals, CI runners and log collectors put around a program's own lines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

COLOUR = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_SPELLED_COLOUR = re.compile(r"(?:\x1b|\^\[|␛|\\u001b|\\x1b|#x1B)\[[0-9;]*m")
_CLOCK = r"\d{1,2}:\d\d:\d\d(?:[.,]\d+)?(?: ?(?:Z|UTC|[AP]M|[+-]\d\d:?\d\d))?"
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)"
_PREFIX = re.compile(
    "|".join(
        (
            rf"[^\t]+\t[^\t]+\t\ufeff?\d{{4}}-\d\d-\d\dT{_CLOCK} ?",  # gh run view --log
            rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}[T ])?{_CLOCK}(?: \d\d[OE]\+?| std(?:out|err) [FP]|:)?(?:[ \t]|$)",
            rf"[A-Z][a-z]{{2}} +\d+ {_CLOCK} \S+ [^\s:]+:(?: |$)",  # syslog
            r"(?P<service>[a-z][\w.-]*) +\|(?: |$)",  # docker compose
            r"\[(?!cause\]|errors\])[^\]\n]{1,80}\]:?(?: |$)",
            r"\w+\[[\w.-]+\]:(?: |$)",  # Heroku
            r"#\d+ \d+\.\d+(?: |$)",  # BuildKit
            r"##\[\w+\]",
            r"[@\w/.-]+:(?:test|build|dev|start)[\w:-]*:(?: |$)",  # Turborepo
            r"\d+\|[\w-]+ *\| ",  # PM2
            rf"(?:- )?{_LEVEL}(?: -)? ",
            r"npm (?:ERR!|error) ",
        )
    )
)
_QUOTE = re.compile(r"^> ?", re.MULTILINE)
"""Of Markdown or mail, if most lines have it. Test runners mark single lines in the same way."""
_LONGEST_LINE = 2000


class Line(NamedTuple):
    number: int
    text: str
    """With no white space at either end."""
    indent: int


def plain_lines(text: str, first: int = 1) -> list[Line]:
    """Lines that several services wrote in turn are put back together, service by service. Blank ones are dropped."""
    if 2 * len(_QUOTE.findall(text)) > text.strip().count("\n"):
        text = _QUOTE.sub("", text)
    services: dict[str, list[Line]] = {}
    for number, raw in enumerate(_SPELLED_COLOUR.sub("", text).replace("\xa0", " ").split("\n"), first):
        service, rest = "", raw.rstrip().rpartition("\r")[2]
        while prefix := _PREFIX.match(rest):
            service, rest = prefix["service"] or service, rest[prefix.end() :]
        for line in _unpacked(rest):
            if bare := line.strip():
                services.setdefault(service, []).append(Line(number, shortened(bare), len(line) - len(line.lstrip())))
    return [line for lines in services.values() for line in lines]


def shortened(text: str, length: int = _LONGEST_LINE) -> str:
    """Between words, so that no half of a secret, which no detector would know, is left."""
    return text if len(text) <= length else text[:length].rpartition(" ")[0] + " …"


def _unpacked(line: str) -> list[str]:
    """A structured logger writes a whole stack as one JSON string."""
    if line.startswith('{"') and line.endswith("}"):
        try:
            return [each for text in _strings(json.loads(line)) for each in text.split("\n")]
        except (ValueError, RecursionError):
            pass
    return [line]


def _strings(record: dict[str, object]) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _strings(value)
        elif isinstance(value, str) and ("\n" in value or key in ("log", "msg", "message")):
            yield value
