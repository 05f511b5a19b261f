from collections.abc import Iterator

from bughunt.api import Finding, Pattern, Repo, Seam, Severity, ir, place_of, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import (
    Read,
    Write,
    can_interleave,
    is_only_a_rank,
    is_same_table,
    must_not_repeat,
    operands_of,
    reads_behind,
    values_of,
    writes,
)

_PLUS_ONE = Pattern(r"\+\s*1\b")
_HIGHEST = Pattern(r"(\b|_)max\b|\bdesc\b|\bcount\b|order_by\(.-|\.(last|latest)\(")


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=writes)
def max_plus_one(write: Write, repo: Repo) -> Iterator[Finding]:
    """A new row is numbered by reading the highest number and adding one.

    Why it breaks: two requests read the same highest number, so their rows collide or share a number.

    Fires on: an insert whose value is the table's maximum, last row or count, plus one. It is medium for an
    invoice, an order or the like, and in full sight. Otherwise it is low.

    Quiet on: a lock or strict isolation, here or in a caller; a sequence; migrations, seeds and scripts.
    """
    if write.kind != "insert" or not _PLUS_ONE.search(write.node.scope.text):
        return
    for column, value in values_of(repo, write).items():
        terms = [term for part in (value, *value.find(ir.Name), *value.find(ir.Op)) for term in operands_of(repo, part)]
        reads = [each for term in terms if _is_plus_one(term.parent) for each in reads_behind(repo, term)]
        reads += [each for each in reads_behind(repo, value) if _PLUS_ONE.search(each.text)]
        read = next((each for each in reads if _is_highest(each, write)), None)
        if read and can_interleave(repo, read, write.node):
            is_harmful = (must_not_repeat(write.table) and not is_only_a_rank(column)) or is_in_full_sight(
                repo, write.node
            )
            yield Finding(
                write.node,
                bug=f"the `{column}` of a new `{write.table}` row is the highest so far plus one, read with no lock",
                trigger=f"two calls of {place_of(write.node)} at once: both read the same highest value, "
                f"and insert the same `{column}`",
                remedy=f"take `{column}` from a sequence, or lock the parent row before reading `{write.table}`, "
                "in the same transaction",
                subject=f"{write.table}.{column}",
                related=[(read.site, "read here")],
                severity=None if is_harmful else Severity.LOW,
            )
            return


def _is_plus_one(node: ir.Node | None) -> bool:
    return isinstance(node, ir.Op) and node.operator == "+" and any(each.text == "1" for each in node.operands)


def _is_highest(read: Read, write: Write) -> bool:
    return is_same_table(read.query.table, write.table) and bool(_HIGHEST.search(read.text))
