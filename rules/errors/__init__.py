"""Failures that are lost, or that take down more than they should."""

from bughunt.api import Seam, SeamProfile, ir
from bughunt.api.asynchrony import callers_of_newly_async
from bughunt.api.failures import mounters_of_newly_bare

PROFILE = SeamProfile(
    Seam.ERRORS,
    contains={
        "error handlers": lambda repo, module: module.find(ir.Catch, deep=True),
        "awaits": lambda repo, module: module.find(ir.Await, deep=True),
    },
    dependents=lambda repo, path: [*callers_of_newly_async(repo, path), *mounters_of_newly_bare(repo, path)],
    is_local=True,
)
