"""Lists that a project's users ask for and wait on, where a slow or wrong page is noticed."""

from bughunt.concepts.queries.list_views import paging_view_at
from bughunt.concepts.scripts import is_one_off
from bughunt.core.naming import words
from bughunt.facts.entry_points import serves_requests
from bughunt.resolve.repo import Repo
from bughunt.syntax.ir import Node
from bughunt.syntax.shapes import symbol_of

_STAFF_AREAS = frozenset({"admin", "backoffice", "debug", "cron"})


def is_for_staff(node: Node) -> bool:
    """By its path or its name, the code is a script or serves only those who run the service."""
    path = node.module.path
    return is_one_off(path) or not _STAFF_AREAS.isdisjoint(words(f"{path} {symbol_of(node)}"))


def is_listed_for_users(repo: Repo, node: Node) -> bool:
    return not is_for_staff(node) and (paging_view_at(repo, node) is not None or serves_requests(repo, node, 2))
