"""Functions and classes that something may use without naming them."""

from __future__ import annotations

import posixpath
import re

from bughunt.concepts.routes.finder import route_of
from bughunt.concepts.tables.declared import table_declared_by
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.facts.callers import is_named_only_in_its_file, mentions_in
from bughunt.facts.contracts.classes import is_listed, is_own_class, subclasses_of
from bughunt.facts.liveness import TOPIC
from bughunt.facts.liveness.parts import Part
from bughunt.resolve.calls import names_listed
from bughunt.resolve.manifests import folders_above, json_file, json_object
from bughunt.resolve.repo import Repo, memoised
from bughunt.resolve.values import External, lineage, own_classes, resolve
from bughunt.snapshots.kinds import MIGRATION_PATH, Language, language_of
from bughunt.syntax import ir
from bughunt.syntax.shapes import dotted

_KIN_COMPARED = 10
_PYTHON_MANIFESTS = ("setup.py", "setup.cfg", "pyproject.toml")
_IS_BUILT = Pattern(r"\bsetup\(|\[build-system\]")
_SERVER = Pattern(r"gunicorn|uvicorn|uwsgi")
_FILES_AWAY = Pattern(r"\] = |\b(?:append|add|setattr|connect|task|route|command|hook)\w*\(|regist|@\w+\.(?!wraps)")
_SCHEMA_FILE = Pattern(r"(schema|migration).*\.sql$")
_OF_A_SERVICE = ("manage.py", "Dockerfile", "Procfile", "docker-compose.yml", "wsgi.py", "alembic.ini")


@memoised
def convention(repo: Repo, key: str) -> re.Pattern[str]:
    return re.compile("|".join(names_listed(repo, TOPIC, key)))


def is_marked(repo: Repo, part: Part) -> bool:
    """Whether its name or a decorator offers it to a framework. A name of one word, such as `handler`, often does."""
    node = part.node
    if not part.name or MIGRATION_PATH.search(node.module.path):
        return True
    members = node.body.statements if isinstance(node, ir.Class) and not node.is_python else []
    if any(_is_registered(repo, each) for each in (node, *members)):
        return True
    is_hook = (len(words(part.name)) < 2 and not part.sole_owner) or convention(repo, "called_by_name").fullmatch(
        part.name
    )
    return bool(is_hook) and not isinstance(node, ir.Class)


def _is_registered(repo: Repo, definition: ir.Node) -> bool:
    decorators = definition.decorators if isinstance(definition, ir.Class | ir.Function | ir.Assign) else ()
    marks = (each.callee if isinstance(each, ir.Call) else each for each in decorators)
    inert, is_renamed = names_listed(repo, TOPIC, "inert_decorators"), any("name=" in each.text for each in decorators)
    return is_renamed or any(dotted(e).rpartition(".")[2] not in inert and not _only_wraps(repo, e) for e in marks)


def _only_wraps(repo: Repo, decorator: ir.Node) -> bool:
    """One of the project's own, that gives back a wrapper and files the function nowhere."""
    function = resolve(repo, decorator)
    return isinstance(function, ir.Function) and "wraps(" in function.text and not _FILES_AWAY.search(function.text)


@memoised
def may_be_used_unseen(repo: Repo, part: Part) -> bool:
    """By a library's base class, or under a computed name."""
    node, owner = part.node, part.holder.node if part.holder else None
    if isinstance(node, ir.Class):
        return _may_register_itself(repo, node)
    if isinstance(owner, ir.Class) and _may_be_an_override(repo, owner, part.name):
        return True
    return _may_be_spelled_out(repo, part) or (isinstance(node, ir.Function) and route_of(repo, node) is not None)


def _may_register_itself(repo: Repo, definition: ir.Class) -> bool:
    """A base class may keep a list of its subclasses, unless the file's other classes are mostly put to use by name."""
    outside = [each.name for each in lineage(repo, definition) if isinstance(each, External)]
    if "abstract = True" in definition.text or any(map(convention(repo, "mounted_bases").search, outside)):
        return False
    module = definition.module
    kin = [each for each in module.find(ir.Class) if each.bases and each is not definition][:_KIN_COMPARED]
    named = sum(any(mentions_in(module, each.name)) or not is_named_only_in_its_file(repo, each) for each in kin)
    return bool(definition.bases or definition.keywords) and 2 * named <= len(kin)


def _may_be_an_override(repo: Repo, owner: ir.Class, name: str) -> bool:
    """Of a method of a library's class, from which it or a subclass descends. An ORM calls few on its models."""
    if owner.bases and table_declared_by(repo, owner):
        return bool(convention(repo, "model_hooks").search(name))
    heirs = subclasses_of(repo, owner) if owner.name else []
    family = (each for heir in (owner, *(heirs or ())) for each in own_classes(repo, heir))
    return heirs is None or any(_answers_to_a_library(repo, each) for each in family)


def _answers_to_a_library(repo: Repo, definition: ir.Class) -> bool:
    is_open = any(not (is_own_class(repo, base) or is_listed(repo, base, "empty_bases")) for base in definition.bases)
    header = definition.module.source[definition.start : definition.body.start]
    return is_open or b" implements " in header or any(each in definition.text for each in ("getattr(self", "this["))


def _may_be_spelled_out(repo: Repo, part: Part) -> bool:
    """As `"handle_" + kind` does, or `f"{kind}_handler"`."""
    language, pieces = part.node.module.language, words(part.name)
    if language is Language.PYTHON:
        start = part.name[: part.name.lower().find(pieces[0]) + len(pieces[0]) + 1]
        forms = [*(start + mark for mark in ('"', "'", "{", "%")), *(f"{mark}_{pieces[-1]}" for mark in ("}", "%s"))]
        lookups = ["getattr(", "globals()", "locals()"]
    else:
        forms, lookups = [f"[`{pieces[0]}$", f"['{pieces[0]}' +", f'["{pieces[0]}" +'], ["["]
    return any(
        each in repo.text(path) for form in forms for path in repo.mentioning(form, language) for each in lookups
    )


def is_published(repo: Repo, path: str) -> bool:
    """Whether the file is in a package that is made for others to import, and is no service itself."""
    for folder in folders_above(path):
        if language_of(path) is Language.PYTHON:
            manifest = "".join(repo.text(posixpath.join(folder, name)) for name in _PYTHON_MANIFESTS)
            if _IS_BUILT.search(manifest):
                return not (_SERVER.search(manifest) or any(map(repo.named, _OF_A_SERVICE)) or _owns_a_schema(repo))
        elif package := json_file(repo, posixpath.join(folder, "package.json")):
            is_offered = any(key in package for key in ("exports", "types", "typings", "files", "publishConfig"))
            return is_offered and not package.get("private") and "start" not in json_object(package, "scripts")
    return False


@memoised
def _owns_a_schema(repo: Repo) -> bool:
    return any(_SCHEMA_FILE.search(path) and not repo.snapshot.why_left_out(path) for path in repo.snapshot.files)
