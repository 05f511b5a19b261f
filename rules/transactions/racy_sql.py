from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, rule
from bughunt.api.queries import is_in_full_sight
from bughunt.api.transactions import SqlRace, is_only_a_rank, is_scarce, sql_races

_STORIES = {
    "insert": (
        "a row of `{table}` is inserted because none was found, with no lock or conflict clause",
        "with the same {column}: both find no row, then both insert",
        "make {column} unique, and add ON CONFLICT",
    ),
    "number": (
        "the next {column} of `{table}` is its maximum plus one, read with no lock",
        "at once: both read the same maximum, and insert the same {column}",
        "use a sequence, or lock the parent row in an earlier statement of the transaction",
    ),
    "update": (
        "{column} of `{table}` is read into a variable and written back with no lock",
        "on one row: both read the same {column}, and the second update erases the first",
        "compute {column} from the column itself in the UPDATE, or read it FOR UPDATE",
    ),
}


@rule(seam=Seam.TRANSACTIONS, severity=Severity.MEDIUM, on=sql_races)
def racy_sql(race: SqlRace, repo: Repo) -> Iterator[Finding]:
    """A statement or stored routine writes on the strength of its own unlocked read.

    Why it breaks: neither a single statement nor a function sees another transaction's uncommitted rows, so two runs
    read the same thing and both write.

    Fires on: an insert of `max(number) + 1`; in PL/pgSQL, a look-up followed by a conditional insert of the same key,
    and a column selected into a variable, changed and written back. It is medium for a number that is no display
    position, for money or stock, and in full sight. Otherwise it is low.

    Quiet on: a row, table or advisory lock in the statement, the routine or the code that calls it; ON CONFLICT; a
    handler for `unique_violation`; a migration's own statements.
    """
    columns = ", ".join(f"`{column}`" for column in race.columns)
    bug, trigger, remedy = (text.format(table=race.table, column=columns) for text in _STORIES[race.kind])
    runner = f"`{race.statement.name}`" if race.statement.name else "this statement"
    yield Finding(
        race.node,
        bug=bug,
        trigger=f"two runs of {runner} {trigger}",
        remedy=remedy,
        subject=race.statement.subject(race.kind, race.table),
        related=[(race.read, "read here")] if race.read else [],
        severity=None if _is_harmful(repo, race) else Severity.LOW,
    )


def _is_harmful(repo: Repo, race: SqlRace) -> bool:
    if race.kind == "number":
        is_shown = not is_only_a_rank(race.columns[0])
    else:
        is_shown = race.kind == "update" and is_scarce(race.columns[0])
    return is_shown or is_in_full_sight(repo, race.node)
