"""Queries that fail, or return or change the wrong rows."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.queries import queries
from bughunt.api.sql import block_users, sql_statements

PROFILE = SeamProfile(
    Seam.SQL,
    contains={"queries": queries, "SQL statements": sql_statements},
    path_hint=Pattern(r"\.sql$"),
    dependents=block_users,
    is_local=True,
)
