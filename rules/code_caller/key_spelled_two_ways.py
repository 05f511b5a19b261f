from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, ir, quoted, rule, variable_of, words
from bughunt.api.processes import Handle, Read, keys_read


@rule(seam=Seam.CODE_CALLER, severity=Severity.MEDIUM, on=ir.Function, is_local=True)
def key_spelled_two_ways(function: ir.Function, repo: Repo) -> Iterator[Finding]:
    """One message is read under two spellings of the same key.

    Why it breaks: the writer uses one spelling, so the other read silently gets nothing.

    Fires on: separate statements of a function that read, say, `"user_id"` and `"User ID"` from one parameter.

    Quiet on: one spelling as the fallback for the other, a key that the function writes, and alternative branches.
    """
    if not function.is_python or b".get(" not in function.module.source[function.start : function.end]:
        return
    for param in function.params:
        variable = variable_of(param.target)
        spellings: dict[tuple[str, ...], Read] = {}
        for read in keys_read(Handle(list(variable.uses), [])).reads if variable and len(variable.uses) > 1 else ():
            first = spellings.setdefault(words(read.key), read)
            if first.key == read.key or not words(read.key) or first.node.statement is read.node.statement:
                continue
            if read.node.statement.parent is first.node.statement.parent and not isinstance(read.node.statement, ir.If):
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
