"""What loads a file. It goes by the text of the others, so none is parsed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from bughunt.concepts.scripts import is_shelved
from bughunt.core.pattern import Pattern
from bughunt.facts.liveness import TOPIC
from bughunt.facts.liveness.conventions import convention, is_published
from bughunt.facts.liveness.wiring import is_documented, is_wired
from bughunt.resolve.calls import libraries, names_listed
from bughunt.resolve.manifests import depends_on, folders_above
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import MIGRATION_PATH, PAGE_SUFFIXES, Language, language_of, suffix_of

_FILES_COMPARED = 6
_MOST_LISTED = 50
_NAMESAKES_THAT_CONFUSE = 3
_COMMENT = Pattern(r"(?m)^[ \t]*(#|//).*")
_FROM_IMPORT = Pattern(r"\n[ \t]*from\s+([\w.]+)\s+import\s+(\([^)]*|(?:.*\\\n)*.*)")
_IMPORT = Pattern(r"(?m)^[ \t]*import (.*)")
_EXTENSION = Pattern(r"\.(py|[cm]?[jt]sx?)$")
_DRAFT = Pattern(r"[-_.](new|draft|wip)(?=\.\w+$)")
_EXPORT = Pattern(r"\bexports?\b")
_HEADER = 500
"""In characters."""
_IN_THE_MANUAL = Pattern(r"^docs?/")
_RETIRED = Pattern(
    r"\bthis (?:file|module|script|command) is [\w ]{0,30}\b(?:deprecated|obsolete|no longer used)\b"
    r".*\b(?:not be used|kept for)\b"
)
_SCRIPT_MARK = Pattern(r"\A#!|__main__|require\.main|import\.meta\.main|(process|sys)\.argv|\n(void |await )?\w+\(\)")


def importers_of(repo: Repo, path: str) -> Iterator[str]:
    """The code that imports the file, or names it in a string."""
    language = language_of(path)
    names = _names_python_file if language is Language.PYTHON else _names_script_file
    return (each for each in repo.mentioning(_stem(path), language) if each != path and names(repo, each, path))


def is_entry(repo: Repo, path: str) -> bool:
    """Whether its path or its own text shows that it needs no importer."""
    return _is_found_by_a_framework(repo, path) or _is_program(repo, path)


@memoised
def is_stale_script(repo: Repo, path: str) -> bool:
    """One that nothing names. If somebody edits it, it is in use even so."""
    if repo.change is None or path in repo.change.touched or not _is_program(repo, path):
        return False
    return not (_is_found_by_a_framework(repo, path) or any(importers_of(repo, path)) or _is_named_outside(repo, path))


def is_spare_copy(repo: Repo, path: str) -> bool:
    """Its names are those of the file in use, so only an import would show that it runs."""
    original = _DRAFT.regex.sub("", path)
    is_copy = is_shelved(path) or (original != path and original in repo)
    return is_copy and not _is_found_by_a_framework(repo, path) and not any(importers_of(repo, path))


def is_for_the_record(repo: Repo, path: str) -> bool:
    """SQL in the manual, or a file that opens by saying that it is not to be used."""
    is_shown = language_of(path) is Language.SQL and _IN_THE_MANUAL.search(path) and not _is_run_by_name(repo, path)
    return bool(is_shown or _RETIRED.search(repo.text(path)[:_HEADER]))


def _is_run_by_name(repo: Repo, path: str) -> bool:
    name = "/".join(path.split("/")[-2:])
    return is_wired(repo, name) or any(repo.mentioning(name, each) for each in (Language.PYTHON, Language.JAVASCRIPT))


@memoised
def may_be_loaded_unseen(repo: Repo, path: str) -> bool:
    """By a computed name, or from outside the code."""
    if any(depends_on(repo, package, path) for package in names_listed(repo, TOPIC, "autoloaders")):
        return True
    roots = (each.data.get("named_by_setting", {}).get(posixpath.basename(path)) for each in libraries(repo, TOPIC))
    if any(setting and not repo.mentioning(setting, language_of(path)) for setting in roots):
        return True
    return _has_a_loader(repo, path) or not _needs_an_importer(repo, path) or _is_named_outside(repo, path)


def _is_found_by_a_framework(repo: Repo, path: str) -> bool:
    if language_of(path) not in (Language.PYTHON, Language.JAVASCRIPT) or suffix_of(path) in PAGE_SUFFIXES:
        return True
    is_conventional = "/" not in path or MIGRATION_PATH.search(path) or convention(repo, "loaded_by_name").search(path)
    return bool(is_conventional or convention(repo, "servers").search(repo.text(path)))


def _is_named_outside(repo: Repo, path: str) -> bool:
    """By a setting, a manual, code in another language, or the users of a published package."""
    stem, (folder, file_name) = _stem(path), path.split("/")[-2:]
    is_python = language_of(path) is Language.PYTHON
    if is_published(repo, path) or repo.mentioning(file_name, Language.JAVASCRIPT if is_python else Language.PYTHON):
        return True
    forms = [f"{folder}/{stem}", f"{folder}.{stem}" if is_python else f"dist/{stem}"]
    if len(repo.named(file_name)) < _NAMESAKES_THAT_CONFUSE:
        forms += [file_name, *((f"{stem}:", f"-m {stem}") if is_python else (f"{stem}.js",))]
    return any(is_wired(repo, each) or is_documented(repo, each) for each in forms)


def _stem(path: str) -> str:
    return _EXTENSION.regex.sub("", posixpath.basename(path))


def _is_program(repo: Repo, path: str) -> bool:
    text = repo.text(path)
    return bool(_SCRIPT_MARK.search(text)) or (language_of(path) is Language.JAVASCRIPT and not _EXPORT.search(text))


@memoised
def _names_python_file(repo: Repo, importer: str, path: str) -> bool:
    stem, own = _stem(path), "." + path.removesuffix(".py").replace("/", ".")
    word, package, lines = re.escape(stem), re.escape(own.split(".")[-2]), _lines_with(repo, importer, stem)
    in_strings = rf"\b{package}[./]{word}\b|[\"'/]{word}\.py\b|([\"'}}]|%s)\.{word}\b|[A-Z] = .{word}.$"
    if re.search(in_strings, lines, re.MULTILINE):
        return True
    names = [name for listed in _IMPORT.regex.findall(lines) for name in listed.replace(",", " ").split()]
    for source, members in _FROM_IMPORT.regex.findall("\n" + repo.text(importer)) if lines else ():
        is_member = stem in members and re.search(rf"\b{word}\b", _COMMENT.regex.sub("", members))
        names += [source, *([f"{source.removesuffix('.')}.{stem}"] if is_member else ())]
    return any(own.endswith(_absolute(importer, name)) for name in names if name.endswith(stem))


def _lines_with(repo: Repo, path: str, word: str) -> str:
    return "\n".join(line for line in repo.text(path).split("\n") if word in line and not _COMMENT.match(line))


def _absolute(importer: str, source: str) -> str:
    name = source.lstrip(".")
    above = importer.split("/")[: len(name) - len(source)]
    return "." + ".".join([*above, name])


@memoised
def _names_script_file(repo: Repo, importer: str, path: str) -> bool:
    """A relative path counts unless it leads to a namesake in another folder."""
    file_name, word, text = posixpath.basename(path), re.escape(_stem(path)), _lines_with(repo, importer, _stem(path))
    for before, folder, ending in re.findall(rf"(from |require\()?[\"'`]([^\"'`\s]*/)?{word}(\.\w+)?[\"'`?]", text):
        meant = posixpath.normpath(posixpath.join(posixpath.dirname(importer), folder, file_name))
        if (before or folder or ending) and (meant == path or meant not in repo):
            return True
    return False


def _has_a_loader(repo: Repo, path: str) -> bool:
    """Code that loads files by a computed name, and that lies in the folder or names it, or the file, in a string."""
    home, language = posixpath.dirname(path), language_of(path)
    folder, loads = posixpath.basename(home), convention(repo, "loaders")
    named = re.compile(rf"[\"'`./]({re.escape(folder)}[./]?[\"'`{{%$*]|{re.escape(_stem(path))}[\"'`])")
    texts = (repo.text(each) for word in (folder, _stem(path)) for each in repo.mentioning(word, language))
    beside = (repo.text(each) for each in _files_in(repo, home, language) if _stem(each) in ("__init__", "index"))
    if any(map(loads.search, beside)) or any(named.search(text) and loads.search(text) for text in texts):
        return True
    return language is Language.PYTHON and any(_is_handed_to_a_loader(repo, each) for each in folders_above(path))


@memoised
def _is_handed_to_a_loader(repo: Repo, package: str) -> bool:
    """An inner package whose whole path is a string. A list of installed applications does not load all their files."""
    ending = package.split("/")[-2:]
    if len(ending) < 2 or any(f"{package}/{name}" in repo for name in ("apps.py", "models.py", "views.py", "urls.py")):
        return False
    forms = (separator.join(ending) + quote for separator in "./" for quote in "\"'")
    return any(repo.mentioning(each, Language.PYTHON) for each in forms)


def _needs_an_importer(repo: Repo, path: str) -> bool:
    """If most files of its name, or else of its folder, have no importer either, then something finds them all."""
    if any(importers_of(repo, path)):
        return True
    namesakes = [each for each in repo.named(posixpath.basename(path)) if each != path]
    kind = "".join(_stem(path).partition(".")[1:])
    beside = (each for each in _files_in(repo, posixpath.dirname(path), language_of(path)) if each != path)
    neighbours = [each for each in beside if _stem(each).endswith(kind) and not is_entry(repo, each)]
    if not namesakes and sum(_is_listed_by_its_package(repo, each) for each in neighbours[:_MOST_LISTED]) > 1:
        return True
    groups = [group[:_FILES_COMPARED] for group in (namesakes, neighbours if len(namesakes) < 3 else []) if group]
    return bool(groups) and all(2 * sum(any(importers_of(repo, e)) for e in group) >= len(group) for group in groups)


def _is_listed_by_its_package(repo: Repo, path: str) -> bool:
    """A package that imports its plug-ins one by one has no others."""
    package = posixpath.join(posixpath.dirname(path), "__init__.py")
    return path.endswith(".py") and _stem(path) in repo.text(package) and _names_python_file(repo, package, path)


@memoised
def _files_in(repo: Repo, folder: str, language: Language) -> list[str]:
    return [path for path in repo.paths(language) if path.rpartition("/")[0] == folder]
