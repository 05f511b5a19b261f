"""What the project's functions of one name say about a call that cannot be resolved."""

from __future__ import annotations

import re

from bughunt.concepts.asynchrony.pending import is_async
from bughunt.core.naming import words
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir

_MAX_FILES = 5


def has_only_plain_namesakes(repo: Repo, call: ir.Call) -> bool:
    """Whether the project defines functions of the call's name, and none is async. One word is too common to tell."""
    if len(words(call.name)) < 2:
        return False
    name = re.escape(call.name)
    defines = re.compile(rf"function {name}\b|(?<![.\w]){name} ?(?:[:=] ?(?:async|function|\()|\([^()\n]*\) ?[{{:])")
    paths = [path for path in repo.mentioning(call.name, call.module.language) if defines.search(repo.text(path))]
    modules = filter(None, map(repo.module, paths)) if len(paths) <= _MAX_FILES else ()
    functions = [each for module in modules for each in module.find(ir.Function, deep=True) if each.name == call.name]
    return bool(functions) and not any(is_async(repo, each) or _hands_on_a_call(each) for each in functions)


def _hands_on_a_call(function: ir.Function) -> bool:
    return any(isinstance(each.value, ir.Call) for each in function.find(ir.Return))
