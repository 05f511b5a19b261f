"""The files and names that a plan's prose mentions, and what it means to do with each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches, ndiff
from enum import Enum, auto
from typing import NamedTuple

from bughunt.core.pattern import Pattern
from bughunt.planning.document import CELL, Sentence
from bughunt.planning.plan import Phase, Plan

SOURCE_SUFFIXES = (
    "py|pyi|tsx?|jsx?|[mc][jt]s|sql|prisma|vue|svelte|go|rs|rb|java"
    "|kt|swift|cs|php|cpp|c|h|exs?|dart|sol|scala|lua|astro|sh"
)
SOURCE_FILE = Pattern(rf"\.(?:{SOURCE_SUFFIXES})$")
NAMED_BY_FOLDER = Pattern(
    r"package|pyproject|tsconfig|cargo|readme|__init__|conftest|index|main|mod|lib|page|layout|routes?|types|models"
    r"|api|hooks|utils|helpers|config|constants|schemas?|service|fixtures|styles"
)
"""Any folder may have one of these, so that one in another folder is another file."""
_SUFFIXES = f"{SOURCE_SUFFIXES}|toml|ya?ml|json|ini|cfg|tf|html|s?css|md|txt|graphql|proto"
PATH = Pattern(
    rf"(?<![\w/.:@~$*{{}}<>\])\\-])(?:\./)?(?P<path>(?:(?:[\w.@$+-]|\[[\w.\[\]-]+\]|\([\w.-]+\))+/)*[\w.$\[\]+-]*[\w\]]"
    rf"\.(?:{_SUFFIXES}))(?![\w(/*-]|\.\w)(?:(?::L?|#L"
    rf"|`?,? \(?lines? )(?P<line>\d{{1,7}})(?:[-\u2013]L?(?P<last>\d{{1,7}}))?)?"
    r"(?P<test>(?:::\w+)+)?",
    re.NOFLAG,
)
_NAME = Pattern(r"`(?P<name>[a-z_$][\w$]*(?:\.[a-z_$][\w$]*){0,4})(?:(?P<call>\([^`]*)|(?P<type>: [^`]+))?`")
_VERBS = Pattern(
    r"\b(?:(?P<creates>creat(?:e[sd]?|ing)|new|add(?:s|ed|ing)?|introduc\w+|writ(?:e|es|ing)|generat\w+|scaffold\w*"
    r"|defin(?:e|es|ing)|implement(?:s|ing)?|build(?! on)"
    r"|extract\w*|produc(?:e|es)|expos(?:e|es)|gains?|emit\w*|outputs?)"
    r"|(?P<removes>delet\w+|remov\w+|drop(?:s|ped|ping)?|renam\w+|mov(?:e[sd]?|ing)|replac\w+|retir\w+|split)"
    r"|(?P<changes>modif\w+|edit(?:s|ed|ing)?|updat(?:e[sd]?|ing)|change|extend(?:s|ing)?|patch|refactor|fix|wrap)"
    r"|(?P<uses>existing|already|reus\w+|see|read(?:s|ing)?|call(?:s|ing)?|invok\w+|us(?:e|es|ing)|import(?:s|ing)?"
    r"|quer(?:y|ies)|runs?|defined|lives?|rel(?:y|ies)|sets?|inserts?|displays?|backfill|depends|builds on"
    r"|follow(?:s|ing)?|mirrors?|select|join|filter))\b"
)
_MARKED_NEW = Pattern(r"`?\s*[(\[|:\u2014\u2013-]+\s*(new|create[ds]?|to be created|add)\s*(file\b|[)\]|,:\u2014-]|$)")
_ENDS_AS_NEW = Pattern(r"`? ?[:|\u2014\u2013-] .*\(new file\)\.?")
_MARKED_EXISTING = Pattern(r"`? (?:\((?:existing|exists|modif\w+)\)|(?:\w+ )?already\b)")
_DESTINATION = Pattern(r"(\b(to|into|as|with)|->|\u2192)\s*(an? |the )?`?$")
_AFTER_AN_ARROW = Pattern(r"\.\w+` ?(?:->|\u2192) ?`$")
_WITHIN = Pattern(r"\b(in|to|from|of|inside|on)\s+(the )?`?$")
_PLACE_FIRST = Pattern(
    r"(?:in§, (?:add|change|update|replace|remove|edit|fix|modify|wrap|extend|rename)"
    r"|§ ?[:|\u2014-] (?:modify|edit|update the))\b.*"
)
_CONFIG = r"(?:[\w./-]*\.(?:jsonc?|toml|ya?ml|ini|cfg|in|config\.[mc]?[jt]s)|\.\w+ignore)`?"
_CONFIG_ADDS = Pattern(
    rf"(?:(?:in|update|modify|edit):? )?`?{_CONFIG} ?(?:[:,|\u2014-]|to) add (?:`[^`]*`,? (?:and )?)*`?"
)
_TO_CONFIG = Pattern(rf"`?(?:,? (?:and )?`[^`]*`)* to (?:(?:[\w`]+ ){{1,4}}(?:in|of) |the )?`?{_CONFIG}(?!\w)")
_LINE_FIRST = Pattern(r"\blines? (\d{1,7})(?:[-\u2013]\d+)? (?:of|in) `?$")
_PURPOSE = Pattern(r"^`? (?:so|to) .*")
_UNSURE = Pattern(
    r"\b(if|unless|no|not|never|without|missing|e\.g|example|such as|or|optional\w*|maybe|might|could|instead"
    r"|equivalent|similar|upstream|formerly|previously|was|were|old|tbd|any|consider|typically|usually|likely|probably|wh(?:at|er|ich)ever)\b|n't\b|\?|\bcreate/|/create\b"
)
PRESENT = Pattern(r"\b(current(ly)?|existing|background|today|as[- ]is|status quo|key discoveries|root cause)\b")
_SPANS = Pattern(r"`[^`]*`|\S*[/_]\S*\.\w+")


class Intent(Enum):
    CREATES = auto()
    REMOVES = auto()
    CHANGES = auto()
    USES = auto()
    UNSTATED = auto()


class Mention(NamedTuple):
    """`before` and `after` are the rest of its sentence. `line` and `test` are of `a.py:12` and `a.py::test_b`."""

    name: str
    intent: Intent
    phase: Phase
    sentence: Sentence
    before: str
    after: str
    is_call: bool = False
    line: int = 0
    test: str = ""

    @property
    def is_relied_on(self) -> bool:
        return self.intent in (Intent.CHANGES, Intent.USES) and self.is_sure

    @property
    def is_destination(self) -> bool:
        """Of a move or a copy, so that it starts with another file's content."""
        return self.intent is Intent.CREATES and bool(_DESTINATION.search(self.before))

    @property
    def is_removed(self) -> bool:
        """By its own sentence, or by the list or section that it stands in."""
        labels = (self.sentence.lead[:60], *self.sentence.headings[-1:])
        return self.intent is Intent.REMOVES or any(
            re.search(r"(?i)\b(remov|delet|dead code)", each) for each in labels
        )

    @property
    def is_sure(self) -> bool:
        return not any(
            each.isalpha() and not each.isascii() for each in self.before[-12:] + self.after[:6]
        ) and not is_hedged(f"{self.before}{self.name}{_PURPOSE.regex.sub('`', self.after[:40])}")


def words_of(text: str) -> str:
    """Prose with its code spans and paths blanked, so that `create_order` is not read as a verb."""
    return _SPANS.regex.sub("§", text)


def first_words(line: str, most: int) -> str:
    """At most so many characters of it, with no name cut short."""
    return line if len(line) <= most else line[:most].rpartition(" ")[0]


def is_hedged(text: str) -> bool:
    return bool(_UNSURE.search(words_of(text)))


def misspelling_of(written: str, names: Iterable[str]) -> str:
    """The name that is a letter or two away, if there is one. Numbered names are a series, not slips."""
    near = get_close_matches(written, [name for name in names if not re.search(r"\d", name)], cutoff=0.8)
    return next((name for name in near if sum(each[0] in "+-" for each in ndiff(list(written), list(name))) <= 2), "")


def file_mentions(plan: Plan) -> Iterator[Mention]:
    for phase, sentence in plan.sentences():
        for match in PATH.regex.finditer(sentence.text) if "." in sentence.text[:-1] else ():
            path, before, after = match["path"], sentence.text[: match.start()], sentence.text[match.end() :]
            is_in_span = before.count("`") % 2 == 1
            if not is_in_span and "/" not in path and not path.endswith((".py", ".sql", ".ts", ".tsx")):
                continue  # Such as Node.js.
            if not is_in_span and not path.startswith("@/"):
                path = path.removeprefix("@")  # How a prompt attaches a file.
            stated = _LINE_FIRST.search(before)
            line, test = int(match["line"] or (stated[1] if stated else 0)), (match["test"] or "").rpartition(":")[2]
            intent = _intent(sentence, before, after, is_file=True)
            if line and intent is not Intent.REMOVES:
                intent = Intent.CHANGES if intent is Intent.CHANGES else Intent.USES
            yield Mention(path, intent, phase, sentence, before, after, line=line, test=test)


def name_mentions(plan: Plan) -> Iterator[Mention]:
    """Identifiers in code spans: functions, classes, tables, columns and metrics."""
    for phase, sentence in plan.sentences():
        for match in _NAME.regex.finditer(sentence.text):
            before, after = sentence.text[: match.start()], sentence.text[match.end() :]
            if before.count("`") % 2 == 0 and not PATH.fullmatch(match["name"]):
                intent = _intent(sentence, before, after, is_file=False)
                if match["type"] and intent is not Intent.CREATES:
                    continue  # It may be any key and its value.
                yield Mention(match["name"], intent, phase, sentence, before, after, is_call=bool(match["call"]))


def _intent(sentence: Sentence, before: str, after: str, *, is_file: bool) -> Intent:
    """By the nearest verb before it; failing that, by its row, its list's label or its heading."""
    if _MARKED_EXISTING.match(after):
        return Intent.CHANGES if is_file and after.lstrip("` ").startswith("(") else Intent.USES
    if _MARKED_NEW.match(after) or (re.search(r"(?i)\ban? $", before) and re.match(r" (table|column)\b", after)):
        return Intent.CREATES
    if is_file and not before.strip("`") and _ENDS_AS_NEW.fullmatch(after):
        return Intent.CREATES
    if is_file and _AFTER_AN_ARROW.search(before) and re.search(r"(?i)\bcop(?:y|ied)\b", before):
        return Intent.CREATES
    if is_file and (_CONFIG_ADDS.fullmatch(before) or (_TO_CONFIG.match(after) and re.match(r"(?i)add `", before))):
        return Intent.UNSTATED  # To list a file in a configuration is not to create it.
    if is_file and _PLACE_FIRST.fullmatch(f"{before.rstrip('` ')}§{after.lstrip('`')}"):
        return Intent.CHANGES
    before = words_of(before + "`" * (before.count("`") % 2)).removesuffix("§" * (before.count("`") % 2))
    if verbs := list(_VERBS.regex.finditer(before)):
        intent, between = _named(verbs[-1]), before[verbs[-1].end() :]
        if (
            intent is Intent.REMOVES
            and ("§" in between or verbs[-1][0].lower().startswith(("renam", "mov")))
            and _DESTINATION.search(between)
        ):
            return Intent.CREATES
        if intent in (Intent.CREATES, Intent.REMOVES) and is_file and _WITHIN.search(between):
            # "Add a field to x.py" may or may not make the file; "remove a field from x.py" needs it.
            return Intent.UNSTATED if intent is Intent.CREATES and " to § " not in between else Intent.CHANGES
        if intent is Intent.CREATES and after.startswith(" table") and _WITHIN.search(between):
            return Intent.USES
        return intent if len(between.split()) <= 8 and not re.search(r"; \w", between) else Intent.UNSTATED
    cells = [cell for cell in sentence.text.split(CELL)[1:] if len(cell) < 16]
    for label in (*cells, sentence.lead, *sentence.headings[-1:]):
        intents = {_named(verb) for verb in _VERBS.regex.finditer(words_of(label))}
        if len(intents) == 1 and len(label) < 50 and len(before.split()) <= 2 and CELL not in label:
            is_title = label in sentence.headings and "file" not in label.lower() and " " in label
            return Intent.UNSTATED if is_title and Intent.CREATES not in intents else intents.pop()
    return Intent.UNSTATED


def _named(verb: re.Match[str]) -> Intent:
    return Intent[str(verb.lastgroup).upper()]
