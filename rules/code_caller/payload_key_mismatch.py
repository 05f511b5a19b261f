from collections.abc import Iterator

from bughunt.api import Finding, Repo, Seam, Severity, conditions_at, did_you_mean, rule, words
from bughunt.api.processes import Exchange, exchanges, keys_read, keys_written
from bughunt.api.queries import is_in_full_sight

_FAILURE_KEYS = ("error", "err", "errors", "exception", "traceback")
_ANY_KEY = frozenset({"id", "ids", "name", "type", "url", "at", "is"})
_VERDICT_KEYS = ("ok", "success", "status", "type")


@rule(seam=Seam.CODE_CALLER, severity=Severity.HIGH, on=exchanges)
def payload_key_mismatch(exchange: Exchange, repo: Repo) -> Iterator[Finding]:
    """One side of a process or queue boundary reads a JSON key that the other never writes, or ignores one it does.

    Why it breaks: no type checker sees across the boundary, so a renamed key arrives as a KeyError, `undefined` or a
    silent default. An `error` key that nobody reads turns a failure into a success.

    Fires on: a host and the script or worker thread that it runs, in either language; an enqueuer and its task or
    worker; the two ends of a Redis list or a RabbitMQ queue. Changing either side is caught. In a grown project it is
    low, unless the read raises a KeyError, or the same words are written in another spelling.

    Quiet on: messages built or passed on by code that cannot be followed, an optional key with no near twin, extra keys
    in a reply, and a queue whose reader sorts messages by kind.
    """
    written, (reads, is_all_read) = keys_written(repo, exchange.written), keys_read(exchange.message)
    unread = [key for key in written.values if key not in {read.key for read in reads}]
    explained = set()
    for key in dict.fromkeys(read.key for read in reads if written.is_complete and read.key not in written.values):
        same = [read for read in reads if read.key == key]
        is_expected = exchange.is_reply and key not in _FAILURE_KEYS
        near = [each for each in unread if is_expected or set(words(each)) & set(words(key)) - _ANY_KEY]
        hint = did_you_mean(key, near)
        is_needed = not any(read.is_optional for read in same) and not (
            exchange.is_shared and conditions_at(same[0].node)
        )
        if near or is_needed:
            twin = next((each for each in unread if f"`{each}`" in hint), next(iter(near or unread or written.values)))
            explained.add(twin)
            raises = same[0].node.is_python and is_needed
            outcome = "raises a KeyError" if raises else "gets no value"
            is_sure = raises or words(twin) == words(key) or is_in_full_sight(repo, same[0].node)
            yield Finding(
                same[0].node,
                bug=f"{exchange.reader} reads `{key}`, which {exchange.writer} never writes",
                trigger=f"any message from {exchange.writer}, which has {_listed(list(written.values))}: "
                f"the read {outcome}",
                remedy=f"use one spelling on both sides, or write `{key}`.{hint}",
                subject=key,
                related=[(written.values[twin][0], f"writes `{twin}`")],
                severity=None if is_sure else Severity.LOW,
            )
    for key in (each for each in unread if each not in explained and reads and is_all_read):
        is_failure = key in _FAILURE_KEYS and not any(read.key in _VERDICT_KEYS for read in reads)
        if is_failure if exchange.is_reply else not exchange.is_shared:
            severity = None if exchange.is_reply else Severity.MEDIUM
            yield Finding(
                written.values[key][0],
                bug=f"{exchange.writer} writes `{key}`, which {exchange.reader} never reads",
                trigger=f"{exchange.writer} replies with `{key}`: {exchange.reader} takes the failure for a result"
                if exchange.is_reply
                else f"give `{key}` any value: {exchange.reader} reads only {_listed([r.key for r in reads])}",
                remedy=f"read `{key}` in {exchange.reader}",
                subject=key,
                related=[(reads[0].node, "reads the message")],
                severity=severity if is_in_full_sight(repo, written.values[key][0]) else Severity.LOW,
            )


def _listed(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in list(dict.fromkeys(keys))[:4])
