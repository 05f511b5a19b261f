"""The record of every pass. It is a stored format, which `docs/plan.md` describes: passes are only ever appended."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from bughunt.core.errors import CouldNotCheck
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Concern, Evidence
from bughunt.planning.dispositions import Disposition

LEDGER_FILE = "ledger.json"
LEDGER_VERSION = 1
_KEPT = "It was left as it is: mend it, or name another folder with --out."
_TEXTS = ("check", "title", "rationale", "fix", "subject", "phase")


class Pass(NamedTuple):
    """`version` is that of the plan after the pass, and `wrote` the folder that it was written to, if any.

    `accepted` holds every acceptance so far, by id, with its reason. `fixed` are the ids of `open` that its edits mend.
    `decided` holds every decision read so far under a Red Team Review heading, which a revision leaves out.
    `files` are the names of the plan's files.
    """

    number: int
    version: int
    outcome: str
    wrote: str
    open: list[Concern]
    resolved: list[Concern]
    accepted: dict[str, tuple[Concern, str]]
    fixed: list[str]
    decided: Sequence[Disposition] = ()
    files: Sequence[str] = ()


class Ledger:
    """What it does not understand in a stored ledger, it keeps."""

    def __init__(self, name: str = LEDGER_FILE, text: str | None = None) -> None:
        self._document: dict[str, Any] = {"version": LEDGER_VERSION, "passes": []}
        self.passes: list[Pass] = []
        if text is None:
            return
        try:
            self._document = json.loads(text)
            written_in = _typed(self._document, "version", int)
            if written_in != LEDGER_VERSION:
                remedy = "Upgrade bughunt." if written_in > LEDGER_VERSION else _KEPT
                raise CouldNotCheck(
                    f"{name} has version {written_in}, and this bughunt reads {LEDGER_VERSION}. {remedy}"
                )
            self.passes = [_read_pass(each) for each in _typed(self._document, "passes", list)]
        except (ValueError, RecursionError) as error:
            raise CouldNotCheck(f"{name} is not a ledger: {error}. {_KEPT}") from None

    def append(self, done: Pass) -> None:
        self.passes.append(done)
        accepted = [stored(concern) | {"because": reason} for concern, reason in done.accepted.values()]
        lists = {
            "open": list(map(stored, done.open)),
            "resolved": list(map(stored, done.resolved)),
            "accepted": accepted,
            "decided": [each._asdict() for each in done.decided],
        }
        self._document["passes"].append(done._asdict() | lists)

    @property
    def text(self) -> str:
        return json.dumps(self._document, indent=2) + "\n"


def stored(concern: Concern) -> dict[str, Any]:
    head = {"id": concern.id, "axis": concern.axis.value, "severity": concern.severity.label}
    others = {"also": list(map(stored, concern.members[1:]))} if concern.members else {}
    return head | {key: getattr(concern, key) for key in _TEXTS} | concern.evidence._asdict() | others


def _read_pass(entry: Any) -> Pass:
    accepted = [(_read_concern(each), _typed(each, "because", str)) for each in _typed(entry, "accepted", list)]
    decided = _typed(entry, "decided", list) if "decided" in entry else []
    return Pass(
        number=_typed(entry, "number", int),
        version=_typed(entry, "version", int),
        outcome=_typed(entry, "outcome", str),
        wrote=_typed(entry, "wrote", str),
        open=[_read_concern(each) for each in _typed(entry, "open", list)],
        resolved=[_read_concern(each) for each in _typed(entry, "resolved", list)],
        accepted={concern.id: (concern, reason) for concern, reason in accepted},
        fixed=_typed(entry, "fixed", list),
        decided=[Disposition(_typed(each, "finding", str), _typed(each, "text", str)) for each in decided],
        files=_typed(entry, "files", list) if "files" in entry else [],
    )


def _read_concern(entry: Any) -> Concern:
    level = _typed(entry, "severity", str)
    if level.upper() not in Severity.__members__:
        raise ValueError(f"`{level}` is not a severity")
    concern = Concern(
        axis=Axis(_typed(entry, "axis", str)),
        severity=Severity[level.upper()],
        evidence=Evidence(_typed(entry, "file", str), _typed(entry, "line", int), _typed(entry, "quote", str)),
        **{key: _typed(entry, key, str) for key in _TEXTS},
    )
    others = _typed(entry, "also", list) if "also" in entry else []
    return concern._replace(members=(concern, *map(_read_concern, others))) if others else concern


def _typed(entry: Any, key: str, kind: type) -> Any:
    if not isinstance(entry, dict) or type(entry.get(key)) is not kind:
        raise ValueError(f"`{key}` is missing, or is not of the type {kind.__name__}")
    return entry[key]
