from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, counted, dotted, ir, place_of, quoted, rule, words
from bughunt.api.sql import placeholders_in

_VALUE_LISTS = frozenset({"args", "params", "values", "parameters", "bindings", "binds"})
_CLAUSE = Pattern(r"(?:[=<>]|\b(?:like|between|limit|offset))\s+(?:\?|%s)")


@rule(seam=Seam.SQL, severity=Severity.HIGH, on=ir.Call)
def fragment_parameter_mismatch(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A clause is added to a query with more or fewer values than it has placeholders.

    Why it breaks: clauses and values grow side by side, so one slip shifts every later value or fails the whole query.

    Fires on: `clauses.append("a = ? AND b = ?")` next to a statement that adds a different number of values; and
    `values.extend(x)` for one placeholder, where the function elsewhere treats `x` as a single value.

    Quiet on: blocks that add several clauses or add values in several steps.
    """
    block = call.parent
    if call.name not in ("append", "push", "extend") or not isinstance(block, ir.Block) or call.receiver is None:
        return
    if (
        _VALUE_LISTS.isdisjoint(words(dotted(call.receiver))[-1:])
        or not call.args
        or isinstance(block.parent, ir.Scope)
    ):
        return
    texts = [each for each in block.find(ir.Literal) if isinstance(each.value, str) and _CLAUSE.search(each.value)]
    if len(texts) != 1 or texts[0].statement.parent is not block or texts[0].statement is call:
        return
    if sum(each.text == call.receiver.text for each in block.find(type(call.receiver))) != 1:
        return
    marks = [each.style for each in placeholders_in(str(texts[0].value))]
    wanted = marks.count("?") or (0 if isinstance(texts[0].parent, ir.Op) else marks.count("%s"))
    added = _values_added(call, call.receiver)
    if wanted and added and added != counted(wanted, "value"):
        yield Finding(
            call,
            bug=f"{quoted(texts[0])} has {counted(wanted, 'placeholder')}, but {quoted(call)} adds {added}",
            trigger=f"{place_of(call)} takes this branch: the query gets the wrong number of values, and is rejected",
            remedy=f"add exactly {counted(wanted, 'value')} to {quoted(call.receiver)}",
            subject=" ".join(str(texts[0].value).split()),
        )


def _values_added(call: ir.Call, holder: ir.Node) -> str | None:
    source = call.args[0]
    items = call.args if call.name != "extend" else source.items if isinstance(source, ir.List) else None
    if items is not None:
        return None if any(isinstance(item, ir.Spread) for item in items) else counted(len(items), "value")
    others = (
        each
        for each in call.scope.find(ir.Call)
        if each.name in ("append", "extend") and dotted(each.receiver) == dotted(holder)
    )
    singles = (
        item
        for each in others
        for arg in each.args
        for item in (arg.items if isinstance(arg, ir.List) else [arg][: each.name == "append"])
    )
    return f"each character of {quoted(source)}" if any(item.text == source.text for item in singles) else None
