"""Defaults to None, and makes the container inside."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.fixes.edits import Edit, inserted, replaced
from bughunt.fixes.statements import put_before


def fix(repo: Repo, finding: Finding, param: ir.Param) -> Iterator[Edit]:
    function, default = param.function, param.default
    if function is None or default is None or function.is_expression:
        return
    first = next(each for each in function.body.statements if not isinstance(each, ir.Literal))
    if param.annotation and not re.search("None|Optional|Any|[\"']", param.annotation.text):
        yield inserted(param, param.annotation.end, " | None")
    yield replaced(default, "None")
    yield put_before(first, f"if {param.name} is None:\n\t{param.name} = {default.text}")
