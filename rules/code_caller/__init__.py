"""The boundary between a host and a subprocess, worker or task queue."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.processes import enqueues, other_sides, spawns

PROFILE = SeamProfile(
    Seam.CODE_CALLER,
    contains={"child processes": spawns, "queued jobs": enqueues},
    path_hint=Pattern(r"code[-_]caller|(^|/)(zygote|sandbox)"),
    dependents=other_sides,
)
