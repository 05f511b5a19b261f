"""Names that are read where nothing can have given them the value that is meant."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from bughunt.concepts.browser import runs_in_browser
from bughunt.concepts.failures.unbound import first_mentions, is_allowed_for, scopes, unbound_in
from bughunt.concepts.failures.unseen_names import may_come_from_elsewhere, may_have_leaked
from bughunt.resolve.manifests import is_compiled_by_babel
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.variables import Variable, top_level, variable_named, variable_of
from bughunt.syntax import ir
from bughunt.syntax.ir import Node


class Undefined(NamedTuple):
    """`local` is the assignment that makes the name a local one, and hides what is meant; None if nothing binds it.

    `others` are the first reads of the name in the file's other functions.
    """

    use: ir.Name
    error: str
    local: Node | None = None
    others: Sequence[ir.Name] = ()


def undefined_in(repo: Repo, scope: ir.Scope) -> Iterator[Undefined]:
    """Each such name that the file first reads among this scope's own statements."""
    for use in unbound_in(repo, scope):
        first, *others = _reads(repo, scope.home)[use.id]
        if use is first and is_undefined(repo, use):
            yield Undefined(use, "NameError" if use.is_python else "ReferenceError", others=others)
    yield from read_too_early_in(repo, scope)
    if scope.is_python and isinstance(scope, ir.Function):
        yield from islice(_calls_of_a_throwaway(scope), 1)


def read_too_early_in(repo: Repo, scope: ir.Scope) -> Iterator[Undefined]:
    """The first local variable that is read before it can have a value. A compiler may turn `let` into `var`."""
    is_early = _is_too_early if scope.is_python else _is_before_its_declaration
    for use in first_mentions(scope.find(ir.Name)) if isinstance(scope, ir.Function) else ():
        if (variable := variable_of(use)) and is_early(use, variable) and not is_allowed_for(use):
            if use.is_python or not (runs_in_browser(repo, use.module) or is_compiled_by_babel(repo, use.module.path)):
                yield Undefined(use, "UnboundLocalError" if use.is_python else "ReferenceError", variable.own[0].site)
            return


def is_undefined(repo: Repo, unbound: ir.Name) -> bool:
    return not (may_come_from_elsewhere(repo, unbound.scope.home, unbound.id) or may_have_leaked(repo, unbound))


@memoised
def _reads(repo: Repo, module: ir.Module) -> dict[str, list[ir.Name]]:
    """One missing import is one fault, however often the name is read."""
    reads = defaultdict(list)
    for name in sorted((n for scope in scopes(repo, module) for n in unbound_in(repo, scope)), key=lambda n: n.start):
        reads[name.id].append(name)
    return reads


def _is_before_its_declaration(use: ir.Name, variable: Variable) -> bool:
    site = variable.own[0].site
    if variable.scope is not use.scope or not isinstance(site, ir.Assign) or site.declares not in ("let", "const"):
        return False
    return use.end <= site.start and not use.enclosing(ir.Class) and not any(e.target is use for e in variable.own)


def _calls_of_a_throwaway(function: ir.Function) -> Iterator[Undefined]:
    """`row, _ = get_or_create()` and then `_("Saved")`."""
    variable = variable_named("_", function.body) if top_level(function.module, "_") else None
    if variable and variable.scope is function and all(each.keys for each in variable.bindings):
        called = (use for use in variable.uses if isinstance(use.parent, ir.Call) and use.parent.callee is use)
        yield from (Undefined(use, "TypeError", variable.own[0].site) for use in called)


def _is_too_early(use: ir.Name, variable: Variable) -> bool:
    """Python makes a name local to the whole function that assigns it, whatever the module calls by that name."""
    first = variable.own[0]
    if variable.region is not use.scope or (use.start > first.site.end or isinstance(first.site, ir.Param)):
        return False
    site = first.site
    is_own_input = isinstance(site, ir.Assign) and (
        site.operator != "=" if use is first.target else site.value is not None and site.value.contains(use)
    )
    if not (is_own_input or use.end <= site.start) or variable.foreign or use.enclosing(ir.Comprehension):
        return False
    if any(each.site.statement is use.statement and each.site is not use.statement for each in variable.own):
        return False  # A walrus can run before what is written ahead of it.
    loops = [each for each in use.ancestors() if isinstance(each, ir.Loop) and each.scope is use.scope]
    others = [each for each in variable.own if not (is_own_input and each is first)]
    return not any(loop.contains(each.site) for loop in loops for each in others)
