"""Passes the library's own option, with a limit of ten seconds."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, definition_of, dotted, ir
from bughunt.api.outside import OutsideCall
from bughunt.fixes.edits import Edit
from bughunt.fixes.expressions import python_import, with_arguments, with_option
from bughunt.syntax.ir import Node


def fix(repo: Repo, finding: Finding, outside: OutsideCall) -> Iterator[Edit]:
    call, model = outside.node, outside.model
    option = model.library.data.get("remedy", "timeout=10")
    if not call.is_python:
        is_all_options = len(call.args) == 1 and (
            call.name == "request" or _is_options(definition_of(repo, call.args[0]))
        )
        yield with_option(call, model.get("timeout_at", 0 if is_all_options else 1), option)
        return
    keyword, _, value = option.partition("=")
    package, dot, rest = value.partition(".")
    if dot:
        name, imports = python_import(call, package)
        value = f"{name}.{rest}"
        yield from imports
    yield with_arguments(call, value, keyword=keyword)


def _is_options(argument: Node) -> bool:
    """As opposed to a URL."""
    return isinstance(argument, ir.Record) or dotted(argument).lower().endswith(("options", "opts", "config"))
