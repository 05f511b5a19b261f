"""Matches an error to the rules whose faults give it. The table is `signatures.toml`."""

from __future__ import annotations

import os
import re
from functools import cache

import msgspec
import rtoml

from bughunt.investigation.failures import Failure


class Signature(msgspec.Struct, forbid_unknown_fields=True):
    pattern: str
    example: str
    meaning: str
    check: str
    rules: list[str] = []
    is_timing: bool = False
    is_vague: bool = False
    handoff: str = ""


@cache
def signatures() -> list[Signature]:
    with open(os.path.join(os.path.dirname(__file__), "signatures.toml"), encoding="utf-8") as file:
        return msgspec.convert(rtoml.load(file)["signature"], list[Signature])


def signatures_of(failure: Failure) -> list[Signature]:
    text = "\n".join(line for each in failure.chain for line in (each.headline, *each.details))
    return [signature for signature in signatures() if re.search(signature.pattern, text, re.IGNORECASE)]
