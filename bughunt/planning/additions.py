"""The services, endpoints, columns, scheduled jobs, environment variables and integrations that a plan adds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from bughunt.api.outside import outside_calls
from bughunt.api.routes import routes
from bughunt.core.pattern import Pattern
from bughunt.planning.checks.dependencies import VENDORS, host_of
from bughunt.planning.concern import Evidence
from bughunt.planning.document import Block, Sentence
from bughunt.planning.mentions import Intent, Mention
from bughunt.planning.plan import Phase
from bughunt.planning.snippets import is_illustration
from bughunt.planning.survey import Survey

READS_VARIABLE = Pattern(
    r"""(?:environ(?:\.get\(|\[)["']|getenv\(["']|\benv\.|\benv\[["'])([A-Z][A-Z0-9_]{2,})""", re.NOFLAG
)
DECLARES_VARIABLE = Pattern(r"(?m)^(?:export )?([A-Z][A-Z0-9_]{2,})=", re.NOFLAG)
_VARIABLE = "environment variable"
_ADDS = r"\b(?:new|add|create|introduce|build|set up|stand up|deploy|schedule)s?\b:? (?:an? |the )?(?:new )?"
_LISTS_ADDITIONS = Pattern(r"(?:add|create|introduce) an? ")
_NEXT_IN_LIST = Pattern(r"(?:,| and) (?=an? )")
_NAMED = r"(?P<name>(?:(?!(?:to|in|for|of|the|an?|from|on|and)\b)[\w`-]+ ){1,3}?)"
_IN_PROSE = {
    "service": Pattern(
        rf"{_ADDS}{_NAMED}(?:micro)?(?:service|daemon|sidecar|worker)\b(?! (?:interface|config|test|account|role))"
    ),
    "scheduled job": Pattern(
        rf"{_ADDS}(?P<name>(?:[\w`-]+ ){{0,2}}?(?:cron|scheduled|nightly|hourly|daily|weekly"
        rf"|periodic)(?: [\w`-]+){{0,3}}? ?(?:job|task)\b(?: `[\w.-]+`)?)"
        rf"|(?:{_ADDS}(?:job|task) (?:that runs|to run)|\bschedules?|\b(?:job|task)) (?P<task>`[\w.-]+`)"
        r"[^.;]{0,20} every \w"
    ),
    "endpoint": Pattern(r"\b(?P<name>(?-i:GET|POST|PUT|PATCH|DELETE)`? (?:\| )?`?/[\w/{}:<>\[\]-]*)"),
    "integration": Pattern(
        r"\b(?:integrat\w+|call|use|add|send|post|via|through|write|written|store|cache|publish)s?\b[^.;]{0,40}?"
        rf"\b(?P<name>{VENDORS}|redis|kafka|rabbitmq|elasticsearch)\b"
        r"|\b(?:integrate|add (?:an )?integration) with (?P<party>(?-i:[A-Z][a-z]\w+))"
    ),
}
_DECLINES = Pattern(
    r"\b(?:no|not|never|without|instead of|rather than|remove|delete|drop)\b[^,;:.|(\u2014]{0,25}$|n't \w* ?$"
)
_SETS_VARIABLE = Pattern(r"`([A-Z][A-Z0-9]*_[A-Z0-9_]+)=[^`]*`", re.NOFLAG)
_SAYS_VARIABLE = Pattern(r"\benv(?:ironment)?\b")
_LISTS_VARIABLES = Pattern(r"\benv(?:ironment)? var|\.env\b")
_LISTS_COLUMNS = Pattern(r"\bcolumns (?:`\w+`,? (?:and )?)*$")
_TO_TABLE = Pattern(r"(?:,? (?:and )?`\w+`)*(?: columns?)? (?:to|on) (?:the )?`(\w+)`")
_MODEL = Pattern(r"(?m)^(?:model (\w+) \{|class (\w+)\(.*:)\n((?:[ \t].*\n|\n)*)", re.NOFLAG)
_FIELD = Pattern(
    r"(?m)^[ \t]+(\w+)(?: +(?:String|Int|BigInt|Float|Decimal|Boolean|DateTime|Json|Bytes)\b"
    r"|(?::[^=\n]+)? = (?:\w+\.)?(?:Column|mapped_column)\(| = models\.(?:\w+Field|ForeignKey)\()",
    re.NOFLAG,
)
_SCHEDULE = Pattern(
    r"(?:\bcron\.schedule|\bcrontab|@Cron|\bnew CronJob|\.add_job|\.scheduled_job)\([^()\n]{0,60}\)?"
    r"|\b(?:cron|schedule)\"?: [\"'][\d*][^\"'\n]{7,40}[\"']",
    re.NOFLAG,
)
_COMPOSE_SERVICES = Pattern(r"(?m)^services:\n((?:[ \t#].*\n|\n)*)")
_COMPOSE_SERVICE = Pattern(r"(?m)^  ([\w-]+):\n(?:    .*\n)*?    (?:image|build):")
_COMPOSE_FILE = Pattern(r"compose[\w.-]*\.ya?ml$")


class Proposal(NamedTuple):
    """`is_said_new` is false for an endpoint that the plan may only be calling."""

    kind: str
    name: str
    phase: Phase
    evidence: Evidence
    is_said_new: bool = True


def additions_in(survey: Survey) -> Iterator[Proposal]:
    """One thing may come several times, with its code before its prose."""
    yield from _in_code(survey)
    migrated = {step.name for code in survey.product for step in code.steps}
    tests = {each.snippet.block for each in survey.tests}
    for phase in survey.plan.parts:
        for block in (each for each in phase.blocks if each not in tests and not is_illustration(each)):
            for kind, name, start in _in_block(survey, block, migrated):
                line = block.line + block.text.count("\n", 0, start)
                yield Proposal(kind, name, phase, survey.quote(block._replace(line=line)))
    for mention in survey.names:
        yield from _mentioned(survey, mention, migrated)
    for phase in survey.plan.parts:
        for sentence in survey.actions(phase):
            yield from _in_prose(survey, phase, sentence)


def _in_code(survey: Survey) -> Iterator[Proposal]:
    for code in survey.product:
        for step in code.steps:
            if step.kind == "add_column":
                yield Proposal("column", step.target, code.phase, survey.quote_code(code, step.node))
        for route in routes(code.repo, code.module):
            yield Proposal("endpoint", route.label.strip("`"), code.phase, survey.quote_code(code, route.node))
        for call in filter(host_of, outside_calls(code.repo, code.module)):
            yield Proposal("integration", _party_at(host_of(call)), code.phase, survey.quote_code(code, call.node))
        for read in READS_VARIABLE.regex.finditer(code.module.text):
            if not survey.holders(read[1]):
                line = code.module.text.count("\n", 0, read.start()) + 1
                yield Proposal(_VARIABLE, read[1], code.phase, survey.quote_code(code, line))


def _in_block(survey: Survey, block: Block, migrated: set[str]) -> Iterator[tuple[str, str, int]]:
    """What models and configuration declare, each with its offset in the block."""
    for schedule in _SCHEDULE.regex.finditer(block.text):
        yield "scheduled job", schedule[0], schedule.start()
    if block.language in ("env", "dotenv") or _LISTS_VARIABLES.search(f"{block.lead} {block.text[:40]}"):
        declared = DECLARES_VARIABLE.regex.finditer(block.text)
        yield from ((_VARIABLE, each[1], each.start()) for each in declared if not survey.holders(each[1]))
    if services := _COMPOSE_SERVICES.search(block.text):
        for each in _COMPOSE_SERVICE.regex.finditer(block.text, *services.span(1)):
            if not any(map(_COMPOSE_FILE.search, survey.holders(each[1]))):
                yield "service", each[1], each.start()
    for model in _MODEL.regex.finditer(block.text):
        owner = model[1] or model[2]
        for field in _FIELD.regex.finditer(block.text, *model.span(3)):
            if field[1] not in migrated and set(survey.holders(owner)).isdisjoint(survey.holders(field[1])):
                yield "column", f"{owner}.{field[1]}", field.start(1)


def _mentioned(survey: Survey, mention: Mention, migrated: set[str]) -> Iterator[Proposal]:
    name, sentence = mention.name, mention.sentence
    is_column = re.search(r"\bcolumn\b", f"{mention.before[-8:]} {mention.after[:8]}", re.IGNORECASE)
    is_column = is_column or _LISTS_COLUMNS.search(mention.before)
    if is_column and mention.intent is Intent.CREATES and name.rpartition(".")[2] not in migrated:
        table = _TO_TABLE.match(mention.after)
        yield Proposal("column", f"{table[1]}.{name}" if table else name, mention.phase, survey.quote_mention(mention))
    is_listed = not mention.before and any(map(_LISTS_VARIABLES.search, (sentence.lead, *sentence.headings[-1:])))
    is_variable = name.isupper() and (is_listed or _SAYS_VARIABLE.search(sentence.text))
    if is_variable and mention.intent is not Intent.REMOVES and not survey.holders(name):
        yield Proposal(_VARIABLE, name, mention.phase, survey.quote_mention(mention))


def _in_prose(survey: Survey, phase: Phase, sentence: Sentence) -> Iterator[Proposal]:
    for name in (name for name in _SETS_VARIABLE.regex.findall(sentence.text) if not survey.holders(name)):
        yield Proposal(_VARIABLE, name, phase, survey.quote(sentence))
    # "Add an endpoint, a job and a worker" adds all three.
    text = _NEXT_IN_LIST.regex.sub(", add ", sentence.text) if _LISTS_ADDITIONS.match(sentence.text) else sentence.text
    for kind, pattern in _IN_PROSE.items():
        for match in pattern.regex.finditer(text):
            group = match.lastgroup or "name"
            if not (_DECLINES.search(text[: match.start()]) or _DECLINES.search(text[: match.start(group)])):
                name = match[group].replace("`", "").replace("| ", "").strip()
                is_new = kind != "endpoint" or re.search(rf"(?i){_ADDS}|\bexpose", f"{sentence.lead} {text}")
                yield Proposal(kind, name, phase, survey.quote(sentence), bool(is_new))


def _party_at(host: str) -> str:
    """`Stripe` for api.stripe.com, so that prose and code name one integration."""
    return next((part.title() for part in host.split(".") if re.fullmatch(VENDORS, part)), host)
