"""The parts of the project that name a function or class, in code or in a string."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.facts.callers import mentions_in
from bughunt.facts.contracts.classes import subclasses_of
from bughunt.facts.liveness.loading import importers_of
from bughunt.facts.liveness.parts import Part, part_at, spanning
from bughunt.facts.liveness.wiring import is_wired
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import lineage, resolve
from bughunt.resolve.variables import variable_of
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted

_MOST_FILES = 15
_MOST_MENTIONS = 50
_COMMENTS = {True: ("#",), False: ("//", "* ", "/*")}
"""By whether the file is Python."""


def users_of(repo: Repo, part: Part) -> Iterator[Part | None]:
    """Those in its own file first. None stands for a user that cannot be followed."""
    home = part.node.module
    yield from _users_in(repo, home, part)
    paths, word = [path for path in repo.mentioning(part.name, home.language) if path != home.path], part.name
    if (owner := part.sole_owner) and (knowing := _files_that_know(repo, owner)) is not None:
        paths, word = [path for path in paths if path in knowing], owner.name
    for module in [None] if len(paths) > _MOST_FILES else map(repo.module, paths):
        yield from _users_in(repo, module, part) if module and not module.problem else [None]
    if part.holder and isinstance(part.holder.node, ir.Class):
        is_offered = home.is_python and bool(repo.mentioning(word, Language.JAVASCRIPT))  # To a template.
    else:
        importers = list(importers_of(repo, home.path))  # A file that many import is a library, and no table.
        is_offered = len(importers) <= _MOST_FILES and _is_handed_on(repo, home, importers)
    if is_offered or is_wired(repo, word):
        yield None


def _files_that_know(repo: Repo, definition: ir.Class) -> list[str] | None:
    """The other files that can call the class's static methods; None if it is extended, or handed to unknown code."""
    home = definition.module
    uses = (use for use in mentions_in(home, definition.name) if _is_passed(use))
    if not definition.name or any(not use.statement.text.startswith(("export", "module.exports")) for use in uses):
        return None
    paths = sorted({*repo.mentioning(definition.name, home.language), *importers_of(repo, home.path)} - {home.path})
    return None if _is_handed_on(repo, definition, paths) or subclasses_of(repo, definition) != [] else paths


def _users_in(repo: Repo, module: ir.Module, part: Part) -> Iterator[Part]:
    word, source = part.name.encode(), module.source
    for count, found in enumerate(
        re.finditer(rb"%b(?<![\w$]%b)(?![\w$])" % (re.escape(word), re.escape(word)), source)
    ):
        if count == _MOST_MENTIONS:
            yield Part(module)
            return
        offset = found.start()
        user = part_at(module, offset)
        is_definition = user.name == part.name and source.find(word, user.node.statement.start, offset) < 0
        is_comment = module.line_text(module.line_at(offset)).lstrip().startswith(_COMMENTS[module.is_python])
        is_idle = is_definition or is_comment or _is_imported_at(module, offset, part.name)
        if not is_idle and not _is_a_namesake(repo, user, offset, part):
            yield user


def _is_imported_at(module: ir.Module, offset: int, name: str) -> bool:
    """Under its own name, so that its uses show. A package's `__init__` imports what it offers to others."""
    statement = spanning(module.body.statements, offset)
    if isinstance(statement, ir.Import):
        is_renamed = any(each.member == name != each.local for each in module.find(ir.Import))
        return not is_renamed and not module.path.endswith("__init__.py")
    if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Call) and statement.value.name == "require":
        return any(each.id == name for each in statement.target.find(ir.Name))
    return False


def _is_a_namesake(repo: Repo, user: Part, offset: int, part: Part) -> bool:
    """Another file's function, a field with members of its own, or what an unrelated class calls on itself."""
    mentions = mentions_in(user.node, part.name) if isinstance(user.node, ir.Function | ir.Module) else ()
    mention = next((each for each in mentions if each.end == offset + len(part.name.encode())), None)
    if isinstance(mention, ir.Member) and isinstance(mention.parent, ir.Member) and _is_a_plain_function(part):
        return mention.parent.name not in ("call", "apply", "bind", "name")
    meant = resolve(repo, mention) if mention else None
    if not isinstance(meant, ir.Function) or meant.name != part.name or meant.module is part.node.module:
        return False
    owner, caller = (each.holder.node if each.holder else None for each in (part, user))
    if not isinstance(owner, ir.Class) or meant.owner is None or (part.sole_owner and Part(meant).sole_owner):
        return True
    is_on_itself = isinstance(mention, ir.Member) and dotted(mention.base) in ("self", "this", "cls")
    if not is_on_itself or not isinstance(caller, ir.Class) or (owner.is_python and not owner.bases):
        return False
    return caller not in lineage(repo, owner) and owner not in lineage(repo, caller)


def _is_a_plain_function(part: Part) -> bool:
    """Python's decorators and JavaScript's getters make objects of functions."""
    function = part.node
    is_plain = isinstance(function, ir.Function) and not function.is_python and function.owner is None
    return is_plain and not part.name[0].isupper()


def _is_handed_on(repo: Repo, whole: ir.Module | ir.Class, paths: list[str]) -> bool:
    """As a table of handlers or resolvers is, whose entries are then picked by names from outside."""
    return len(paths) > _MOST_FILES or any(
        whole in _handed_on_by(repo, importer) for importer in filter(None, map(repo.module, paths))
    )


@memoised
def _handed_on_by(repo: Repo, importer: ir.Module) -> frozenset[Node]:
    meant = (resolve(repo, each) for each in _whole_imports(importer) if _is_passed(each))
    return frozenset(each for each in meant if isinstance(each, ir.Module | ir.Class))


def _whole_imports(module: ir.Module) -> Iterator[Node]:
    yield from (call for call in module.find(ir.Call, deep=True) if call.name in ("require", "import"))
    for name in module.find(ir.Name, deep=True):
        site = variable.own[0].site if _is_passed(name) and (variable := variable_of(name)) else None
        if isinstance(site, ir.Import) or (isinstance(site, ir.Assign) and "require(" in site.text):
            yield name


def _is_passed(value: Node) -> bool:
    user = value.parent
    if isinstance(user, ir.Assign):
        return isinstance(user.target, ir.Member)
    is_called = isinstance(user, ir.Call) and user.callee is value
    return not is_called and not isinstance(user, ir.Member | ir.Block | ir.Await)
