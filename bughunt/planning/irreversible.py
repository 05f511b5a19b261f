"""The steps that a handoff brief flags. A flag too many costs a moment, so less proof is asked than of a finding."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.core.pattern import Pattern
from bughunt.planning.concern import Evidence
from bughunt.planning.hazards import DESTROYS, WARNS_A_USER, hazards_in
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import is_illustration
from bughunt.planning.survey import Survey

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "text", "powershell")
_COMMAND = Pattern(
    r"\b(?:(?:drop (?:table|database|schema|column)|truncate table|(?-i:TRUNCATE))(?= \W?\w)"
    r"|git push\b[^#\n]{0,80}? (?:--force|-f)(?![\w-])|git filter-(?:repo|branch)"
    r"|(?:(?:p?npm|yarn|cargo|poetry|uv) publish|twine upload)\b(?!.{0,80}--dry-run)"
    r"|migrate[ :](?:reset|fresh)|db[ :](?:reset|drop)|flushdb"
    r"|rm -(?:rf|fr|r) /(?:var/(?:lib|data|www)|srv|data|mnt)\b)"
)
_RUNS = Pattern(r"\b(?:run|execute) `([^`]+)`")
_CONDITION = Pattern(r"(?:if|once|after|when)\b[^,]{0,80}, ")
_SAID_FINAL = Pattern(r"(?<!not )\birreversibl[ey]\b|\b(?:cannot|can't|can not) be (?:undone|reversed|rolled back)")
_DENIED = Pattern(r"\b(?:do not|don't|never|nothing|none|no)\b")


def irreversible_steps(survey: Survey, phase: Phase) -> list[tuple[Evidence, str]]:
    """Each with its action, in the order of the text."""
    proven = {each.evidence: each.action for each in hazards_in(survey, phase) if each.is_irreversible}
    return sorted((dict(_suspected(survey, phase)) | proven).items())


def _suspected(survey: Survey, phase: Phase) -> Iterator[tuple[Evidence, str]]:
    for block in (each for each in phase.blocks if each.language in _SHELLS and not is_illustration(each)):
        for offset, line in enumerate(block.text.split("\n")):
            if (command := _COMMAND.search(line)) and not line.lstrip().startswith(("#", "--")):
                yield survey.quote(block._replace(line=block.line + offset)), f"running `{command[0]}`"
    for sentence in (each for each in survey.actions(phase) if not each.is_heading):
        condition = _CONDITION.match(sentence.text)
        step = sentence.text[condition.end() :] if condition else sentence.text
        if _DENIED.search(step):
            continue
        if command := _COMMAND.search(" ".join(_RUNS.regex.findall(step))):
            yield survey.quote(sentence), f"running `{command[0]}`"
        elif condition and DESTROYS.match(step):
            yield survey.quote(sentence), "deleting data"
        elif phase.order and sentence.is_plain and _SAID_FINAL.search(step) and not WARNS_A_USER.search(step):
            yield survey.quote(sentence), "the step that cannot be undone"
