"""The boundary between a caller and the code that it runs: a subprocess, a worker, a task or another module."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.contracts import broken_users
from bughunt.api.processes import enqueues, other_sides, spawns

PROFILE = SeamProfile(
    Seam.CODE_CALLER,
    contains={"child processes": spawns, "queued jobs": enqueues},
    path_hint=Pattern(r"code[-_]caller|(^|/)(zygote|sandbox)"),
    dependents=lambda repo, path: [*other_sides(repo, path), *broken_users(repo, path)],
)
