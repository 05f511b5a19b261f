"""JavaScript values that can be undefined where they stand."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from bughunt.concepts.queries.query import Query
from bughunt.core.pattern import Pattern
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.manifests import version_of
from bughunt.resolve.repo import Repo
from bughunt.resolve.values import bindings_of, definition_of, member_bindings, resolve
from bughunt.resolve.variables import Binding
from bughunt.syntax import ir
from bughunt.syntax.flow import always_before, conditions_at
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import dotted, quoted

_REQUEST_FIELDS = ("req.query.", "req.body.", "request.query.", "request.body.", "ctx.query.", "ctx.request.body.")
_SIGNED_IN = ("req.user", "request.user", "ctx.user", "ctx.state.user")
_SIGNS_IN = Pattern(r"auth|login|guard|protect|middleware")  # The user is then optional only to the type checker.
_AMBIENT = Pattern(r"(req|request|ctx|context)(\.(session|params|auth|user)\b|$)|session\b")
"""A grown project's middleware and router fill these in, and only their types say otherwise."""
_ASSERTS = Pattern(r"assert|invariant|ensure|require|validate|check")


class Undefined(NamedTuple):
    how: str
    is_clients_choice: bool = False


def treatment_of_undefined(repo: Repo, query: Query) -> str | None:
    """Whether the value "vanishes", the library "throws", or it is sent as "null", by version and settings."""
    traits = query.traits
    if option := traits.get("undefined_is_set_by"):
        choice = re.compile(rf"{option}\W+[^}}]*?\bundefined\W+(ignore|throw)")
        chosen = (choice.search(repo.text(path)) for path in repo.mentioning(option, query.node.module.language))
        if found := next(filter(None, chosen), None):
            return "vanishes" if found[1] == "ignore" else "throws"
    since, opt_in = traits.get("undefined_throws_from"), traits.get("undefined_throws_with")
    version = version_of(repo, traits["packages"][0], query.node.module.path) if since else None
    is_strict = opt_in and any(opt_in["setting"] in repo.text(path) for path in repo.named(opt_in["file"]))
    return "throws" if is_strict or (since and version and list(version) >= since) else traits.get("undefined")


def how_undefined(repo: Repo, value: Node) -> Undefined | None:
    """None if nothing shows that the value can be undefined."""
    if value.is_python or is_asked_about(value, [value]):
        return None
    definition = definition_of(repo, value)
    if isinstance(definition, ir.Literal):
        return Undefined("any run") if definition.is_undefined else None
    if isinstance(definition, ir.Op) and definition.operator == "?:":
        test, *arms = definition.operands
        undefined = [isinstance(arm, ir.Literal) and arm.is_undefined for arm in arms]
        how = f"{quoted(test)} is {'true' if undefined[0] else 'false'}"
        return Undefined(how) if any(undefined) else None
    if (holder := _optional_holder(definition)) and not is_asked_about(value, [definition, *holder.find(ir.Node)]):
        is_ambient = _AMBIENT.match(dotted(holder).replace("?", "")) and not is_in_full_sight(repo, value)
        return None if is_ambient else Undefined(f"{quoted(holder)} is missing")
    bindings = bindings_of(repo, definition) or bindings_of(repo, value)
    if len(bindings) == 1 and _is_optional(repo, bindings[0]):
        return Undefined(f"{quoted(value)} is left out")
    spelled = dotted(definition)
    if len(bindings) == 1 and bindings[0].keys and isinstance(bindings[0].site, ir.Assign):
        spelled = f"{dotted(bindings[0].site.value)}.{spelled}"
    if ".query." in spelled and ("[" in value.module.path or value.module.holds(b"NextApi")):
        return None  # Next.js puts the segments of the path there too.
    is_typed = bool(bindings) and isinstance(bindings[0].site, ir.Field)
    is_unchecked = spelled.startswith(_REQUEST_FIELDS) and not is_typed and _is_unvalidated(value)
    return Undefined(f"the request has no {quoted(value)}", is_clients_choice=True) if is_unchecked else None


def _optional_holder(value: Node) -> Node | None:
    """The `user` of `user?.id`."""
    while isinstance(value, ir.Member):
        if value.is_optional:
            is_signed_in = dotted(value.base) in _SIGNED_IN and _SIGNS_IN.search(value.module.text)
            return None if is_signed_in else value.base
        value = value.base
    return None


def _is_unvalidated(value: Node) -> bool:
    """A handler registered with no middleware, or standing alone in a file that validates nothing."""
    source = value.module.source.lower()
    return not any(word in source for word in (b"validat", b"schema", b"zod", b"joi"))


def _is_optional(repo: Repo, binding: Binding) -> bool:
    site, annotation = binding.site, binding.annotation
    if isinstance(site, ir.Field):
        annotation = site.value if isinstance(site.value, ir.TypeRef) else None
    elif (
        not isinstance(site, ir.Param)
        or (site.default and not binding.keys)
        or isinstance(binding.target.parent, ir.Op)
    ):
        return False
    elif annotation and binding.keys:
        fields = member_bindings(repo, resolve(repo, annotation), str(binding.keys[0]))
        return len(binding.keys) == len(fields) == 1 and _is_optional(repo, fields[0])
    return annotation is not None and annotation.name == "|" and any(arm.name == "undefined" for arm in annotation.args)


def is_asked_about(place: Node, values: Iterable[Node]) -> bool:
    """Whether a condition or an assertion on the way to `place` mentions any of these values."""
    parts = (
        node
        for value in values
        for node in value.find(ir.Node)
        if node is value or not isinstance(node.parent, ir.Member)
    )
    spellings = {dotted(node) for node in parts if isinstance(node, ir.Name | ir.Member)}
    spellings |= {name.removesuffix(".length") for name in spellings}
    tests = [test for test, _ in conditions_at(place)]
    tests += [call for call in place.scope.find(ir.Call) if _ASSERTS.match(call.name) and always_before(call, place)]
    mentioned = (node for test in tests for node in test.find(ir.Node) if isinstance(node, ir.Name | ir.Member))
    return any(dotted(node) in spellings for node in mentioned)
