"""The positional arguments that a host gives a script, beside the names under which the script reads them."""

from __future__ import annotations

from itertools import dropwhile, takewhile
from posixpath import basename

from bughunt.concepts.processes.spawns import Spawn
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.processes.links import script_of
from bughunt.resolve.repo import Repo
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, string_of

_ALL_ARGUMENTS = Pattern(r"sys\.argv\[1:\d*\]|process\.argv\.slice\(2\)")


def crossed_arguments(repo: Repo, spawn: Spawn) -> tuple[Node, Node, Node] | None:
    """Two arguments that are each named like the other's place, and where the script names the first one's place."""
    script = script_of(repo, spawn) if sum(isinstance(each, ir.Name) for each in spawn.argv) >= 2 else None
    if script is None:
        return None
    rest = list(dropwhile(lambda each: basename(script.path) not in each.text, spawn.argv))[1:]
    given = takewhile(lambda each: isinstance(each, ir.Name | ir.Member), rest)
    pairs = list(zip(given, _places(script), strict=False))
    for argument, place in pairs:
        for other, other_place in pairs:
            if _name(argument) == _name(other_place) != _name(other) == _name(place):
                return argument, other, place
    return None


def _places(script: ir.Module) -> list[Node]:
    """Those of `argparse`, where there is one parser of single values, or the names that unpack all the arguments."""
    added = [each for each in script.find(ir.Call, deep=True) if each.name == "add_argument" and each.args]
    if added:
        is_plain = not script.holds(b"add_subparsers", b"nargs")
        return [each.args[0] for each in added if is_plain and not (string_of(each.args[0]) or "-").startswith("-")]
    assigns = (each for each in script.find(ir.Assign, deep=True) if each.value)
    targets = (each.target for each in assigns if each.value and _ALL_ARGUMENTS.fullmatch(each.value.text))
    return next((list(each.items) for each in targets if isinstance(each, ir.List)), [])


def _name(node: Node) -> tuple[str, ...]:
    return words(string_of(node) or dotted(node).rpartition(".")[2])
