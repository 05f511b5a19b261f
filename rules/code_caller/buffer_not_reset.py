from collections.abc import Iterator

from bughunt.api import (
    GROWS,
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    mutation_through,
    next_call,
    rule,
    words,
)
from bughunt.api.processes import feeders_of, spawns, streams_of

_BUFFER = Pattern(r"out|buf|stdout|stderr|chunks|response|reply")


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=ir.Class)
def buffer_not_reset(owner: ir.Class, repo: Repo) -> Iterator[Finding]:
    """A reused caller collects a child's output in a field that it never empties.

    Why it breaks: each call's result then includes the output of all earlier calls, which may be another user's, and
    the field grows without bound.

    Fires on: a field that is appended to and read but never assigned again, when it is filled beside a field that is
    emptied for each call, or is filled from a child that serves many calls; a field that only some replies set, and
    that is left out where its namesakes are emptied.

    Quiet on: a field that any method assigns, clears or cuts, and a child that serves one call.
    """
    if b"std" not in owner.module.source[owner.start : owner.end].lower():
        return
    fields: dict[str, list[ir.Member]] = {}
    for member in owner.find(ir.Member, deep=True):
        if dotted(member.base) in ("self", "this") and _BUFFER.search(member.name):
            fields.setdefault(member.name, []).append(member)
    growths = {name: [step for each in uses if (step := _growth(each))] for name, uses in fields.items()}
    resets = {name: [each for each in uses if _is_reset(each)] for name, uses in fields.items()}
    yield from _stale(owner, fields, resets)
    for name, grown in growths.items():
        is_read = any(not _growth(each) and not _is_set(each) for each in fields[name])
        if not grown or resets[name] or not is_read:
            continue
        blocks = {step.statement.parent for step in grown}
        twins = [n for n in fields if resets[n] and blocks & {step.statement.parent for step in growths[n]}]
        if twins or _serves_many_calls(owner, grown[0], repo):
            yield Finding(
                resets[twins[0]][-1] if twins else grown[0],
                bug=f"`{name}` collects the child's output but is never emptied"
                + (f", unlike `{twins[0]}`" if twins else ""),
                trigger=f"two calls on one `{owner.name}`: the second's `{name}` still holds the first's output",
                remedy=f"empty `{name}` at the start of each call",
                subject=name,
                related=[(grown[0], "grows here")] if twins else (),
            )


def _stale(
    owner: ir.Class, fields: dict[str, list[ir.Member]], resets: dict[str, list[ir.Member]]
) -> Iterator[Finding]:
    """A field that only some replies set, left out where the others of its family are emptied."""
    for name, sets in resets.items():
        if (
            not sets
            or len(sets) == len(fields[name])
            or not all(each.enclosing(ir.If) and not _empties(each) for each in sets)
        ):
            continue
        family = [
            each
            for other in resets.values()
            for each in other
            if words(each.name)[0] == words(name)[0] and _empties(each)
        ]
        together = [each for each in family if each.statement.parent is family[0].statement.parent]
        if len({each.name for each in together}) >= 2:
            yield Finding(
                together[-1],
                bug=f"`{name}` is not emptied for each call, unlike `{together[0].name}` and `{together[-1].name}`",
                trigger=f"one reply sets `{name}` and the next does not: that call on the `{owner.name}` gets "
                "the earlier output",
                remedy=f"empty `{name}` here too",
                subject=name,
                related=[(sets[0], "set only here")],
            )


def _empties(field: ir.Member) -> bool:
    value = field.parent.value if isinstance(field.parent, ir.Assign) else None
    return value is not None and value.text.lstrip("b") in ("''", '""', "[]", "null", "None")


def _growth(field: ir.Member) -> ir.Node | None:
    parent, call = field.parent, next_call(field)
    if isinstance(parent, ir.Assign) and parent.target is field and parent.operator == "+=":
        return parent
    return call if call and call.name in GROWS else None


def _is_set(field: ir.Member) -> bool:
    return isinstance(field.parent, ir.Assign) and field.parent.target is field and field.parent.operator == "="


def _is_reset(field: ir.Member) -> bool:
    is_start = field.function is not None and field.function.name in ("constructor", "__init__")
    return (_is_set(field) and not is_start) or (mutation_through(field) is not None and not _growth(field))


def _serves_many_calls(owner: ir.Class, growth: ir.Node, repo: Repo) -> bool:
    children = [each for each in spawns(repo, owner.module) if owner.contains(each.call)]
    writes = [call for each in children for call in streams_of(repo, each.child(repo), "stdin").calls("write")]
    is_output = any("stdout" in each.text or "stdio" in each.text for each in feeders_of(repo, growth))
    return is_output and any(call.scope is not children[0].call.scope for call in writes)
