"""Code that somebody runs once or by hand, where a slow or failed query harms no user."""

from bughunt.core.pattern import Pattern
from bughunt.snapshots.kinds import MIGRATION_PATH

_ONE_OFF = Pattern(
    r"(^|/)(_?scripts?|management|tools|bin|cli|contrib|testing|fixes|commands(?=/.*\.py$))[/.]|(^|/)admin\.py$"
    r"|seed|backfill|populate|(random|fake|sample|demo)_?data"
)


def is_one_off(path: str) -> bool:
    return is_run_by_hand(path) or bool(MIGRATION_PATH.search(path))


def is_run_by_hand(path: str) -> bool:
    return bool(_ONE_OFF.search(path))
