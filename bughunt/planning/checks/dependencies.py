"""Outside calls with no timeout or failure path, and retries with no backoff or idempotency."""

from __future__ import annotations

from collections.abc import Iterator

from bughunt.api.failures import guarding_try
from bughunt.api.outside import OutsideCall, lacks_timeout, outside_calls
from bughunt.core.pattern import Pattern
from bughunt.core.vocabulary import Severity
from bughunt.planning.cases import TEST_WORD
from bughunt.planning.concern import MAY_BE_HANDLED, Axis, Check, Concern
from bughunt.planning.document import Sentence
from bughunt.planning.mentions import words_of
from bughunt.planning.survey import Survey
from bughunt.snapshots.kinds import is_code
from bughunt.syntax.shapes import quoted

UNGUARDED_CALL = Check("outside-call-unguarded", Axis.DEPENDENCIES, Severity.MEDIUM, r"time[- ]?out|failure path")
UNSAFE_RETRY = Check("unsafe-retry", Axis.DEPENDENCIES, Severity.MEDIUM, r"retr(y|ies)|backoff|idempoten")
VENDORS = (
    "stripe|paypal|braintree|adyen|twilio|sendgrid|mailgun|postmark|mailchimp|slack|discord|telegram|github|salesforce"
    "|hubspot|shopify|openai|anthropic|gemini|auth0|okta|algolia|zendesk|jira|plaid|datadog|pagerduty|sentry"
)
_CALL = Pattern(
    r"^(?:(?:[^,;]{0,50}[,:] )?(?:then |we (?:will )?|(?:the|our|a|each) (?:\S+ ){1,3}|it |§ )?"
    r"|(?:\S+ ){1,8}(?:and|then|we) )"
    r"(?:calls?|calling|makes? an? (?:\w+ )?(?:request|call)|looks? up|syncs?|uploads?"
    r"|posts?|sends?|fetch(?:es)?|quer(?:y|ies)|polls?|hits?|charges?)\b[^.;|,(+:]{0,50}?"
    rf"\b(?P<other>(?<!after )(?<!before )(?:{VENDORS}|s3)"
    r"(?![\w/.-]\w)|(?:external|third[- ]party|partner|vendor"
    r"|upstream|remote)(?:'s)? (?:\w+ )?"
    r"(?:api|service|endpoint|provider|server|webhook)|(?:payments?|e-?mail|sms|shipping) (?:provider"
    r"|gateway)(?:'s)?|(?:payments?|billing|shipping"
    r"|tax|geocoding|pricing|carrier|crm) (?:api|service)|(?-i:(?:[A-Z][a-z]+ ){1,2}API))"
)
_URL = Pattern(r"`https://(?!localhost)[^`]*`|(?<= )https://(?!localhost)[^\s`]+")
_ADDRESS = Pattern(r"f?[\"'`]https://((?:[\w-]+\.)+[a-z]{2,})[/\"'`]")
_SECONDS = r"\d[\d.]*[- ]?(?:ms|s|secs?|seconds?)\b"
_TIME_LIMIT = Pattern(
    r"time[sd]?[- _]?out|deadline|abortsignal|abortcontroller"
    rf"|\b(?:(?:gives? up|aborts?|cancels?)(?: \w+){{0,2}} after|at most|no (?:more|longer) than) {_SECONDS}"
    rf"|\b{_SECONDS} (?:limit|cap|budget)"
)
_FAILURE_PATH = Pattern(
    r"\b(fail\w*|errors?|unavailable|is down|fall(s|ing)? ?back|circuit|except\w*|catch|retr(y|ies)"
    r"|[45]xx|returns? (an? )?50\d|gives? up|otherwise)\b"
)
_CHECKS_RESPONSE = Pattern(r"raise|throw|\.ok\b|status")
_RETRY = Pattern(
    r"(?:^|[,:;] |\b(?:and|then|we|will|it|just|should|add|with|simply) )(?:re-?try"
    r"|retries)\b(?![,/]| (?:and|or|button|link|count))"
    r"(?=.*\b(?:until|times|fail\w*|errors?|forever|immediately|attempts?|calls?|requests?|charge)\b)"
    r"|\b(?:fails?|failure|errors?)\b.*(?:, |\bwe |\bjust )retry\b(?! \w*(?:option|button|link))"
    r"|\b(?:is|are|be) retried\b|^on timeout, retry\b|^the \w+ retries (?:the|it|each|until)\b|\bin a retry loop\b"
)
_AT_ONCE = Pattern(r"\bretr\w+ (?:\w+ ){0,3}(?:immediately|for ?ever|until it succeeds|in a (?:tight )?loop)")
_ONCE = Pattern(
    r"\b(?:single|one|manual) retry|\bretr\w+ (?:it )?(?:once|manually)|\b(?:users?|they) (?:can|may) retry"
)
_BACKOFF = Pattern(
    r"back[- _]?off|exponential|jitter|\bdelay|\bsleep|\bwait|retry[-_]after|\b(after|every) \d"
    r"|next (run|tick|cycle|poll)"
)
_IDEMPOTENT = Pattern(r"idempoten|de-?dup|exactly[- ]once|on conflict|upsert")
_HAS_EFFECT = Pattern(r"\b(charg\w+|payments?|refunds?|transfers?|payouts?|post|insert\w*|e-?mails?|sms)\b")
_FORGONE = Pattern(r"\b(?:with no|without(?: an?y?)?) (?:time[- ]?out|back[- ]?off|delay|idempotency)\w*")
NEGATED = Pattern(
    r"\b(never|should not|do not|don't|does not|must not|no longer|instead of|rather than|avoid|mock\w*|stub\w*)\b"
)


def unguarded_calls(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        around = survey.around(phase)
        calls = [
            (code, call)
            for code in survey.product
            if code.phase is phase
            for call in outside_calls(code.repo, code.module)
        ]
        has_path = bool(_FAILURE_PATH.search(around))
        # In code, a missing timeout is the ordinary rule's to report.
        bare = [(code, call) for code, call in calls if call.kind == "http" and call.changes_something]
        for code, call in bare[:1] if not has_path and not _CHECKS_RESPONSE.search(around) else ():
            if not guarding_try(call.node):
                yield UNGUARDED_CALL.at(
                    survey.quote_code(code, call.node),
                    phase.number,
                    f"{quoted(call.node.callee)} has no failure path",
                    f"Neither the code nor {phase.label} says what happens when this request fails.",
                    "Check the response, and say what the caller sees and what is undone when it fails.",
                ).doubted(MAY_BE_HANDLED, unless=phase.ships_alone and not code.snippet.is_partial)
        for code, call in calls if phase.ships_alone and not _TIME_LIMIT.search(around) else ():
            if (host := host_of(call)) and lacks_timeout(code.repo, call) and not survey.is_habit(call.node.name):
                yield UNGUARDED_CALL.at(
                    survey.quote_code(code, call.node),
                    phase.number,
                    f"The call to {host} has no timeout",
                    f"When {host} accepts the connection and never answers, the caller waits with it.",
                    "Give the request a timeout, and say what the caller does when it passes.",
                    host,
                ).of_fault(phase.file)
        for sentence in () if calls else survey.actions(phase):
            call_said = _CALL.search(words_of(_URL.regex.sub("the remote server", sentence.text)))
            if call_said is None or sentence.is_heading or NEGATED.search(sentence.text):
                continue
            has_limit = _TIME_LIMIT.search(_less_what_is_forgone(around, sentence))
            lacking = ["timeout"] * (not has_limit) + ["failure path"] * (not has_path)
            other = call_said["other"]
            if lacking and not _is_own_module(survey, other):
                # The project's client for it may well set both.
                is_new = phase.ships_alone and sentence.is_plain and not _is_provided_for(survey, other)
                yield UNGUARDED_CALL.at(
                    survey.quote(sentence),
                    phase.number,
                    f"The call to {other} has no {' or '.join(lacking)}",
                    f"When {other} is slow or down, {phase.label} sets no {' and no '.join(lacking)} for the caller.",
                    "State a timeout, and what the caller does when it passes or the call fails.",
                ).doubted(MAY_BE_HANDLED, unless=is_new)
            break


def _less_what_is_forgone(text: str, sentence: Sentence) -> str:
    """A step that is done "with no timeout" names a safeguard, and has none."""
    for phrase in _FORGONE.regex.findall(sentence.text):
        text = text.replace(phrase, "")
    return text


def host_of(call: OutsideCall) -> str:
    """Empty unless the address is spelt out, and is another party's."""
    address = _ADDRESS.match(call.url.text) if call.url else None
    return address[1] if address else ""


def _is_own_module(survey: Survey, other: str) -> bool:
    """As "the payments service" is, where there is a payments.service.ts."""
    name, _, kind = other.lower().partition(" ")
    paths = (path.lower() for path in survey.repo.snapshot.files)
    return kind == "service" and any(name.removesuffix("s") in path and kind in path for path in paths)


def _is_provided_for(survey: Survey, other: str) -> bool:
    name = other.split()[0]
    texts = [each.text for each in survey.plan.parts if name in each.text]
    texts += [survey.repo.text(path) for each in (name.lower(), name) for path in survey.holders(each) if is_code(path)]
    return any(map(_TIME_LIMIT.search, texts))


def unsafe_retries(survey: Survey) -> Iterator[Concern]:
    for phase in survey.plan.english_phases:
        for sentence in survey.actions(phase):
            text = words_of(sentence.text)
            if sentence.is_heading or not _RETRY.search(text) or _ONCE.search(text) or NEGATED.search(text):
                continue
            around = _less_what_is_forgone(survey.around(phase), sentence)
            has_effect = bool(_HAS_EFFECT.search(sentence.paragraph) or _HAS_EFFECT.search(phase.title))
            harms = {
                "backoff": not _BACKOFF.search(around) and "every caller hits the failing service again at once",
                "idempotency": has_effect
                and not _IDEMPOTENT.search(around)
                and "a call that did succeed is applied twice",
            }
            if lacking := {key: harm for key, harm in harms.items() if harm}:
                concern = UNSAFE_RETRY.at(
                    survey.quote(sentence),
                    phase.number,
                    f"{phase.label} retries with no {' or '.join(lacking)}",
                    f"After a failure or a lost reply, {', and '.join(lacking.values())}.",
                    "Retry a bounded number of times with growing delays, and send an idempotency key with each write.",
                ).doubted(MAY_BE_HANDLED, unless=sentence.is_plain and (phase.ships_alone or _AT_ONCE.search(text)))
                concern = concern.doubted("it may only list what to test", unless=not TEST_WORD.search(text))
                yield concern._replace(severity=Severity.HIGH if "idempotency" in lacking else Severity.MEDIUM)
                break
