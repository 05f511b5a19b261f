"""Examinations kept between runs. A finding can rest on any file, so the key is the whole tree."""

from __future__ import annotations

from typing import Any

from bughunt.core.vocabulary import Seam, Severity
from bughunt.engine.results import Examination, Location, Related, Reported, Skipped, Suppression


def restored(stored: list[Any]) -> Examination:
    """JSON turns each NamedTuple into a list; this turns them back."""
    path, findings, seams, crashes, skipped, left_out = stored
    reasons = {Seam(seam): why for seam, why in seams.items()}
    return Examination(path, [*map(_finding, findings)], reasons, crashes, skipped and Skipped(*skipped), left_out)


def _finding(stored: list[Any]) -> Reported:
    plain: dict[str, Any] = dict(zip(Reported._fields, stored, strict=True))
    plain["seam"], plain["severity"] = Seam(plain["seam"]), Severity(plain["severity"])
    plain["location"] = Location(*plain["location"])
    plain["related"] = tuple(Related(Location(*location), note) for location, note in plain["related"])
    plain["suppression"] = plain["suppression"] and Suppression(*plain["suppression"])
    return Reported(**plain)
