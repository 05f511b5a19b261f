"""Names that a plan's code imports from the project's own modules."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.checks.symbols import MISSING_SYMBOL, TAKES_ALL, definers, missing_symbol
from bughunt.planning.concern import Concern
from bughunt.planning.mentions import Intent
from bughunt.planning.snippets import runs_on_load
from bughunt.planning.stages import Code
from bughunt.planning.survey import Survey
from bughunt.resolve.imports import imported_path
from bughunt.snapshots.kinds import is_code
from bughunt.syntax import ir

MAY_BE_ADDED = "the plan may mean to add the name to that file"
_TO_BE_ADAPTED = Pattern(r"\b(?:adapt|adjust) (?:\w+ ){0,2}(?:imports?|names?)\b")
_EXPORTS_BY_NAME = Pattern(r"^export (?!default)", re.MULTILINE)


def missing_imports(survey: Survey) -> Iterator[Concern]:
    for code, each in survey.imports:
        name, is_adapted = each.member, _TO_BE_ADAPTED.search(code.snippet.block.lead)
        home = imported_path(code.repo, code.module, each.source) if name and name != "*" and not is_adapted else None
        if not name or not home or not is_code(home) or home == code.module.path:
            continue
        maker = survey.introduced.get(name.lower()) if name != "default" else None
        if maker and maker.order > code.phase.order > 0 and not code.snippet.is_test and not survey.holders(name):
            concern = needed_too_early(survey.quote_code(code, each), code.phase, name, maker)
            concern = concern.doubted("the import runs only when its function is called", unless=runs_on_load(each))
            yield concern.doubted("the block may be only an example", unless=code.snippet.target)
        text = code.repo.text(home)
        if TAKES_ALL.search(text) or imported_path(code.repo, code.module, f"{each.source.removesuffix('.')}.{name}"):
            continue
        if name == "default" or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
            yield from _unexported(survey, code, each, home)
        elif maker is None:
            yield from _absent(survey, code, each, name, home)


def _absent(survey: Survey, code: Code, imported: ir.Import, name: str, home: str) -> Iterator[Concern]:
    if any(name in other.name.replace("/", ".").split(".") for other in (*survey.names, *survey.files)):
        return
    edits = [other for other in survey.files if home in (other.name, *survey.matching(other.name))]
    # A test that is written first imports what its phase is about to add.
    if code.snippet.is_test and any(each.phase is code.phase and each.intent is Intent.CHANGES for each in edits):
        return
    drafts = [each for each in survey.snippets if each.target == home and home not in survey.repo]
    if any(each.is_partial or name in each.source for each in drafts):
        return
    concern = missing_symbol(survey, survey.quote_code(code, imported), code.phase, name, home, code.repo.text(home))
    is_settled = code.snippet.target and (not edits or (len(drafts) == 1 and concern.is_slip))
    yield concern.doubted(MAY_BE_ADDED, unless=is_settled or definers(survey, name))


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
    yield concern._replace(is_slip=True).doubted("the block may be only an example", unless=code.snippet.target)
