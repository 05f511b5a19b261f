"""Claims that are about another repository, branch or folder."""

from __future__ import annotations

from bughunt.core.pattern import Pattern
from bughunt.planning.checks.files import MISSING_FILE
from bughunt.planning.checks.modules import MISSING_PACKAGE
from bughunt.planning.checks.scripts import MISSING_SCRIPT
from bughunt.planning.concern import Concern
from bughunt.planning.mentions import PATH, words_of
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_code, language_of

_ELSEWHERE = Pattern(
    r"\b(?:(?:an)?other|separate|sibling|external|upstream|reference|original) (?:[\w-]+ )?"
    r"(?:repo|repository|project|codebase|branch)\b|§ (?:repo|branch)\b|\b(?:commit|branch|repo:?) §"
    r"|\b(?:port(?:ed)?|cop(?:y|ied)|adapted) from\b|\bverbatim copy\b|^(?!this |the |our )[\w-]+ repo(?:sitory)?\b"
)
_A_REPOSITORY = Pattern(r"\brepo(?:sitory)?\b(?![ -]root)")
_OUTSIDE = Pattern(r"\bcd +[\"']?(?:[/~$]|\.\./\w|[a-z]:)|(?<![\w.])/(?:users|home)/[\w.-]+/|\b[a-z]:\\\w")
_NEED_A_PLACE = (MISSING_FILE.name, MISSING_SCRIPT.name, MISSING_PACKAGE.name)


def is_of_another_tree(survey: Survey, concern: Concern) -> bool:
    if _cites_elsewhere(survey, concern):
        return True
    return not survey.stands_alone and (_is_in_another_repository(survey, concern) or _may_be_outside(survey, concern))


def _cites_elsewhere(survey: Survey, concern: Concern) -> bool:
    file, line, _ = concern.evidence
    mentions = (each for each in (*survey.files, *survey.names) if each.name.endswith(concern.subject))
    sentences = [each.sentence for each in mentions if each.sentence.file == file and each.sentence.line <= line]
    sections = set() if survey.is_brief else {each.headings for each in sentences}
    sentences += [each for _, each in survey.plan.sentences() if each.headings in sections]
    texts = {text for each in sentences for text in (each.paragraph, each.lead, *each.headings[1:])}
    return any(_ELSEWHERE.search(words_of(text)) for text in texts)


def _is_in_another_repository(survey: Survey, concern: Concern) -> bool:
    """A path's first folder is nowhere here, and nor is its language, or its phase speaks of a repository."""
    top, slash, _ = concern.subject.partition("/")
    if concern.check != MISSING_FILE.name or not slash or not top[:1].isalpha():
        return False
    is_here = any(f"/{top.lower()}/" in f"/{path.lower()}" for path in survey.repo.snapshot.files)
    is_foreign = is_code(concern.subject) and not survey.repo.paths(language_of(concern.subject))
    is_said = any(_A_REPOSITORY.search(each.prose) for each in survey.plan.numbered(concern.phase))
    return not is_here and (is_foreign or is_said)


def _may_be_outside(survey: Survey, concern: Concern) -> bool:
    """The plan names a folder from outside the repository, and nothing on this line ties it to the inside."""
    if concern.check not in _NEED_A_PLACE or concern.is_slip:
        return False
    paths = (match["path"] for match in PATH.regex.finditer(concern.evidence.quote))
    is_inside = any("/" in path and path in survey.repo for path in paths)
    return not is_inside and bool(_OUTSIDE.search(survey.plan.text))
