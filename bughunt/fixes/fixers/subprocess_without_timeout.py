"""Gives the child a minute, where the call has an option that also kills it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir, text_of
from bughunt.api.processes import Spawn
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.expressions import with_arguments, with_option

_SLOW_WORK = r"(?i)\b(install|update|upgrade|build|clone|pull|push|backup|restore|migrate|ffmpeg|rsync|tar|\w*dump)\b"


def fix(repo: Repo, finding: Finding, spawn: Spawn) -> Iterator[Edit]:
    call = spawn.call
    if not spawn.model.get("timeout", True) or (call.is_python and not spawn.waits):
        raise Declined("the child must also be killed when the time is up")
    if re.search(_SLOW_WORK, " ".join(text_of(repo, each).filled() for each in spawn.argv)):
        raise Declined("this work can rightly take long, so its limit is for the author to choose")
    if call.is_python:
        yield with_arguments(call, "60", keyword="timeout")
        return
    second = call.argument(1)
    takes_list = call.name.removesuffix("Sync").removesuffix("Async") != "exec"
    has_list = takes_list and second is not None and not isinstance(second, ir.Record | ir.Function)
    yield with_option(call, 1 + has_list, "timeout: 60_000")
