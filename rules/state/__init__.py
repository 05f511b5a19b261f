"""State that leaks between calls, goes stale, or is left half done."""

from bughunt.api import Pattern, Seam, SeamProfile
from bughunt.api.state import memos, module_containers

PROFILE = SeamProfile(
    Seam.STATE,
    contains={"caches": memos, "module-level containers": module_containers},
    path_hint=Pattern(r"cache|grading|billing|payment"),
    is_local=True,
)
