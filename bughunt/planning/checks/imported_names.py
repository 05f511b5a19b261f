"""Names that a plan's code imports from the project's own modules."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.planning.checks.symbols import MISSING_SYMBOL, TAKES_ALL, definers, missing_symbol
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Concern
from bughunt.planning.mentions import Intent
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.snapshots.kinds import Language, is_code
from bughunt.syntax import ir

MAY_BE_ADDED = "the plan may mean to add the name to that file"
_TO_BE_ADAPTED = Pattern(r"\b(?:adapt|adjust) (?:\w+ ){0,2}(?:imports?|names?)\b")
_EXPORTS_BY_NAME = Pattern(r"^export (?!default)", re.MULTILINE)


def missing_imports(survey: Survey) -> Iterator[Concern]:
    for code, each in survey.imports:
        name, is_adapted = each.member, _TO_BE_ADAPTED.search(code.snippet.block.lead)
        home = imported_path(code.repo, code.module, each.source) if name and name != "*" and not is_adapted else None
        if (
            not name
            or not home
            or not is_code(home)
            or home == code.module.path
            or _is_ambiguous(survey, code, each, home)
        ):
            continue
        text = code.repo.text(home)
        if TAKES_ALL.search(text) or imported_path(code.repo, code.module, f"{each.source.removesuffix('.')}.{name}"):
            continue
        if name == "default" or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            yield from _unexported(survey, code, each, home)
        elif name.lower() not in survey.introduced:
            yield from _absent(survey, code, each, name, home)


def _is_ambiguous(survey: Survey, code: Code, imported: ir.Import, home: str) -> bool:
    """Several projects of one repository may each have such a file or package, and the plan may work in any."""
    others = (path for path in survey.repo.snapshot.files if path.endswith(f"/{home}"))
    is_draft = home not in survey.repo
    if any(is_draft or str(imported.member) in survey.repo.text(path) for path in others):
        return True
    packages = survey.matching(f"{imported.source.partition('.')[0]}/__init__.py") if imported.is_python else []
    return len(packages) > 1 and home.partition("/")[0] != code.snippet.target.partition("/")[0]


def _absent(survey: Survey, code: Code, imported: ir.Import, name: str, home: str) -> Iterator[Concern]:
    if any(name in other.name.replace("/", ".").split(".") for other in (*survey.names, *survey.files)):
        return
    edits = [other for other in survey.files if home in (other.name, *survey.matching(other.name))]
    if home not in survey.repo and (survey.is_moved_into(home) or _is_a_librarys(survey, imported)):
        return
    # A test that is written first imports what its phase is about to add.
    if code.snippet.is_test and any(each.phase is code.phase and each.intent is Intent.CHANGES for each in edits):
        return
    drafts = [each for each in survey.snippets if each.target == home and home not in survey.repo]
    if any(each.is_partial or name in each.source for each in drafts):
        return
    # The block of a file that the plan only modifies is not all of it.
    if drafts and {each.intent for each in edits} & {Intent.CREATES, Intent.CHANGES} == {Intent.CHANGES}:
        return
    concern = missing_symbol(survey, survey.quote_code(code, imported), code.phase, name, home, code.repo.text(home))
    is_settled = code.snippet.target and (not edits or (len(drafts) == 1 and concern.is_slip))
    concern = concern.doubted(MAY_BE_ADDED, unless=is_settled or definers(survey, name))
    yield concern.doubted(MAY_BE_UNCOMMITTED, unless=concern.is_slip).of_fault(concern.evidence)


def _is_a_librarys(survey: Survey, imported: ir.Import) -> bool:
    """The project already imports a module that it has no file for, so a block under that path only quotes it."""
    return imported.is_python and bool(survey.repo.mentioning(f"from {imported.source} import", Language.PYTHON))


def _unexported(survey: Survey, code: Code, imported: ir.Import, home: str) -> Iterator[Concern]:
    """A script module of the repository declares the name, and keeps it to itself or exports it in the other way."""
    is_default, text = imported.member == "default", survey.repo.text(home)
    name = imported.local if is_default else str(imported.member)
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    declared = re.search(
        rf"(?m)^(export (?:default )?)?(?:async )?(?:function|const|let|class|interface|type|enum) {word}", text
    )
    if code.module.is_python or not declared or not (is_default or _EXPORTS_BY_NAME.search(text) or "default" in text):
        return
    exports = rf"\bexport (?!default)(?:(?:\w+ )*\{{[^}}]*|(?:\w+ )+){word}"
    if re.search(r"\bexport default\b|\bas default\b|\{ default\b|\bexport =" if is_default else exports, text):
        return
    if re.search(rf"(?i)export.*{word}|{word}.*export|{exports}", survey.plan.text):
        return
    if is_default and (not declared[1] or any(home in survey.matching(each.target) for each in survey.snippets)):
        return
    if is_default:
        lack, fix = "has no default export", f"Import it by name: `import {{ {name} }}`."
    elif re.search(rf"\bexport default (?:\w+ )*{word}", text):
        lack, fix = f"exports `{name}` only as its default", f"Import it without braces: `import {name}`."
    else:
        lack, fix = f"does not export `{name}`", f"Add the step that exports `{name}` from `{home}`."
    concern = MISSING_SYMBOL.at(
        survey.quote_code(code, imported),
        code.phase.number,
        f"`{home.rpartition('/')[2]}` {lack}",
        f"`{home}` {lack}, and no phase changes that, so this import of `{name}` fails.",
        fix,
        name,
    )
    concern = concern.of_fault(name, home).of_fault(concern.evidence)
    yield concern._replace(is_slip=True).doubted("the block may be only an example", unless=code.snippet.target)
