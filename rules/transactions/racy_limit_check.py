from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, dotted, effects_of, ir, place_of, quoted, rule, words
from bughunt.api.sql import clauses_of
from bughunt.api.transactions import Check, Write, can_interleave, checks_before, is_same_table, values_of, write_of

_WRITE_VERBS = frozenset({"update", "destroy", "delete", "remove", "create", "insert"})
_COUNTS = Pattern(r"count|\bsum\b|\blen\(|\.length\b")
_TAKES_AWAY = Pattern(r"\w[\"')\]]*\s*-\s*[\w$%?:{(]|decrement")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=ir.Call)
def racy_limit_check(call: ir.Call, repo: Repo) -> Iterator[Finding]:
    """A limit is checked by one query and used up by another.

    Why it breaks: two requests both pass the check before either writes, so together they go past the limit.

    Fires on: rows counted against a cap before an insert; others counted before the "last one" is removed or switched
    off; a balance or stock compared before it is decremented with no condition.

    Quiet on: a lock or strict isolation; an update that repeats the condition in its WHERE; migrations and scripts.
    """
    write = write_of(repo, call)
    if write is None and _WRITE_VERBS.isdisjoint(words(call.name)[:1]):
        return
    for check in checks_before(repo, call):
        below = [write] if write else [effect.what for effect in effects_of(repo, call, write_of, 2)]
        outcome = next(filter(None, (_overrun(repo, check, call, each) for each in below)), None)
        if outcome and can_interleave(repo, check.read, call):
            table = check.read.query.table or dotted(check.read.site.callee)
            yield Finding(
                call,
                bug=f"{quoted(check.test)} is checked on a read of `{table}` that nothing locks until the write",
                trigger=f"two calls of {place_of(call)} at once: both pass the check, then both write, and {outcome}",
                remedy="lock a row that both calls share before the read, in one transaction with the write",
                subject=table,
                related=[(check.read.site, "read here")],
            )
            return


def _overrun(repo: Repo, check: Check, call: ir.Call, write: Write) -> str | None:
    read = check.read.query
    if check.found not in ("a bound", "something") or (
        write.table and not is_same_table(read.table, write.table) and write.node is call
    ):
        return None
    is_count = bool(_COUNTS.search(f"{read.sql.filled() if read.sql else read.node.name} {check.test.text}"))
    is_here = is_same_table(read.table, write.table)
    if write.kind == "insert":
        return f"`{read.table}` ends up over the limit" if is_here and is_count and check.found == "a bound" else None
    if write.kind == "update" and check.found == "a bound" and is_here and write.query:
        compared = {each.column for each in clauses_of(repo, write.query).filters}
        tested = f"{check.test.text} {check.read.text if read.sql else ''}"
        for column, value in values_of(repo, write).items():
            is_atomic = value.text.count(column) or "decrement" in value.text
            if column in tested and column not in compared and is_atomic and _is_decrement(value, column):
                return f"`{column}` goes below the limit"
    return _none_left(repo, check, call, write) if is_count else None


def _is_decrement(value: ir.Node, column: str) -> bool:
    """Done by the database. Arithmetic in memory is a lost update."""
    in_memory = any(
        each.name == column
        for each in value.find(ir.Member)
        if not each.text[:1].isupper() and not isinstance(each.parent, ir.Template)
    )
    return bool(_TAKES_AWAY.search(value.text)) and not (in_memory and "F(" not in value.text)


def _none_left(repo: Repo, check: Check, call: ir.Call, write: Write) -> str | None:
    read = check.read.query
    filters = clauses_of(repo, read).filters
    if check.found == "something" and not any(each.operator == "!=" for each in filters):
        return None
    records = [each for each in call.args if isinstance(each, ir.Record)]
    changed = {*values_of(repo, write), *(field.key for record in records for field in record.fields)}
    leaves = any(
        each.column in changed for each in filters if each.operator == "=" and not each.column.lower().endswith("id")
    )
    is_removed = write.kind == "delete" and is_same_table(read.table, write.table)
    is_last_guard = check.found == "something" or any(each.text in ("1", "2") for each in check.test.find(ir.Literal))
    return "no row that the check counts is left" if is_last_guard and (leaves or is_removed) else None
