"""Uses whose failure is no surprise, or harms nobody."""

from __future__ import annotations

import posixpath
import re

from bughunt.concepts.forms import tries_around
from bughunt.concepts.scripts import is_sample
from bughunt.core.pattern import Pattern
from bughunt.facts.contracts.classes import listed
from bughunt.facts.contracts.module_names import stem_of
from bughunt.facts.sight import is_in_full_sight
from bughunt.resolve.repo import Repo, memoised
from bughunt.syntax import ir
from bughunt.syntax.flow import conditions_at
from bughunt.syntax.ir import Node

_COMMENT = Pattern(r"(?m)^[ \t]*#.*")


def is_aside(repo: Repo, use: Node) -> bool:
    """In a grown project's examples, a plain class's `__repr__`, a `__main__` block, or a module that nothing loads."""
    is_trial = any(isinstance(each, ir.If) and "__main__" in each.test.text for each in use.ancestors())
    method = use.function
    is_for_debugging = method and method.name in ("__str__", "__repr__") and method.owner and not method.owner.bases
    is_idle = is_trial or is_for_debugging or is_sample(use.module) or (not method and _is_forgotten(repo, use.module))
    return bool(is_idle) and not is_in_full_sight(repo, use)


@memoised
def _is_forgotten(repo: Repo, module: ir.Module) -> bool:
    """A package's module that no other file imports, unless it is being edited and a framework loads it by its name.

    One that is left alone is not loaded even so, or the failure would have stopped the project from starting.
    """
    folder, stem = posixpath.dirname(module.path), stem_of(module)
    is_edited = repo.change is None or repo.before is None or module.path in repo.change.touched
    package = posixpath.basename(folder)
    if is_edited and not listed(repo, "loaded_by_name").isdisjoint((stem, package)):
        return False
    if f"{folder}/__init__.py" not in repo or module.path.endswith("__.py") or module.holds(b"__main__"):
        return False
    others = (path for path in repo.mentioning(stem, module.language) if path != module.path and "/test" not in path)
    named = re.compile(rf"\b{re.escape(package)}(\.| import (\([^)]*|.*)\b){re.escape(stem)}\b")
    nearby = re.compile(rf"(from \.*|import (.*, )?|from \.+ import \([^)]*){re.escape(stem)}\b")
    texts = ((path, _COMMENT.regex.sub("", repo.text(path))) for path in others)
    return not any(
        named.search(text) or (path.startswith(f"{folder}/") and nearby.search(text)) for path, text in texts
    )


def is_expected(use: Node, *errors: str) -> bool:
    """Whether a handler names one of the errors, or a test before it may keep the use from running."""
    attempts = tries_around(use)
    caught = (kind.text for each in attempts for handler in each.handlers for kind in handler.types)
    probes: tuple[str, ...] = ("TYPE_CHECKING", "hasattr(", "isinstance(", "signature(", "typeof ", "instanceof ")
    if not use.is_python and isinstance(use, ir.Member):
        probes = (*probes, use.text)
    return any(kind in errors for kind in caught) or any(
        probe in test.text for test, holds in conditions_at(use) if holds for probe in probes
    )
