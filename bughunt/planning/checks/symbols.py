"""Names that the plan's prose relies on."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterator
from difflib import get_close_matches

from bughunt.api.schema import table_named
from bughunt.core.naming import did_you_mean, words
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.checks.deploy_order import needed_too_early
from bughunt.planning.checks.tables import column_named, is_table, missing_in_schema
from bughunt.planning.concern import MAY_BE_UNCOMMITTED, Axis, Check, Concern, Evidence
from bughunt.planning.mentions import PATH, Intent, Mention, misspelling_of
from bughunt.planning.plan import Phase
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_code, is_test

MISSING_SYMBOL = Check("missing-symbol", Axis.CLAIMS, Severity.HIGH)
_NOUN = r"(?:(?:helper|function|method|class|service|util\w*|hook|component|decorator) )"
_SAID_TO_EXIST = Pattern(rf"\b(?:existing|reuses?|reusing|current|modify|extend|edit) (?:the |our )?{_NOUN}?$")
_ALREADY = Pattern(rf" {_NOUN}?(?:already|currently) ")
_DIRECTLY_USED = Pattern(
    r"\b(?:call(?:s|ing)?|us(?:e|es|ing)|invoke|import|read|reads|query|update|change|wrap|rel(?:y|ies) on"
    rf"|via|from) (?:the )?{_NOUN}?$"
)
_IN_FILE = Pattern(rf" {_NOUN}?\(?(?:(?:defined |found )?(?:in|from|at) |(?<=\())`?")
_DEFINED = Pattern(r"\b(?:def|class|function|const|interface|type) +(\w+)")
_A_PATTERN = Pattern(r"\d{4}|[a-z](?:X+|Xxx|Xyz|Foo)\b|_(?:xxx|xyz|foo)\b", re.NOFLAG)
"""A dated name, or one such as `renderX` that stands for several."""
TAKES_ALL = Pattern(r"import \*|export (?:type )?\*|__getattr__|module\.exports")
_FILES_FOR_SUGGESTIONS = 30
_NEAR = 0.75


def missing_names(survey: Survey) -> Iterator[Concern]:
    # What the plan removes may be gone already.
    seen = {each.name for each in survey.names if each.intent is Intent.REMOVES and each.is_call}
    for mention in survey.names:
        name = mention.name.rpartition(".")[2]
        maker = survey.introduced.get(name.lower())
        if mention.intent is Intent.REMOVES and name not in seen and maker is None and mention.is_sure:
            yield from filter(None, [missing_in_schema(survey, mention)])
        if mention.intent in (Intent.CREATES, Intent.REMOVES) and mention.phase.order:
            seen.add(name)
        if (
            name in seen
            or mention.intent is Intent.CREATES
            or not mention.is_sure
            or (mention.is_call and mention.is_removed)
        ):
            continue
        if maker is None:
            concern = missing_in_schema(survey, mention) or _in_code(survey, mention, name)
        elif maker.order > mention.phase.order > 0 and _is_needed(survey, mention, name):
            is_proven = mention.phase.ships_alone and _is_plainly_used(mention)
            evidence = survey.quote_mention(mention)
            concern = needed_too_early(evidence, mention.phase, mention.name, maker, is_proven=is_proven)
        else:
            continue
        if concern:
            seen.add(name)
            yield concern.doubted("the sentence is read as English, and may not be", unless=mention.phase.is_english)
    for each in survey.files:
        is_member = each.test and "test" not in each.test.lower() and each.test.lower() not in survey.introduced
        home = survey.locate(each.name) if is_member and each.is_relied_on else None
        if home and not re.search(rf"(?<!\w)_?{each.test}\b", survey.repo.text(home)):
            yield _misnamed(survey, each, each.test, home)


def _is_needed(survey: Survey, mention: Mention, name: str) -> bool:
    if not mention.is_relied_on or re.search(r"\b(phase|later|task|will)\b", mention.sentence.text, re.IGNORECASE):
        return False
    if mention.intent is Intent.CHANGES and PATH.search(mention.before):
        return False  # The verb is the file's: "Modify a.py (accept `limit`)".
    table, _ = column_named(mention)
    if table and (known := table_named(survey.repo, table, survey.schema_path)):
        return known.lacks(name)
    is_distinct = len(words(name)) > 1 or mention.is_call or bool(table) or is_table(mention)
    is_distinct |= mention.after.startswith(" column")
    return is_distinct and not survey.holders(name)


def _is_plainly_used(mention: Mention) -> bool:
    """A function that is called, a table or a column. A bare name may be a key, a field or a label."""
    is_stored = (
        is_table(mention)
        or mention.after.startswith(" column")
        or (mention.name.islower() and all(column_named(mention)))
    )
    return mention.sentence.is_plain and bool(is_stored or (mention.is_call and _DIRECTLY_USED.search(mention.before)))


def _in_code(survey: Survey, mention: Mention, name: str) -> Concern | None:
    is_distinct = (mention.is_call or len(words(name)) > 1) and not _A_PATTERN.search(name)
    if not is_distinct or hasattr(builtins, name) or is_table(mention):
        return None
    link = _IN_FILE.match(mention.after)
    written = PATH.match(mention.after[link.end() :]) if link else None
    is_only_place = written is not None and not PATH.search(written.string[written.end() :].partition(")")[0][:40])
    home = survey.locate(written["path"]) if written and is_only_place else None
    is_said_to_exist = bool(_SAID_TO_EXIST.search(mention.before) or _ALREADY.match(mention.after))
    is_used = bool(_DIRECTLY_USED.search(mention.before))
    is_placed = is_said_to_exist or is_used or bool(written and written["line"])
    is_placed |= bool(written and _ALREADY.match(written.string[written.end() :].lstrip("`")))
    if home and is_code(home) and (is_placed or re.fullmatch(f"The {_NOUN}", mention.before)):
        text = survey.repo.text(home)
        if re.search(rf"(?<!\w)_?{re.escape(name)}(?!\w)", text) or TAKES_ALL.search(text):
            return None
        return _misnamed(survey, mention, name, home).doubted("the plan may mean to add it", unless=is_placed)
    owner = mention.name.rpartition(".")[0]
    if not (is_said_to_exist or is_used) or survey.holders(name):
        return None
    # What is merely called may be a library's, unless it is all but the name of something here.
    is_bare_type = name[0].isupper() and not name.isupper() and not mention.is_call  # Such as a header or a product.
    is_said_to_exist &= not is_bare_type or bool(
        re.search(_NOUN.replace(" ", r"\b"), mention.before[-12:] + mention.after[:12])
    )
    known = _defined_near(survey, name)
    is_ours = owner in known or (owner.count(".") and survey.matching(f"{owner.replace('.', '/')}.py"))
    is_near = get_close_matches(name, known, cutoff=0.8) if mention.is_call else misspelling_of(name, known)
    if is_said_to_exist or (is_ours if owner else is_near):
        concern = missing_symbol(survey, survey.quote_mention(mention), mention.phase, name, "")
        is_own, is_misspelt = is_said_to_exist and not owner, misspelling_of(name, known)
        is_own &= bool(is_misspelt or mention.is_call or re.match(f" {_NOUN.replace(' ', '')}", mention.after))
        concern = concern.doubted("it may be another project's or a library's", unless=is_own)
        return concern.doubted(MAY_BE_UNCOMMITTED, unless=is_misspelt)
    return None


def _misnamed(survey: Survey, mention: Mention, name: str, home: str) -> Concern:
    """Prose is loose about places: "import `f` in a.py" does not say that a.py defines it."""
    concern = missing_symbol(survey, survey.quote_mention(mention), mention.phase, name, home)
    concern = concern.doubted("the sentence may not say where it is defined", unless=not survey.holders(name))
    return concern.doubted(MAY_BE_UNCOMMITTED, unless=concern.is_slip)


def missing_symbol(survey: Survey, evidence: Evidence, phase: Phase, name: str, home: str, text: str = "") -> Concern:
    """`text` is that of `home`, where the plan writes the file itself."""
    known = _DEFINED.regex.findall(text or survey.repo.text(home)) if home else _defined_near(survey, name)
    elsewhere = definers(survey, name)
    # The last words say what a thing is: an `OrderBookLevel` is a `BookLevel`, and no `OrderBook`.
    shortened = [each for each in known if len(tail := words(each)) > 1 and words(name)[-len(tail) :] == tail]
    shortened += [each for each in known if home and len(head := words(name)) > 1 and words(each)[: len(head)] == head]
    place = f"`{home}`" if home else "the repository"
    return (
        MISSING_SYMBOL.at(
            evidence,
            phase.number,
            f"`{name}` is not in {place}",
            f"{phase.label} relies on `{name}`, which is not in {place} and which no phase defines.",
            f"Take it from `{elsewhere[0]}`."
            if elsewhere
            else f"Correct the name, or define it first.{did_you_mean(name, shortened or known)}",
            name,
        )
        ._replace(is_slip=bool(elsewhere or shortened or get_close_matches(name, known, cutoff=_NEAR)))
        .of_fault(name, home)
    )


def definers(survey: Survey, name: str) -> list[str]:
    holders = (path for path in survey.holders(name) if not is_test(path))
    return [path for path in holders if name in _DEFINED.regex.findall(survey.repo.text(path))]


def _defined_near(survey: Survey, name: str) -> list[str]:
    """What is defined in the files that the plan names, and in those, tests aside, named for a word of the name."""
    named = [path for each in survey.files for path in survey.matching(each.name) if is_code(path)]
    own = [path for path in survey.repo.snapshot.sorted_paths if is_code(path) and not is_test(path)]
    own.sort(key=lambda path: not any(word in path for word in words(name)[1:]))
    paths = list(dict.fromkeys([*named, *own]))[:_FILES_FOR_SUGGESTIONS]
    return [each for path in paths for each in _DEFINED.regex.findall(survey.repo.text(path))]
