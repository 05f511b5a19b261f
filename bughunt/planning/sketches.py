"""Blocks that show an idea, and leave the rest to the reader."""

from __future__ import annotations

import builtins
import re

from bughunt.core.pattern import Pattern
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.syntax import ir

_ELLIPSIS = Pattern(r"(?m)(?:^[ \t]*|[(={] ?)(?:\.\.\.|\u2026) ?(?:[),}]|$)")
_SEVERAL = 2


def is_sketch(survey: Survey, code: Code) -> bool:
    """It has an ellipsis for code, or calls several helpers that are written nowhere."""
    called = {each.name for each in code.module.find(ir.Call, deep=True) if re.match(r"\w+\(", each.text)}
    unwritten = [name for name in called if not _is_written(survey, name)]
    return bool(_ELLIPSIS.search(code.snippet.block.text)) or len(unwritten) >= _SEVERAL


def _is_written(survey: Survey, name: str) -> bool:
    is_bound = name.lower() in survey.introduced or re.search(rf"\b{re.escape(name)}\b(?!\()", survey.plan.text)
    return bool(is_bound or hasattr(builtins, name) or survey.holders(name))
