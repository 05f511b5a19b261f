"""Queries that fail, or return or change the wrong rows."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.queries import queries

PROFILE = SeamProfile(Seam.SQL, contains={"queries": queries}, path_hint=Pattern(r"\.sql$"))
