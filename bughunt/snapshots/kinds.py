"""What kind of file a path is: its language, and whether it is the project's own working code."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import cache

from bughunt.core.pattern import Pattern


class Language(StrEnum):
    PYTHON = "python"
    JAVASCRIPT = "javascript"
    """TypeScript and JSX too: they behave alike at run time."""
    SQL = "sql"
    TEXT = "text"
    """Anything else: a template, a manifest, a Prisma schema."""


PAGE_SUFFIXES = frozenset({"vue", "svelte", "ejs", "html", "jinja", "jinja2", "j2"})
"""Files whose inline scripts are read as JavaScript."""
_LANGUAGES = {
    "py": Language.PYTHON,
    "sql": Language.SQL,
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", *PAGE_SUFFIXES), Language.JAVASCRIPT),
}
_TEST_FOLDER = Pattern(
    r"(^|/)(((unit|integration|functional|acceptance|e2e)[-_]?)?tests?|testing|testdata|spec|e2e|cypress|fixtures"
    r"|__(tests|mocks|fixtures)__)(/|$)"
)
_TEST_FILE = Pattern(r"tests?_.*\.py|(.*_tests?|conftest|tests)\.py|.*[.-](test|spec|stories|cy)\.\w+")
_VENDOR_FOLDERS = frozenset(
    {
        "node_modules",
        "bower",
        "bower_components",
        "vendor",
        "vendored",
        "_vendor",
        "third_party",
        "third-party",
        "site-packages",
        ".venv",
        ".yarn",
    }
)
_SERVED_LIBRARY = Pattern(r"(^|/)(static|public)/(.+/)?(lib(s|raries)?|plugins?|extern)/.*\.m?js$")
_BUILT_FOLDERS = frozenset({"dist", ".next", "__generated__", "generated"})
_BUILT_FILE = Pattern(
    r"[.-](min|bundle|generated|gen|d)\.\w+$|_pb2\w*\.py$|\.(bundle\.\w+|[0-9a-f]{8,}(\.chunk)?)\.js$"
    r"|-(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8}\.js$"
)
_GENERATED_BANNER = Pattern(
    r"^\s*(#|//|/?\*+|--).*(@generated|do not edit|(file|code) (is |was |has been )?(auto.?|automatically )generated)",
    re.IGNORECASE | re.MULTILINE,
)
MIGRATION_PATH = Pattern(r"migrat|(^|/)(alembic|drizzle|deltas?)/|(^|/)[VUR][\d._]*__\w+\.sql$")
_BUNDLE_MARKS = (
    *("/******/", "__webpack_require__", "webpackUniversalModuleDefinition", "@licstart"),
    ":[function(require,module,exports){",  # Browserify's table of modules.
)
_LIBRARY_MARKS = ("define.amd", "/*!")
"""A wrapper for any module system, and a licence that minifiers are to keep. They tell only in a large script."""
_LARGE_SCRIPT = 200_000
_MINIFIED_LINE_LENGTH = 500


def suffix_of(path: str) -> str:
    return path.rpartition(".")[2].lower()


def language_of(path: str) -> Language:
    return _LANGUAGES.get(suffix_of(path), Language.TEXT) if "." in path else Language.TEXT


def is_code(path: str) -> bool:
    return language_of(path) is not Language.TEXT


def is_checked(path: str) -> bool:
    """Whether rules are run on it. Other text is only read as context."""
    return is_code(path) or suffix_of(path) == "prisma"


def is_test(path: str) -> bool:
    folder, _, name = path.lower().rpartition("/")
    return _is_test_folder(folder) or bool(_TEST_FILE.fullmatch(name))


@cache
def _is_test_folder(folder: str) -> bool:
    return bool(_TEST_FOLDER.search(folder))


def is_vendored(path: str) -> bool:
    return _is_vendor_folder(path.rpartition("/")[0]) or (_is_served(path) and bool(_SERVED_LIBRARY.search(path)))


def _is_served(path: str) -> bool:
    return "static/" in path or "public/" in path


@cache
def _is_vendor_folder(folder: str) -> bool:
    names = folder.lower().split("/")
    if (
        "src" in names or "settings" in names
    ):  # There, "third-party" is as likely the project's own code for its integrations.
        names = [name for name in names if not name.startswith("third")]
    return not _VENDOR_FOLDERS.isdisjoint(names)


@cache
def _is_built_folder(folder: str) -> bool:
    return not _BUILT_FOLDERS.isdisjoint(folder.lower().split("/"))


@cache
def left_out_by_path(path: str) -> str | None:
    """Why rules do not look at this file by default, if its path alone says so."""
    if is_vendored(path):
        return "vendored"
    if is_test(path):
        return "test"
    folder, _, name = path.rpartition("/")
    if (_is_built_folder(folder) or _BUILT_FILE.search(name)) and not MIGRATION_PATH.search(path):
        return "generated"
    return None


def left_out_by_content(path: str, text: str) -> str | None:
    if MIGRATION_PATH.search(path):
        return None
    if _GENERATED_BANNER.search(text[:500]):
        return "generated"
    return built_as(path, text)


def built_as(path: str, text: str) -> str | None:
    """Why a JavaScript file counts as the output of a build, if it does."""
    if suffix_of(path) not in ("js", "mjs", "cjs"):
        return None
    head = text[:5000]
    is_library = len(text) > _LARGE_SCRIPT and any(mark in head for mark in _LIBRARY_MARKS)
    if is_library or any(mark in head for mark in _BUNDLE_MARKS):
        return "generated"
    return "minified" if len(text) > max(2000, (text.count("\n") + 1) * _MINIFIED_LINE_LENGTH) else None
