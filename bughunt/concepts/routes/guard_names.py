"""What a name says about a check: whether it is one, and of which level."""

from __future__ import annotations

from enum import IntEnum
from functools import cache

from bughunt.concepts.routes.declared import entries
from bughunt.core.errors import CouldNotCheck
from bughunt.core.naming import words
from bughunt.core.pattern import Pattern
from bughunt.resolve.repo import Repo, memoised
from bughunt.snapshots.kinds import Language
from bughunt.syntax import ir


class Level(IntEnum):
    PUBLIC = 0
    """Not a check, but a statement that none is wanted."""
    LOGIN = 1
    PERMISSION = 2
    ADMIN = 3


_SUBJECTS = (
    (Level.ADMIN, Pattern(r"\b(admins?|administrator|superuser|superadmin|staff)\b")),
    (
        Level.PERMISSION,
        Pattern(
            r"\b(perms?|permissions?|permitted|authori[sz]e[dr]?|authori[sz]ation|authz|roles?|owner|owns|ownership"
            r"|access(?! token| key| log)|acl"
            r"|(?<!referrer )(?<!security )(?<!password )(?<!cache )(?<!retry )polic(y|ies)|member|membership"
            r"|privileges?|(needs?|requires?|has|check) scopes?|rights|abilit(y|ies))\b"
            r"|^(user )?(can|cannot|may)\b"
        ),
    ),
    (
        Level.LOGIN,
        Pattern(
            r"\b(login|logged in|signed in|authn?|authed|authenticated?|authentication|jwt|protect(ed)?|api key"
            r"|bearer|current (active )?user)\b|^(require|verify|ensure|with|token) (user|session|token|required)$"
        ),
    ),
)
ENFORCES = Pattern(
    r"(require|assert|ensure|check|verify|enforce|must|authori[sz]e|authenticate|guard|validate)s?\b|.* or (raise"
    r"|throw|403)$|.* with acl$"
)
_ASKS = Pattern(r"(user |current user )?(is|has|can|cannot|may|owns)\b")
NO_GUARD = Pattern(
    r"\b(csrf|rate|limit|limiter|throttler?|log|logger|schema|body|cors|form|api bearer|api tags|serializer|error"
    r"|template|(re)?captcha|maintenance)\b"
)
OPEN = Pattern(r"\b(public|optional|anonymous|unauthenticated|no auth)\b")
_ALTERNATIVE = Pattern(r" or (?!up|above|higher)")


@memoised
def declared_levels(repo: Repo, language: Language) -> dict[str, Level]:
    levels: dict[str, Level] = {}
    for model, entry in reversed(entries(repo, language, "guards")):
        level = str(entry.get("level", "permission")).upper()
        if level not in Level.__members__ or not isinstance(entry.get("names"), list):
            raise CouldNotCheck(
                f"each [[guards]] of the model {model} needs a list `names`, "
                "and a `level` of public, login, permission or admin."
            )
        levels |= dict.fromkeys(entry["names"], Level[level])
    return levels


def phrase_of(name: str) -> str:
    return " ".join(words(name))


def level_named(phrase: str) -> Level | None:
    level = next((level for level, subject in _SUBJECTS if subject.search(phrase)), None)
    return Level.PERMISSION if level is Level.ADMIN and _ALTERNATIVE.search(phrase) else level


def level_by_name(repo: Repo, call: ir.Call) -> Level | None:
    """For a call that is declared to be a check, or is named like one."""
    if (level := declared_levels(repo, call.module.language).get(call.name)) is not None:
        return level or None
    phrase = phrase_of(call.name)
    if (ENFORCES.match(phrase) or _ASKS.match(phrase)) and not call.is_new and not NO_GUARD.search(phrase):
        return level_named(phrase)
    return None


@cache
def is_named_as_guard(name: str) -> bool:
    phrase = phrase_of(name)
    return bool((ENFORCES.match(phrase) or phrase.endswith((" required", " only"))) and level_named(phrase))


def is_question(call: ir.Call) -> bool:
    """`has_access(…)` answers, where `require_access(…)` refuses."""
    return bool(_ASKS.match(phrase_of(call.name)))


@cache
def may_check(name: str) -> bool:
    return bool(ENFORCES.match(phrase_of(name)) or _ASKS.match(phrase_of(name)))
