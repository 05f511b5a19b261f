from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule, variable_of, words
from bughunt.api.processes import Handle, Read, keys_read


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=ir.Function, is_local=True)
def key_spelled_two_ways(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """One message is read under two spellings of the same key.

    Why it breaks: the writer uses one spelling, so the other read silently gets nothing.

    Fires on: separate statements of a function that read, say, `"user_id"` and `"User ID"` from one parameter.

    Quiet on: keys that differ only in case; one spelling as the fallback for the other, a key that the function writes,
    and alternative branches.
    """
    if not function.is_python or b".get(" not in function.module.source[function.start : function.end]:
        return
    for param in function.params:
        variable = variable_of(param.target)
        spellings: dict[tuple[str, ...], Read] = {}
        for read in (
            keys_read(Handle(list(variable.uses), [])).reads if variable and len(variable.bindings) == 1 else ()
        ):
            first = spellings.setdefault(words(read.key), read)
            if _separators(first.key) != _separators(read.key) and _are_independent(first.node, read.node):
                yield Finding(
                    first.node,
                    bug=f"`{param.name}` is read under both `{first.key}` and `{read.key}`",
                    trigger=f"pass `{function.name}` a `{param.name}` that has only `{read.key}`: "
                    f"{quoted(first.node)} finds nothing",
                    remedy=f"use one of `{first.key}` and `{read.key}`, here and wherever `{param.name}` is written",
                    subject=" ".join(words(read.key)),
                    related=[(read.node, "the other spelling")],
                )
                break


def _separators(key: str) -> list[str]:
    """Those between its words. Keys that differ in case or by a prefix alone are usually different things."""
    return [each for each in key.strip("_$@ ") if not each.isalnum()]


def _are_independent(first: ir.Node, second: ir.Node) -> bool:
    """They are separate steps of one block, and no later expression falls back from one to the other."""
    one, other = first.statement, second.statement
    if one is other or one.parent is not other.parent or isinstance(other, ir.If):
        return False
    kept = {step.target.text for step in (one, other) if isinstance(step, ir.Assign)}
    choices = (op for op in first.scope.find(ir.Op) if op.operator in ("or", "?:"))
    return not (kept and any(kept <= {each.text for each in op.operands} for op in choices))
