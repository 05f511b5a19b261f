"""Converts the value, where it has one usual JSON form."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api import Finding, Repo, ir
from bughunt.api.processes import Encoding
from bughunt.fixes.edits import Declined, Edit
from bughunt.fixes.expressions import wrapped
from bughunt.fixes.python import BODY

_CONVERSIONS = {
    "set": f"list({BODY})",
    "datetime": f"{BODY}.isoformat()",
    "Decimal": f"str({BODY})",
    "UUID": f"str({BODY})",
    "NumPy value": f"{BODY}.tolist()",
    "Set": f"[...{BODY}]",
    "Map": f"Object.fromEntries({BODY})",
    "BigInt": f"String({BODY})",
}


def fix(repo: Repo, finding: Finding, encoding: Encoding) -> Iterator[Edit]:
    part, kind = finding.node, finding.subject.rpartition(" ")[0]
    template = _CONVERSIONS.get(kind)
    if template is None:
        raise Declined(f"a {kind} has no one JSON form")
    is_held = isinstance(part.parent, ir.Field | ir.List) or part in encoding.values
    if (
        part is encoding.node
        or (part.scope is not encoding.node.scope and part.scope is not encoding.node)
        or not is_held
    ):
        raise Declined("other code may need the value as it is")
    if isinstance(part, ir.Op) and template.startswith(BODY):
        template = template.replace(BODY, f"({BODY})")
    is_shorthand = isinstance(part.parent, ir.Field) and part.parent.text == part.text
    yield wrapped(part, f"{part.text}: {template}" if is_shorthand else template)
