"""Links between tables that disagree with the foreign keys."""

from __future__ import annotations

from bughunt.concepts.queries.statements import Statement
from bughunt.core.naming import words
from bughunt.facts.sql.keys import Link, all_conditions, key_lineage, keys_between
from bughunt.facts.sql.names import Field
from bughunt.resolve.repo import Repo


def unrelated_tables(repo: Repo, statement: Statement, link: Link) -> tuple[str, str] | None:
    """The tables whose ids its two sides hold, if the foreign keys show that these differ."""
    left, right, _ = link
    ours, theirs = (key_lineage(repo, statement, field) for field in (left, right))
    is_described = len(ours) > 1 or (len(theirs) == 1 and bool(keys_between(left.table, right.table)))
    if not (ours and theirs and is_described) or not set(ours).isdisjoint(theirs) or _is_same_role(left, right):
        return None
    return ours[-1], theirs[-1]


def _is_same_role(left: Field, right: Field) -> bool:
    """A name such as `event_id` on both sides says what the columns hold, with or without a foreign key."""
    return left.column.name == right.column.name and len(words(left.column.name)) > 1


def omitted_key_part(link: Link, links: list[Link]) -> tuple[str, str] | None:
    """A column of the composite foreign key that the link follows, and its target, which no condition tests."""
    left, right, _ = link
    tested = [column.name for each in all_conditions(left.source.select) for column in each.columns()]
    tested += [name for source in left.source.select.sources for name in source.using]
    for key in keys_between(left.table, right.table):
        pairs = dict(zip(key.columns, key.target_columns or right.table.primary_key, strict=False))
        missing = [own for own, other in pairs.items() if own not in tested and other not in tested]
        if pairs.get(left.column.name) == right.column.name and missing:
            used = [each.right.column.name for each in links if each.right.source is right.source]
            if right.table.is_unique(used) is False:
                return missing[0], pairs[missing[0]]
    return None
