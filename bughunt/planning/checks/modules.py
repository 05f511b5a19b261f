"""The modules and packages that a plan's code imports."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from bughunt.core.naming import did_you_mean
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.checks.files import MISSING_FILE, NOT_KEPT, is_ignored
from bughunt.planning.checks.scripts import SHELLS
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern
from bughunt.planning.document import Piece
from bughunt.planning.mentions import NAMED_BY_FOLDER, Intent
from bughunt.planning.notes import is_expected_to_fail, points_ahead
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import is_for_types, runs_on_load
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path, package_of
from bughunt.resolve.manifests import folders_above
from bughunt.snapshots.kinds import is_code, is_vendored
from bughunt.syntax import ir

MISSING_PACKAGE = Check("missing-package", Axis.CLAIMS, Severity.MEDIUM)
_IMPORTS = Pattern(r"^\s*(?:import|from) |\bfrom ['\"]|\b(?:require|mock|import)\(")
_ENDING = Pattern(r"(?:/index|/__init__)?(?:\.d)?\.(?:[cm]?[jt]sx?|py)$")
_PACKAGE = Pattern(r"(?:@[a-z][\w.-]*/)?[a-z][\w.-]*", re.NOFLAG)
_OF_THE_RUNTIME = Pattern(
    r"assert|async_hooks|buffer|bun|child_process|cluster|crypto|dgram|diagnostics_channel|dns|events|fs|http[s2]?"
    r"|inspector|module|net|os|path|perf_hooks|process|querystring|readline|stream|string_decoder|timers|tls|tty|url"
    r"|util|v8|vm|worker_threads|zlib|(?:server|client)-only"
)
_LISTS_PACKAGES = Pattern(r"(?:^|/)(?:package(?:-lock)?\.json|pnpm-lock\.yaml|(?:yarn|bun)\.lock|deno\.jsonc?)$")
SCAFFOLDS = Pattern(
    r"\b(?:npm|pnpm|yarn|bun) (?:create|init)\b|\b(?:npx|bunx|dlx) (?:create|\S+ (?:add|init)\b)"
    r"|\b(?:start(?:project|app)|cookiecutter|degit|(?:uv|alembic|prisma) init|(?:cargo|nest|ng|poetry) new)\b"
)
_RUNS_CODE = Pattern(
    r"\b(?:pytest|python3? |unittest|vitest|jest|tsc|mypy"
    r"|(?:p?npm|yarn|bun) (?!i\b|install|add|(?:run )?(?:lint|format)))"
)
_MOCKED = Pattern(r"(?:\.(?:(?:do|unstable_)?mock(?:module)?|module)\(|\bsys\.modules\W{1,4}?)\s*['\"]([^'\"]+)")
_ENOUGH_IMPORTERS = 3
_AN_EXAMPLE = "the block may be only an example"


def missing_modules(survey: Survey) -> Iterator[Concern]:
    """The project's own modules: those that are nowhere, and those that are not where the import looks."""
    stems = {part.partition(".")[0] for path in survey.repo.snapshot.files for part in path.split("/")}
    seen: set[str] = set()
    for code, each in survey.imports:
        *above, stem = each.source.split("." if code.module.is_python else "/")
        stem = stem.partition(".")[0]
        if code.module.is_python:
            is_own = bool(above) and (not above[0] or bool(survey.matching(f"{'/'.join(above)}/__init__.py")))
        else:
            is_own = each.source.startswith(("./", "../", "@/"))
        if not is_own or not stem[:1].isalpha() or stem in seen or NOT_KEPT.search(each.source.lstrip("./")):
            continue
        if "..." in code.snippet.target.replace("[...", ""):
            continue  # A template for many files.
        if meant := _meant_module(survey, code, each, stem):
            fix = f"Import it from `{meant}`."
        elif stem in stems or _is_spoken_of(survey, stem) or is_ignored(survey, stem):
            continue
        else:
            fix = f"Correct the import, or create the module first.{did_you_mean(stem, sorted(stems))}"
        seen.add(stem)
        if _is_built(survey, stem):
            continue
        importer = f" into `{code.snippet.target}`" if code.snippet.target else ""
        concern = MISSING_FILE.at(
            survey.quote_code(code, each),
            code.phase.number,
            f"The module `{each.source}` does not exist",
            f"{code.phase.label} imports `{each.source}`{importer}. No file is there, and no phase creates one.",
            fix,
            each.source,
        )
        concern = concern._replace(is_slip=bool(meant)).doubted(_AN_EXAMPLE, unless=code.snippet.target)
        if meant:  # One wrong idea of where the file lies bends all of a block's imports.
            concern = concern.of_fault(code.snippet.target)
            is_astray = _is_loose_import(code) or _fits_another(survey, code, each, meant)
            concern = concern.doubted("the block may be another file's", unless=not is_astray)
        concern = concern.doubted("the plan may fill that folder", unless=not _is_in_planned_folder(survey, code, each))
        yield concern.doubted(MAY_BE_UNCOMMITTED, unless=meant)


def _is_in_planned_folder(survey: Survey, code: Code, imported: ir.Import) -> bool:
    """The plan names the folder by itself, as in a tree or a glob, and not as part of some file's path."""
    folder = re.escape(posixpath.basename(posixpath.dirname(_wanted(code.snippet.target, imported))))
    return bool(folder and re.search(rf"(?m)^[^\w\n]*{folder}/(?:\s|$)|\b{folder}/\*", survey.plan.text))


def _is_built(survey: Survey, stem: str) -> bool:
    """The project's code imports a module of that name that no file is: a compiler or a generator makes it."""
    written = re.compile(rf"[./]{re.escape(stem)}(?: import |(?:\.js)?['\"])")
    paths = [path for path in survey.holders(stem) if is_code(path) and written.search(survey.repo.text(path))]
    return any(
        each.source.startswith(".")
        and written.search(f"{each.source}'")
        and not imported_path(survey.repo, module, each.source)
        for module in filter(None, map(survey.repo.module, paths[:_ENOUGH_IMPORTERS]))
        for each in module.find(ir.Import, deep=True)
    )


def _is_loose_import(code: Code) -> bool:
    """A lone import, with no file named just before it."""
    block = code.snippet.block
    return "\n" not in block.text.strip() and posixpath.basename(code.snippet.target) not in block.lead


def _fits_another(survey: Survey, code: Code, imported: ir.Import, meant: str) -> bool:
    """Whether the import is right for another file that the phase names, and for which it shows no code."""
    shown = {posixpath.basename(each.target) for each in survey.snippets if each.phase is code.phase}
    named = (each.name for each in survey.files if each.phase is code.phase and each.intent is not Intent.USES)
    others = (survey.locate(name) or name for name in named if posixpath.basename(name) not in shown)
    return any(_wanted(other, imported) == _module_at(meant) for other in others if other != meant)


def _meant_module(survey: Survey, code: Code, imported: ir.Import, stem: str) -> str:
    """The one file of that name, in the repository or the plan, if the import looks for it in another folder."""
    importer = survey.locate(code.snippet.target) or code.snippet.target
    if "/" not in importer or NAMED_BY_FOLDER.fullmatch(stem) or imported_path(code.repo, code.module, imported.source):
        return ""
    wanted = _wanted(importer, imported)
    planned = [each.name for each in survey.files] + [each.target for each in survey.snippets]
    paths = {survey.locate(path) or path for path in (*survey.repo.snapshot.files, *planned) if stem in path}
    namesakes = [path for path in paths if _module_at(path).endswith(f"/{posixpath.basename(wanted)}")]
    is_drawn = re.search(rf"\u2500 (?:\S*/)?{re.escape(stem)}\b", survey.plan.text)
    if len(namesakes) != 1 or importer in namesakes or is_drawn or wanted.startswith(".."):
        return ""
    [meant] = namesakes
    # Paths may start at any package of a monorepo, unless an alias that does reach the file shows where they start.
    tails = (meant[slash.end() :] for slash in re.finditer("^|/", meant))
    reached = (imported_path(code.repo, code.module, f"@/{each}") for each in tails)
    if imported.source.startswith("@/") and meant in reached:
        paths.remove(meant)
    modules = [_module_at(path) for path in paths if "/" in path]
    is_there = any(f"/{wanted}/" in f"/{each}/" or wanted.endswith(f"/{each}") for each in modules)
    return meant if meant.endswith(".py") == code.module.is_python and not is_there else ""


def _wanted(importer: str, imported: ir.Import) -> str:
    """The path that an import names, with no ending. Only a relative one is from the root of the repository."""
    source = imported.source.removeprefix("@/")
    if imported.is_python:
        name = source.lstrip(".")
        source = ("./" + "../" * (len(source) - len(name) - 1)) * (name != source) + name.replace(".", "/")
    start = posixpath.dirname(importer) if source.startswith(".") else ""
    return _module_at(posixpath.normpath(posixpath.join(start, source)))


def _module_at(path: str) -> str:
    return _ENDING.regex.sub("", path)


def _is_spoken_of(survey: Survey, name: str) -> bool:
    """Anywhere in the plan but in an import."""
    return any(name.lower() in line.lower() and not _IMPORTS.search(line) for line in survey.plan.text.split("\n"))


def early_imports(survey: Survey) -> Iterator[Concern]:
    """Of a name or a module that a later phase creates. A test may well come first."""
    for code, each in survey.imports:
        is_live = code.phase.order and not code.snippet.is_test and not is_for_types(each)
        home = imported_path(survey.code[-1].repo, code.module, each.source) if is_live else None
        if not home or not is_code(home):
            continue
        name = each.member if each.member not in (None, "default", "*") else ""
        submodule = f"{each.source.removesuffix('.')}.{name}"
        if name and each.is_python and (inner := imported_path(survey.code[-1].repo, code.module, submodule)):
            name, home = "", inner
        maker = survey.introduced.get(name.lower()) if name else None
        if not (name and maker and maker.order > code.phase.order and not survey.holders(name)):
            name, maker = home, _maker_of(survey, home)
        if maker and maker.order > code.phase.order:
            is_proven = _is_first_written(survey, home, code.phase, maker)
            concern = needed_too_early(survey.quote_code(code, each), code.phase, name, maker, is_proven=is_proven)
            concern = concern.doubted("the block allows for its absence", unless=not each.enclosing(ir.Try))
            concern = concern.doubted("the import runs only when its function is called", unless=runs_on_load(each))
            is_loaded = code.phase.ships_alone or any(map(_RUNS_CODE.search, _steps_between(survey, code, maker)))
            concern = concern.doubted("nothing may load it before then", unless=is_loaded)
            awaited = survey.plan.phases[code.phase.order : maker.order]
            is_foreseen = is_expected_to_fail(code.snippet) or any(points_ahead(code.snippet, one) for one in awaited)
            concern = concern.doubted("the plan seems to expect the failure until then", unless=not is_foreseen)
            concern = concern.doubted("a test mocks the module", unless=not _is_mocked(survey, home, maker))
            yield concern.doubted(_AN_EXAMPLE, unless=code.snippet.target).of_fault(code.snippet.target)


def _is_mocked(survey: Survey, path: str, maker: Phase) -> bool:
    """By a test that runs before the module is written."""
    stem = posixpath.basename(_module_at(path))
    tests = (each.source for each in survey.snippets if each.is_test and each.phase.order < maker.order)
    return any(stem in re.split(r"[./]", mocked) for source in tests for mocked in _MOCKED.regex.findall(source))


def _steps_between(survey: Survey, code: Code, maker: Phase) -> Iterator[str]:
    """The prose and the commands from a block up to a later phase. What a manifest holds is not run."""
    for phase in survey.plan.phases[code.phase.order - 1 : maker.order - 1]:
        pieces: list[Piece] = [*phase.sentences, *(each for each in phase.blocks if each.language in ("", *SHELLS))]
        yield from (each.text for each in pieces if phase is not code.phase or each.line > code.snippet.block.line)


def _is_first_written(survey: Survey, path: str, user: Phase, maker: Phase) -> bool:
    """A block of `maker` is the new file, and nothing up to `user` could have started it."""
    name = posixpath.basename(path)
    writers = [each.phase for each in survey.snippets if posixpath.basename(each.target) == name]
    before, tests = survey.plan.phases[: user.order - 1], [each.block for each in survey.snippets if each.is_test]
    earlier = [block.text for phase in before for block in phase.blocks if block not in tests]
    earlier += [phase.prose for phase in before]
    own = (each for each in survey.files if each.phase is user and posixpath.basename(each.name) == name)
    return (
        writers[:1] == [maker]
        and not survey.matching(path)
        and not any(name in text for text in earlier)
        and not any(each.intent in (Intent.CREATES, Intent.CHANGES) for each in own)
    )


def _maker_of(survey: Survey, path: str) -> Phase | None:
    """The phase that creates a new file, if no earlier one names it."""
    first = next((each for each in survey.files if each.phase.order and path.endswith(each.name)), None)
    return first.phase if first and first.intent is Intent.CREATES and not survey.matching(path) else None


def missing_packages(survey: Survey) -> Iterator[Concern]:
    """Node's alone: a Python import does not tell which distribution provides it."""
    seen: set[str] = set()
    for code, each in survey.imports:
        package = package_of(each.source, code.module.language)
        if code.module.is_python or package in seen or not _PACKAGE.fullmatch(package) or "node:" in each.source:
            continue
        seen.add(package)
        manifests = (posixpath.join(folder, "package.json") for folder in folders_above(code.module.path))
        manifest = next((path for path in manifests if path in survey.repo), "")
        if not manifest or _OF_THE_RUNTIME.fullmatch(package) or imported_path(code.repo, code.module, each.source):
            continue
        if _is_spoken_of(survey, package.partition("/")[0].lstrip("@")) or _is_provided(survey, package):
            continue
        concern = MISSING_PACKAGE.at(
            survey.quote_code(code, each),
            code.phase.number,
            f"`{package}` is not installed",
            f"{code.phase.label} imports `{package}`, which no package.json or lock file lists and which no phase "
            "installs, so the import fails.",
            f"Add the step that puts `{package}` in `{manifest}`, or use what the project already has.",
            package,
        ).doubted(_AN_EXAMPLE, unless=code.snippet.target and _is_in_project(survey, code.snippet.target))
        yield concern.doubted("a generator may install it", unless=not SCAFFOLDS.search(survey.plan.text))


def _is_provided(survey: Survey, package: str) -> bool:
    """By a manifest or a lock file, as an alias, or in whatever way the files that already import it get it."""
    repo = survey.repo
    lists = [repo.text(path) for path in repo.snapshot.files if _LISTS_PACKAGES.search(path) and not is_vendored(path)]
    if any(re.search(rf"(?<![\w-]){re.escape(package)}(?![\w-])", text) for text in lists if package in text):
        return True
    top = package.partition("/")[0]
    is_folder = any(f"/{top.lstrip('@')}/" in f"/{path}" for path in repo.snapshot.files)
    return is_folder or any(re.search(rf"['\"]{package}['\"/]", repo.text(path)) for path in survey.holders(package))


def _is_in_project(survey: Survey, path: str) -> bool:
    """Whether a file goes into folders that exist, and not into a new package with a manifest of its own."""
    is_new_package = any(each.name.endswith("package.json") and not survey.matching(each.name) for each in survey.files)
    top = "/".join(posixpath.dirname(path).split("/")[:2])
    return not is_new_package and any(f"/{top}/" in f"/{each}" for each in survey.repo.snapshot.files)
