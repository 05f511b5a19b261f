"""Text that looks like SQL but is for another kind of store, whose grammar, NULLs and tables are its own.

A model in the "query_languages" topic lists the store's clients under `python` and `javascript`. `names` is a regular
expression for a callee in snake case, and `syntax` is one for text that no relational database takes. It is
tried only on text that holds one of the `hints`, in lower case, where there are any.
"""

from __future__ import annotations

import re
from collections.abc import Set

from bughunt.concepts.migrations.folders import OTHER_STORE
from bughunt.concepts.queries.blocks import TOPIC
from bughunt.concepts.queries.query import Query
from bughunt.concepts.queries.raw import is_named_for_sql
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.calls import callee_of, imported_packages, libraries, names_listed
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import origin_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted
from bughunt.syntax.sql.outline import HOLE, without_noise

_TOPIC = "query_languages"
_HOPS = 2
_MAX_SENDERS = 3


@memoised
def is_other_language(repo: Repo, query: Query) -> bool:
    """Told by the text, or else by the callee's name or origin, or else by the file that defines or makes the call."""
    if query.sql is None:
        return False
    return _has_marks(repo, query.sql.filled(HOLE)) or (not query.library and _goes_elsewhere(repo, query.node, _HOPS))


def _goes_elsewhere(repo: Repo, call: ir.Call, hops: int) -> bool:
    if _names(repo).search("_".join(words(dotted(call.callee)))):
        return True
    clients, origin = _clients(repo, call.is_python), origin_of(repo, call.callee)
    if any(origin.startswith((f"{client}.", f"{client}(")) for client in clients):
        return True
    callee = callee_of(repo, call)
    if callee and hops and any(_goes_elsewhere(repo, each, hops - 1) for each in _handed_the_text(callee)):
        return True
    for module in (callee.module, call.module) if callee else (call.module,):
        imported = imported_packages(repo, module)
        if any(package in imported for library in libraries(repo, TOPIC) for package in library.packages):
            return False
        if OTHER_STORE.search(module.path) or not clients.isdisjoint(imported):
            return True
    return False


def _handed_the_text(wrapper: ir.Function) -> list[ir.Call]:
    """The senders to which a wrapper passes one of its parameters."""
    params = {param.name for param in wrapper.params}
    senders = filter(is_named_for_sql, wrapper.find(ir.Call))
    return [call for call in senders if any(each.text in params for each in call.args[:1])][:_MAX_SENDERS]


def is_other_script(repo: Repo, statement: ir.Node) -> bool:
    """The same for a statement of a `.sql` file."""
    return bool(OTHER_STORE.search(statement.module.path)) or _has_marks(repo, statement.text)


@memoised
def _has_marks(repo: Repo, text: str) -> bool:
    lowered = text.lower()
    hinted = (each.data for each in libraries(repo, _TOPIC) if "syntax" in each.data)
    marks = (each["syntax"] for each in hinted if any(hint in lowered for hint in each.get("hints", ("",))))
    return any(re.search(each, without_noise(text), re.IGNORECASE) for each in marks)


@memoised
def _names(repo: Repo) -> Pattern:
    return Pattern("|".join(each.data["names"] for each in libraries(repo, _TOPIC) if "names" in each.data))


def _clients(repo: Repo, is_python: bool) -> Set[str]:
    key = "python" if is_python else "javascript"
    return names_listed(repo, _TOPIC, key)
