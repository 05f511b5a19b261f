from collections.abc import Iterator

from bughunt.api import (
    External,
    Finding,
    Repo,
    Seam,
    Severity,
    dotted,
    ir,
    lineage,
    mutation_through,
    place_of,
    quoted,
    rule,
)
from bughunt.api.state import (
    carries_input,
    is_container,
    is_decided_by_input,
    is_kept_on_purpose,
    is_made_once,
    is_made_per_request,
    sets_up,
)


@rule(seam=Seam.STATE, severity=Severity.HIGH, on=ir.Class, is_unproven=True)
def shared_class_state(definition: ir.Class, repo: Repo) -> Iterator[Finding]:
    """A container in a Python class body is filled through `self`, as if each instance had its own.

    Why it breaks: all instances share it, so one request's data shows up in the next.

    Fires on: `self.items.append(value)` where `items = []` is only a class attribute. It is low where a single instance
    keeps the data to itself.

    Quiet on: an attribute that a method assigns; caches, registries and singletons; dataclasses and classes with a base
    from a library, which may copy their fields.
    """
    for field in definition.body.statements if definition.is_python and not definition.decorators else ():
        if not (isinstance(field, ir.Assign) and is_container(field.value) and isinstance(field.target, ir.Name)):
            continue
        name = field.target.id
        if (
            is_kept_on_purpose(name)
            or is_kept_on_purpose(definition.name)
            or name.isupper()
            or "ClassVar" in field.text
        ):
            continue
        mentions = [m for m in definition.find(ir.Member, deep=True) if m.name == name]
        holders = {dotted(m.base) for m in mentions}
        answering = {m.function for m in mentions if isinstance(m.parent, ir.Return) and m.function}
        if holders - {"self", definition.name} or any(
            isinstance(m.parent, ir.Assign) and m.parent.target is m for m in mentions
        ):
            continue
        changes = (mutation_through(m) for m in mentions if m.function and not sets_up(m.function))
        change = next((each for each in changes if each and (carries_input(each) or is_decided_by_input(each))), None)
        is_returned = change is not None and change.function in answering
        if definition.name in holders and not is_returned:
            continue  # Naming the class says that the sharing is meant.
        ancestors = lineage(repo, definition) if change else []
        if change is None or any(
            isinstance(base, External) or f"self.{name} =" in base.text or "__new__" in base.text for base in ancestors
        ):
            continue
        is_leak = is_returned or is_made_per_request(definition) or not is_made_once(repo, definition)
        yield Finding(
            field,
            bug=f"`{name}` belongs to the class `{definition.name}`, but {quoted(change)} fills it per instance",
            trigger=f"call {place_of(change)} on one `{definition.name}`, then make another: "
            "it already holds that data",
            remedy=f"set `self.{name}` in `__init__`",
            subject=name,
            severity=None if is_leak else Severity.LOW,
            related=[(change, "changed here")],
        )
