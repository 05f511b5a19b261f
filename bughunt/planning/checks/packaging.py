"""Optional dependencies that are imported bare, and new public names that are not exported."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.concern import Axis, Check, Concern, listed
from bughunt.planning.snippets import WRAPPER, is_for_types
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path, package_of
from bughunt.resolve.manifests import folders_above, json_file, json_object
from bughunt.snapshots.kinds import is_code
from bughunt.syntax import ir

UNGUARDED_IMPORT = Check("unguarded-optional-import", Axis.CODE, Severity.HIGH, r"optional|import ?error|install")
NOT_EXPORTED = Check("name-not-exported", Axis.CODE, Severity.MEDIUM, r"export|__all__|__init__")
_TOOLING = Pattern(r"dev|test|lint|doc|typ|ci$|build")
_DISTRIBUTION = Pattern(r"(?:py(?:thon)?[-_])?([\w.-]+?)(?:[-_]binary|[-_]python)?(?![\w.-])")
_SAID_OPTIONAL = Pattern(
    r"\boptional (?:\w+ )?(?:dependenc|extra|package|librar|import)|\bis optional\b|\bas an extra\b"
)
_PUBLIC = Pattern(r"\b(?:new public|public (?:function|class|helper|name)|to the public api)\b")
_FEW_NAMES = 4
_EXPORTS = Pattern(r"__all__|__init__|\bre-?export|\bexport (?:it|them|the|from|`)|\bindex\.[jt]s|\bbarrel")


def unguarded_imports(survey: Survey) -> Iterator[Concern]:
    said = " ".join(each.text for _, each in survey.plan.sentences() if _SAID_OPTIONAL.search(each.text))
    seen: set[str] = set()
    for code in survey.product:
        imports = code.module.find(ir.Import, deep=True)
        optional = _optional_packages(survey, code.module.path) if imports else set()
        for each in imports:
            package = package_of(each.source, code.module.language)
            is_said = bool(package) and re.search(rf"(?<![\w/.]){re.escape(package)}(?![\w/]|\.\w)", said)
            if not (is_said or _plain(package) in optional) or imported_path(code.repo, code.module, each.source):
                continue
            if is_for_types(each):
                continue
            guard = each.enclosing(ir.Try)
            has_hint = guard and re.search(r"install|pip |uv add|npm i", code.module.text, re.IGNORECASE)
            is_first = package not in seen
            seen.add(package)
            # An import within a function runs only after the one that the plan has guarded first.
            if not has_hint and (is_first or not (guard or each.function)):
                concern = UNGUARDED_IMPORT.at(
                    survey.quote_code(code, each),
                    code.phase.number,
                    f"The optional `{package}` is imported with no {'install hint' if guard else 'guard'}",
                    f"On an install without `{package}`, the user gets a bare error that does not say what to install.",
                    "Catch the failed import where the feature is used, and raise an error with the install command.",
                    package,
                )._replace(severity=Severity.MEDIUM if guard else Severity.HIGH)
                is_first_use = code.phase.ships_alone and not any(map(is_code, survey.holders(package)))
                concern = concern.doubted("the module may be loaded only where it is installed", unless=is_first_use)
                yield concern.of_fault(package)


def _plain(requirement: str) -> str:
    name = _DISTRIBUTION.match(requirement)
    return name[1].lower().replace("-", "_") if name else requirement


def _optional_packages(survey: Survey, path: str) -> set[str]:
    folders = list(folders_above(path))
    if not path.endswith(".py"):
        manifests = [json_file(survey.repo, posixpath.join(folder, "package.json")) for folder in folders]
        return {_plain(name) for each in manifests for name in json_object(each, "optionalDependencies")}
    texts = [survey.repo.text(posixpath.join(folder, "pyproject.toml")) for folder in folders]
    texts += [block.text for phase in survey.plan.parts for block in phase.blocks if block.language == "toml"]
    optional, required = set(), set()
    for text in (text for text in texts if "dependencies" in text):
        with suppress(tomllib.TOMLDecodeError, TypeError, RecursionError):
            project = json_object(tomllib.loads(text), "project")
            required |= set(map(_plain, project.get("dependencies", ())))
            extras = json_object(project, "optional-dependencies")
            optional |= {_plain(each) for extra in extras if not _TOOLING.match(extra) for each in extras[extra]}
    return optional - required


def unexported_names(survey: Survey) -> Iterator[Concern]:
    is_said_public = bool(_PUBLIC.search(survey.plan.text))
    # Among many new names, most are the plan's inner workings.
    if not is_said_public and sum(len(_public(each.module)) for each in survey.product) > _FEW_NAMES:
        return
    for code in (each for each in survey.product if each.snippet.target and not each.snippet.offset):
        path = survey.locate(code.snippet.target) or code.snippet.target
        new = [each for each in _public(code.module) if not re.search(rf"\b{each.name}\b", survey.repo.text(path))]
        home = _exporter(survey, code, path) if new else ""
        if not home:
            continue
        lists = [
            each.source
            for each in survey.snippets
            if _EXPORTS.search(f"{each.target} {each.block.lead}") or "__all__" in each.source
        ]
        told = [each.paragraph for _, each in survey.plan.sentences() if _EXPORTS.search(each.text)]
        said = "\n".join([*lists, *told, survey.repo.text(home)])
        lacking = [each for each in new if not re.search(rf"\b{each.name}\b", said)]
        # A helper that the plan's own code calls is internal, and so is a protocol.
        planned = "\n".join(each.module.text for each in survey.product)
        lacking = [each for each in lacking if "(Protocol)" not in each.text[:200]]
        lacking = [each for each in lacking if len(re.findall(rf"\b{each.name}\b", planned)) == 1]
        if lacking and (lists or not told):
            names = listed([each.name for each in lacking])
            is_public = any(_PUBLIC.search(each.text) and lacking[0].name in each.text for each in code.phase.sentences)
            is_sketch = code.snippet.is_partial and path in survey.repo
            is_public |= (
                code.phase.ships_alone and not is_sketch and home != path and "__all__" in survey.repo.text(home)
            )
            yield NOT_EXPORTED.at(
                survey.quote_code(code, lacking[0]),
                code.phase.number,
                f"`{home}` does not export {names}",
                f"`{home}` lists the public names, and no phase adds {names}, so importing it from there fails.",
                f"Export {names} from `{home}`, or mark it as private.",
                lacking[0].name,
            ).doubted("it may be meant for the package's own use", unless=is_public)


def _public(module: ir.Module) -> list[ir.Function | ir.Class]:
    own = [each for each in module.body.statements if isinstance(each, ir.Function | ir.Class)]
    own = [each for each in own if each.name.isidentifier() and each.name[0] != "_" and each.name != WRAPPER]
    if not module.is_python:
        return [each for each in own if module.line_text(each.line).startswith("export")]
    return [each for each in own if isinstance(each, ir.Class) or not (each.decorators or "(self" in each.text[:200])]


def _exporter(survey: Survey, code: Code, path: str) -> str:
    """The file whose habit is to list every public name of this one; empty if there is none."""
    repo, folder = survey.repo, posixpath.dirname(path)
    if "__all__" in repo.text(path):
        return path
    home = posixpath.join(folder, "__init__.py" if code.module.is_python else f"index{posixpath.splitext(path)[1]}")
    index = repo.module(home)
    if index is None or home == path or re.search(r"(import|export) \*", index.text):
        return ""
    sources = {imported_path(repo, index, each.source) for each in index.find(ir.Import)}
    is_said_public = any(_PUBLIC.search(each.text) for each in code.phase.sentences)
    if module := repo.module(path):
        present = _public(module)
        is_habit = sum(each.name in index.text for each in present) * 4 >= len(present) * 3
        return home if path in sources and (is_habit or is_said_public) else ""
    siblings = [each for each in repo.paths(code.module.language) if posixpath.dirname(each) == folder and each != home]
    is_listed = len(sources.intersection(siblings)) * 4 >= len(siblings) * 3 and code.module.is_python
    return home if sources and siblings and (is_listed or is_said_public) else ""
