from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Pattern,
    Repo,
    Seam,
    Severity,
    conditions_at,
    ir,
    place_of,
    quoted,
    rule,
    words,
)
from bughunt.api.failures import is_logging, retries
from bughunt.api.outside import outside_call
from bughunt.api.state import MONEY, SCORES, is_charge
from bughunt.api.transactions import transaction_at, values_of, write_of

_RETRIED = Pattern(r"retry|retries|backoff|acks_late")
_IDEMPOTENT = Pattern(r"idempoten|already|dedup|once|processed")
_PAYMENT_URL = Pattern(r"/(?:charges?|payments?|refunds?|payouts?|transfers?)/?\W?$")
_INCREMENT = Pattern(r"\bset\s+\"?(\w+)\"?\s*=\s*\"?\1\"?\s*[-+]")


def _retried_regions(repo: Repo, module: ir.Module) -> Iterator[ir.Node]:
    yield from (each.attempt.enclosing(ir.Try) or each.node for each in retries(repo, module) if each.attempt)
    for function in module.find(ir.Function, deep=True) if module.mentions(b"retr") else ():
        wrappers = [*function.decorators, *([function.parent.callee] if isinstance(function.parent, ir.Call) else [])]
        if any(_RETRIED.search(each.text) for each in wrappers):
            yield function


def _moves_money(repo: Repo, call: ir.Call) -> bool:
    request = outside_call(repo, call)
    is_posted = request and request.verb == "post" and request.url and _PAYMENT_URL.search(request.url.text)
    return bool(is_posted) or is_charge(repo, call)


def _adds_amount(repo: Repo, call: ir.Call) -> bool:
    write = write_of(repo, call)
    if write is None or write.kind != "update" or transaction_at(repo, call) or isinstance(call.parent, ir.List):
        return False
    if write.query and write.query.sql:
        columns = _INCREMENT.regex.findall(write.query.sql.filled())
    else:
        columns = [column for column, value in values_of(repo, write).items() if _adds_to(column, value)]
    is_unconditional = write.query is None or len(write.query.filters) <= 1
    return is_unconditional and any((MONEY | SCORES).intersection(words(column)) for column in columns)


def _adds_to(column: str, value: ir.Node) -> bool:
    if isinstance(value, ir.Assign):
        return value.operator in ("+=", "-=")
    return "crement" in value.text or any(op.operator in ("+", "-") and column in op.text for op in value.find(ir.Op))


@rule(seam=Seam.STATE, severity=Severity.MEDIUM, on=_retried_regions, is_unproven=True)
def applied_twice_on_retry(region: ir.Node, repo: Repo) -> Iterator[Finding]:
    """A charge or a grade is applied inside code that is retried.

    Why it breaks: a timeout after the charge went through, or a failure in a later step, runs it again.

    Fires on: a payment, by a library or a POST, with no idempotency key, or an increment of a balance or score that
    other work follows, in a retry loop or a retried task.

    Quiet on: an idempotency key or a test for work already done; an increment in a transaction or a batch.
    """
    scope = region if isinstance(region, ir.Function) else region.scope
    calls = list(
        region.find(ir.Call)
        if isinstance(region, ir.Function) or not isinstance(region, ir.Try)
        else region.body.find(ir.Call)
    )
    for call in calls if not _IDEMPOTENT.search(scope.text) else ():
        later = [each for each in calls if each.start >= call.end and _is_further_work(each)]
        if (_moves_money(repo, call) or (later and _adds_amount(repo, call))) and not _is_guarded(call, region):
            cause = f"{quoted(later[0].callee)} fails after it" if later else "it times out after going through"
            yield Finding(
                call,
                bug=f"{quoted(call.callee)} is retried with nothing to tell a repeat from the first time",
                trigger=f"{cause}: {place_of(call)} tries again and the amount is applied twice",
                remedy="pass an idempotency key, or record that it was applied and test that first",
                subject=call.name,
            )


def _is_further_work(call: ir.Call) -> bool:
    return not (call.enclosing(ir.Catch) or is_logging(call) or call.name == "commit")


def _is_guarded(call: ir.Call, region: ir.Node) -> bool:
    return any(region.contains(test) for test, _ in conditions_at(call))
