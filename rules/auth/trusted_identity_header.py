from collections.abc import Iterator

from bughunt.api import (
    Finding,
    Repo,
    Seam,
    Severity,
    place_of,
    rule,
)
from bughunt.api.routes import IdentityHeader, comes_from_client, identity_headers, ungated_trust


@rule(seam=Seam.AUTH, severity=Severity.CRITICAL, on=identity_headers)
def trusted_identity_header(header: IdentityHeader, repo: Repo) -> Iterator[Finding]:
    """A header that any client can send decides who the caller is.

    Why it breaks: a development shortcut, or a header that a proxy is meant to set, also works for anyone who can
    reach the server.

    Fires on: a header such as `X-User-Id` or `X-Forwarded-User` that becomes the request's user, is logged in, or is
    what an authenticating function returns, with no test of the environment, a setting, a secret or the peer.

    Quiet on: the same behind such a test, where it stands or where its function is installed; a header that is
    only logged or forwarded. It is low when the project sets the header itself, and in a grown project that may stand
    behind a gateway, unless the header is named for development or stands beside a real credential.
    """
    use = ungated_trust(repo, header)
    if use is None:
        return
    yield Finding(
        header.node,
        bug=f"{place_of(use)} takes the caller's identity from the `{header.name}` header, in production too",
        trigger=f"any client sends `{header.name}` with another user's value, and is served as that user",
        remedy=f"read `{header.name}` only behind a development setting, or after verifying that the proxy sent it",
        subject=header.name.lower(),
        related=[(use, "it becomes the identity here")],
        severity=None if comes_from_client(repo, header) else Severity.LOW,
    )
