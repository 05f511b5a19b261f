"""What a package's manifests declare. Each package of a monorepo answers for its own files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language, language_of

Version = tuple[int, ...]
_NODE_SECTIONS = ("peerDependencies", "optionalDependencies", "devDependencies", "dependencies")
_BABEL = ("@babel/core", "@babel/register", "@babel/node", "@babel/cli", "babel-core", "babel-register", "babel-cli")
_PYTHON_MANIFESTS = ("pyproject.toml", "requirements.txt", "requirements/base.txt", "setup.py", "setup.cfg", "Pipfile")
_REQUIREMENT = Pattern(
    r"""(?:^|["'])\s*([a-z][\w.-]*)(?:\[[\w, -]*\])?[ \t]*(?=["'(<>=~^!;#]|$)"""
    r"""(?:[ (]*=?\s*(?:\{.*?version\s*=)?[ "']*[>=~^]*\s*(\d[\d.]*))?""",
    re.IGNORECASE | re.MULTILINE,
)
_NUMBERS = Pattern(r"\d+(?:\.\d+){0,2}")


def folders_above(path: str) -> Iterator[str]:
    """The folder of `path`, then each one above it; the root is the empty string."""
    while path:
        path = path.rpartition("/")[0]
        yield path


@memoised
def json_file(repo: Repo, path: str) -> dict[str, Any]:
    """A JSON object that may hold comments; empty if it is absent or broken."""
    if path not in repo:
        return {}
    import pyjson5

    try:
        value = pyjson5.decode(repo.text(path))
    except pyjson5.Json5Exception:
        return {}
    return value if isinstance(value, dict) else {}


def json_object(holder: dict[str, Any], key: str) -> dict[str, Any]:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def version_of(repo: Repo, package: str, path: str) -> Version | None:
    """The lowest version of `package` that the manifests above `path` allow; `()` if any, None if not declared."""
    is_python = language_of(path) is Language.PYTHON
    for folder in folders_above(path):
        declared = _python_packages(repo, folder) if is_python else _node_packages(repo, folder)
        if (version := declared.get(package.lower().replace("_", "-") if is_python else package)) is not None:
            return version
    return None


def depends_on(repo: Repo, package: str, path: str) -> bool:
    return version_of(repo, package, path) is not None


def shares_namespace(repo: Repo, package: str, path: str) -> bool:
    """Whether a Python file depends on the likes of `acme-mail`, which may install `acme.mail`."""
    prefix = package.lower().replace("_", "-") + "-"
    return any(name.startswith(prefix) for folder in folders_above(path) for name in _python_packages(repo, folder))


def is_compiled_by_babel(repo: Repo, path: str) -> bool:
    """Whether Babel turns the file's imports into `require`, which gives `undefined` for a missing name."""
    manifests = (json_file(repo, posixpath.join(folder, "package.json")) for folder in folders_above(path))
    if not path.endswith((".js", ".jsx")) or next(filter(None, manifests), {}).get("type") == "module":
        return False
    return any(depends_on(repo, package, path) for package in _BABEL)


@memoised
def _node_packages(repo: Repo, folder: str) -> dict[str, Version]:
    manifest = json_file(repo, posixpath.join(folder, "package.json"))
    sections = (json_object(manifest, section) for section in _NODE_SECTIONS)
    return {name: _version(str(wanted)) for section in sections for name, wanted in section.items()}


@memoised
def _python_packages(repo: Repo, folder: str) -> dict[str, Version]:
    declared: dict[str, Version] = {}
    for manifest in _PYTHON_MANIFESTS:
        for name, wanted in _REQUIREMENT.regex.findall(repo.text(posixpath.join(folder, manifest))):
            key = name.lower().replace("_", "-")
            declared[key] = declared.get(key) or _version(wanted)
    return declared


def _version(wanted: str) -> Version:
    numbers = _NUMBERS.search(wanted)
    return tuple(int(number[:9]) for number in numbers[0].split(".")) if numbers else ()
