"""Migrations that fail, lock or break the code around them."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.migrations import (
    heads_left_by,
    is_long_deployed,
    migrations,
    orphans_of,
    up_file_of,
    users_of_lost_columns,
)
from bughunt.api.schema import models_left_behind

PROFILE = SeamProfile(
    Seam.MIGRATIONS,
    contains={"migrations": migrations},
    path_hint=Pattern(r"(^|/)(migrations?|alembic)/"),
    dependents=lambda repo, path: [
        *up_file_of(repo, path),
        *heads_left_by(repo, path),
        *models_left_behind(repo, path),
        *orphans_of(repo, path),
        *users_of_lost_columns(repo, path),
    ],
    is_past=is_long_deployed,
)
