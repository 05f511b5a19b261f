"""Queries that fail, or return or change the wrong rows."""

from bughunt.api import Pattern, Repo, Seam, SeamProfile
from bughunt.api.migrations import is_long_applied
from bughunt.api.queries import queries
from bughunt.api.sql import block_users, sql_statements

_SCRIPTS = Pattern(r"(^|/)scripts?/")


def _has_done_its_work(repo: Repo, path: str) -> bool:
    """Old migrations and scripts were written for an earlier schema, and nobody mends them."""
    return bool(_SCRIPTS.search(path)) or is_long_applied(repo, path)


PROFILE = SeamProfile(
    Seam.SQL,
    contains={"queries": queries, "SQL statements": sql_statements},
    path_hint=Pattern(r"\.sql$"),
    dependents=block_users,
    is_local=True,
    is_past=_has_done_its_work,
)
